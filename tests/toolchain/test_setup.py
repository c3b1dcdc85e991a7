"""Finding a clang, and installing one. Downloads come from a folder served on loopback."""

import dataclasses
import functools
import hashlib
import http.server
import io
import os
import platform
import shutil
import tarfile
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from collector.builds.front_end.passes import FrontEnd
from collector.model.errors import ToolError
from collector.toolchain.clang import discovery, downloading, installing, pins
from tests.support import tools
from tests.support.driving import collect, collect_json

needs_clang = pytest.mark.needs("clang")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty toolchain folder, on a machine with no compiler."""
    monkeypatch.setenv(discovery.VARIABLE, str(tmp_path / "tool chain"))
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    return tmp_path / "tool chain"


def pin(name, file):
    return pins.Download(name, file.stat().st_size, hashlib.sha256(file.read_bytes()).hexdigest())


def write_package(path, names):
    with tarfile.open(path, "w:bz2") as archive:
        for name in ("info/index.json", *names):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    return pin(path.name, path)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A made-up part, of two packages that share a folder."""
    channel, asked = tmp_path / "mirror/conda-forge", []
    channel.mkdir(parents=True)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=channel.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"http://127.0.0.1:{server.server_port}")
        packages = tuple(
            write_package(channel / f"{name}-1-0.tar.bz2", [f"lib/amdgcn/{name}"]) for name in "ab"
        )
        part = pins.ToolchainPart("a part", "part-1", 1000, packages)
        yield SimpleNamespace(part=part, channel=channel, asked=asked)
        server.shutdown()


def install(part, folder, downloaded=lambda *_: None):
    installing.install(part, folder, SimpleNamespace(step=print, downloaded=downloaded))


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


WHOLE = [".lock", "part-1/lib/amdgcn/a", "part-1/lib/amdgcn/b"]


def test_two_at_once_install_one_copy_over_what_a_killed_one_left(folder, mirror):
    (folder / ".installing/part-1").mkdir(parents=True)
    (folder / ".installing/part-1/half").touch()
    sizes = []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: install(mirror.part, folder, lambda _, n: sizes.append(n)), "12"))
    assert listing(folder) == WHOLE
    assert len(mirror.asked) == 2
    assert sizes == sorted(sizes)
    assert sizes[0] < sizes[-1] == mirror.part.size


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda file: write_package(file, ["lib/other"]), "is not the pinned file"),
        (lambda file: file.unlink(), "(?s)could not be downloaded.*collect setup --all"),
    ],
)
def test_a_changed_or_missing_download_installs_nothing(folder, mirror, damage, said):
    damage(mirror.channel / "b-1-0.tar.bz2")
    with pytest.raises(ToolError, match=said):
        install(mirror.part, folder)
    assert listing(folder) == [".lock"]


def test_a_full_disk_is_named_before_any_download(folder, mirror):
    with pytest.raises(ToolError, match="Free some disk space"):
        install(dataclasses.replace(mirror.part, disk_size=2**62), folder)
    assert not mirror.asked


@pytest.mark.slow
def test_only_the_headers_are_taken_from_the_wheel(folder, mirror, tmp_path, monkeypatch):
    wheel = tmp_path / "triton-3.4.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("triton-3.4.0.dist-info/METADATA", "Name: triton\nVersion: 3.4.0\n")
        archive.writestr("triton-3.4.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        archive.writestr(f"{pins.HEADERS_IN_WHEEL}hip/a.h", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(ToolError, match="is not the pinned file"):
        install(dataclasses.replace(mirror.part, wheel=pins.HIP.wheel), folder)
    install(dataclasses.replace(mirror.part, wheel=pin("triton==3.4.0", wheel)), folder)
    assert listing(folder / "part-1") == ["amdgcn/a", "amdgcn/b", "include/hip/a.h"]


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [("system", "Darwin", "only on Linux"), ("machine", "aarch64", "apt install clang-19")],
)
def test_another_platform_is_told_what_to_do(folder, mirror, monkeypatch, name, value, said):
    monkeypatch.setattr(platform, name, lambda: value)
    assert said in collect("setup", status=3).stderr
    assert not folder.exists()


