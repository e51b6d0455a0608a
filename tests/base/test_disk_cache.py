"""The cache is only ever a shortcut."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from clscope._base import disk_cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLSCOPE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_entry_comes_back_under_its_kind_and_key():
    disk_cache.store("unit", "a", b"data")
    assert [disk_cache.load(*name) for name in (("unit", "a"), ("unit", "b"), ("code", "a"))] == [
        b"data",
        None,
        None,
    ]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"!"])
def test_a_damaged_entry_counts_as_absent_and_is_replaced(folder, damage):
    disk_cache.store("unit", "a", b"data")
    (path,) = entries(folder)
    path.write_bytes(damage(path.read_bytes()))
    assert disk_cache.load("unit", "a") is None
    disk_cache.store("unit", "a", b"data")
    assert disk_cache.load("unit", "a") == b"data"


def test_a_full_disk_keeps_the_old_entry_and_leaves_no_scraps(folder, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    disk_cache.store("unit", "a", b"old")
    monkeypatch.setattr(os, "replace", no_space)
    disk_cache.store("unit", "a", b"new")
    assert disk_cache.load("unit", "a") == b"old"
    assert len(entries(folder)) == 1


def test_a_cache_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file is in the way")
    disk_cache.store("unit", "a", b"data")
    assert disk_cache.load("unit", "a") is None


def test_readers_see_whole_entries_while_others_write():
    values = [bytes([n]) * 100_000 for n in range(4)]

    def churn(value):
        return {(disk_cache.store("unit", "a", value), disk_cache.load("unit", "a"))[1] for _ in range(25)}

    with ThreadPoolExecutor(len(values)) as pool:
        assert set().union(*pool.map(churn, values)) <= set(values)


def test_old_entries_leave_when_the_cache_is_full(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 100_000)
    for number in range(400):
        disk_cache.store("unit", str(number), bytes(1000))
    assert 50_000 < sum(path.stat().st_size for path in entries(folder)) <= 100_000
    assert disk_cache.load("unit", "0") is None
