import shutil
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A copy of each release's folder in turn, as the working directory."""
    folder = shutil.copytree(request.param, tmp_path / "release")
    monkeypatch.chdir(folder)
    return folder