def test_the_libraries_come_beside_rocm_and_setup_can_do_without_them(mirror, folder, monkeypatch):
    monkeypatch.setattr(discovery, "rocm_clang", lambda: "ROCm's")
    monkeypatch.setattr(installing, "prove", lambda *_: None)
    monkeypatch.setattr(pins, "LIBRARIES", mirror.part)
    said = []
    progress = SimpleNamespace(step=said.append, downloaded=lambda *_: None)
    hidden = mirror.channel.rename(mirror.channel.with_name("hidden"))
    assert installing.set_up(progress) == "ROCm's"
    assert "could not be downloaded" in said[-1]
    hidden.rename(mirror.channel)
    installing.set_up(progress)
    assert listing(folder) == WHOLE


def test_a_missing_toolchain_names_setup_and_its_size(folder, rocm, monkeypatch, tmp_path):
    monkeypatch.delenv(discovery.VARIABLE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(discovery.NoToolchainError, match=r"`collect setup`.* up to 320 MB"):
        discovery.find_clang()
    rocm.remove("rocminfo")
    checks = {check["name"]: check for check in collect_json("doctor", status=3)["checks"]}
    assert checks["clang"]["status"] == "warning"
    assert "collect setup" in checks["clang"]["remedy"]


@needs_clang
@pytest.mark.slow
def test_a_copied_folder_needs_no_download_and_damage_to_it_is_found(tmp_path, monkeypatch):
    for part in (*pins.PARTS[1:], pins.LIBRARIES):
        if (tools.TOOLCHAIN / part.folder).is_dir():
            (tmp_path / part.folder).symlink_to(tools.TOOLCHAIN / part.folder)
    hip = shutil.copytree(tools.TOOLCHAIN / pins.HIP.folder, tmp_path / pins.HIP.folder)
    monkeypatch.setenv(discovery.VARIABLE, str(tmp_path))
    monkeypatch.delattr(downloading, "unpack")
    assert collect("setup").stdout.endswith("with HIP 6.2.\n")
    (hip / "amdgcn/bitcode/ocml.bc").write_bytes(b"BC")
    with pytest.raises(ToolError, match="llvm-link"):
        installing.prove(discovery.find_clang(), "")


@needs_clang
def test_rocms_clang_and_hip_come_first_unless_a_toolchain_is_named(tmp_path, monkeypatch):
    pinned = discovery.find_clang()
    if pinned.flags:
        pytest.skip("the pinned clang cannot play ROCm's, which needs no flags")
    for name in ("include/hip", "amdgcn/bitcode", "llvm/bin"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "amdgcn/bitcode/ocml.bc").touch()
    version = "#define HIP_VERSION_MAJOR 7\n#define HIP_VERSION_MINOR 1\n"
    (tmp_path / "include/hip/hip_version.h").write_text(version)
    (tmp_path / "llvm/bin/clang++").symlink_to(pinned.path)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert discovery.find_clang() == pinned
    monkeypatch.delenv(discovery.VARIABLE)
    found = discovery.find_clang()
    assert (found.hip_release, found.hip_headers) == ("7.1", tmp_path / "include")


@pytest.mark.parametrize(
    ("release", "status", "lacking", "serves"),
    [(19, 0, None, True), (18, 0, None, False), (19, 1, None, False), (19, 0, "opt", False)],
)
def test_which_system_clang_serves(folder, tmp_path, release, status, lacking, serves):
    programs = tmp_path / "nothing"
    programs.mkdir()
    said = (
        f"clang version {release}.1.0\n#include <...> search starts here:\n /a/../b\nEnd of search"
    )
    for name in {"clang++", *discovery.TOOLS} - {lacking}:
        (programs / name).write_text(f"#!/bin/sh\necho '{said}' >&2\nexit {status}\n")
        (programs / name).chmod(0o755)
    with pytest.raises(ToolError, match="downloads 156 MB" if serves else "up to 320 MB"):
        discovery.find_clang()


@needs_clang
def test_a_project_under_usr_or_opt_is_the_users():
    front_end = FrontEnd()
    clang = front_end.clang
    assert all(map(front_end.is_users, ["/usr/src/app/a.cu", "/usr/lib/app/a.h", "/opt/app/a.h"]))
    assert not front_end.is_users(str(clang.hip_headers / "hip/hip_runtime.h"))
    for name in ("vector", "stdio.h", "__clang_hip_math.h"):
        file = next(each / name for each in clang.system_headers if (each / name).is_file())
        assert not front_end.is_users(str(file))


def test_a_home_that_cannot_be_written_gives_a_private_temporary_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cache = discovery.user_cache()
    assert cache == tmp_path / f"kernel-evidence-{os.getuid()}"
    cache.chmod(0o777)
    with pytest.raises(ToolError, match="not yours alone"):
        discovery.user_cache()
