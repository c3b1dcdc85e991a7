import fcntl
import os

import pytest

from collector.builds import pruning
from collector.builds.caching import cached_folder, key_of
from collector.toolchain.clang.discovery import user_cache

OLDEST, OLDER, NEWER = key_of(1), f"precompiled-{key_of(2)}", key_of(3)
OTHERS = {"toolchain", "sites"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Three builds where two fit, last pruned long ago."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(pruning, "LIMIT_BYTES", 250)
    folder = user_cache()
    for time, name in enumerate([*OTHERS, OLDEST, OLDER, NEWER, "tmpab_d1234"]):
        (folder / name).mkdir()
        (folder / name / "file").write_bytes(bytes(100))
        os.utime(folder / name, (time, time))
    (folder / "in-use.lock").touch()
    os.utime(folder / "in-use.lock", (0, 0))
    return folder


def folders(cache):
    return {path.name for path in cache.iterdir() if path.is_dir()}


def test_the_build_unused_for_longest_goes_and_the_toolchain_stays(cache):
    used = cached_folder(cache, OLDER, pytest.fail)
    assert folders(cache) == {*OTHERS, OLDER, NEWER}
    assert used.stat().st_mtime > (cache / NEWER).stat().st_mtime
    with (cache / "in-use.lock").open() as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_nothing_goes_while_another_command_uses_the_cache(cache):
    before = folders(cache)
    with (cache / "in-use.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        cached_folder(cache, NEWER, pytest.fail)
    assert folders(cache) == before
