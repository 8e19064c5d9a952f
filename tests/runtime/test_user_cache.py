import os
from pathlib import Path

import pytest
from host_programs import own_cache  # noqa: F401

from polycl.runtime.user_cache import Store

cache = Store("builds")


@pytest.fixture
def folder():
    return Path(os.environ["XDG_CACHE_HOME"], "polycl", "builds")


def test_the_cache_is_private_and_notices_damage(folder):
    cache.save("key", {"source": "a + b"})
    assert cache.load("key") == {"source": "a + b"}
    assert not (folder.stat().st_mode | (folder / "key").stat().st_mode) & 0o077
    (folder / "key").chmod(0o666)
    assert cache.load("key") is None
    (folder / "key").chmod(0o600)
    folder.chmod(0o777)
    (folder / "other").hardlink_to(folder / "key")
    assert cache.load("other") is None and not folder.stat().st_mode & 0o077
    (folder / "key").write_bytes((folder / "key").read_bytes().replace(b"a + b", b"a - b"))
    assert cache.load("key") is None


def test_the_cache_drops_what_was_used_longest_ago(folder):
    cache = Store("builds", most_bytes=25_000)
    for age, key in enumerate("ab"):
        cache.save(key, "x" * 10_000)
        os.utime(folder / key, (age, age))
    cache.load("a")
    cache.save("c", "x" * 10_000)
    assert sorted(path.name for path in folder.iterdir()) == ["a", "c"]


def test_the_cache_is_optional(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("file").absolute()))
    cache.save("key", 1)
    assert cache.load("key") is None
