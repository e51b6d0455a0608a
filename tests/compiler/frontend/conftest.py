import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, with an empty cache."""
    monkeypatch.setenv("CLSCOPE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path
