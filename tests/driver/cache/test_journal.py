"""The journal is unpickled, so it must hold only what the user put there."""

import os

import pytest

from polycl.cache.journal import Journal


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Journal("run").save("key", "entry")
    return tmp_path / "polycl" / "runs"


def kept():
    return Journal("run").get("key", str)


def test_entries_are_private_whatever_the_umask(runs):
    before = os.umask(0)
    try:
        Journal("run").clear()
        assert kept() is None
        Journal("run").save("key", "again")
    finally:
        os.umask(before)
    assert kept() == "again"
    assert not any(path.stat().st_mode & 0o077 for path in (runs, *runs.rglob("*")))


def test_an_entry_that_others_can_write_is_not_read(runs):
    next(runs.glob("*/key")).chmod(0o666)
    assert kept() is None


def test_another_users_journal_is_neither_read_nor_written(runs, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert kept() is None
    Journal("run").save("other", "entry")
    assert [path.name for path in runs.glob("*/*")] == ["key"]


@pytest.mark.parametrize("pattern", ["runs", "runs/*", "runs/*/key"])
def test_links_are_not_followed(runs, tmp_path, pattern):
    (path,) = runs.parent.glob(pattern)
    path.symlink_to(path.rename(tmp_path / "elsewhere"))
    assert kept() is None


def test_only_old_runs_are_removed_and_never_through_a_link(runs, tmp_path):
    (old := tmp_path / "documents" / "old").mkdir(parents=True)
    for folder in (old, *runs.iterdir()):
        os.utime(folder, (0, 0))
    assert kept() is None
    runs.rename(tmp_path / "aside")
    runs.symlink_to(old.parent)
    Journal("run")
    assert old.exists()
