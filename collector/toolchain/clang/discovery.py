"""Finds a clang that serves: ROCm's, or else the pinned one or the system's, with pinned HIP."""

import contextlib
import functools
import os
import re
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from collector.model.errors import ToolError
from collector.toolchain import process
from collector.toolchain.clang import pins
from collector.toolchain.clang.installation import Clang
from collector.toolchain.rocm_roots import rocm_roots

VARIABLE = "KERNEL_EVIDENCE_TOOLCHAIN"
TOOLS = ("opt", "llvm-link", "llvm-symbolizer", "llvm-objdump", "ld.lld")
_OLDEST_RELEASE = 17
_LINK_FLAGS = ("-fuse-ld=lld",)
_ROCM_BITCODE = (
    "amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
)


class NoToolchainError(ToolError):
    """Nothing on this machine reads GPU code until `collect setup` has run."""


@dataclass(frozen=True)
class ServingClang:
    """A clang++ that targets gfx942, and has LLVM's tools and a C++ library."""

    path: Path
    version: str
    system_headers: tuple[Path, ...]
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]


def user_cache() -> Path:
    """The folder for what all projects share: a temporary one if the home cannot be written."""
    if folder := _usual_cache():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    folder = Path(tempfile.gettempdir(), f"kernel-evidence-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Programs are run from it, so nobody else may have made it or be able to write to it.
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o022:
        raise ToolError(
            f"Your cache folder cannot be written, and {folder} is not yours alone.",
            "Set XDG_CACHE_HOME to a folder that you can write.",
        )
    return folder


def toolchain_folder() -> Path:
    """Where the pinned toolchain is, or will be installed."""
    if named := os.environ.get(VARIABLE):
        return Path(os.path.expanduser(named)).resolve()  # noqa: PTH111
    # One that is installed serves even if the home is read-only, as in a container.
    usual = _usual_cache()
    is_there = usual and os.path.isdir(usual / "toolchain")  # noqa: PTH112
    return ((usual if usual and is_there else user_cache()) / "toolchain").resolve()


def find_clang() -> Clang:
    return rocm_clang() or pinned_clang(toolchain_folder())


def pinned_clang(folder: Path) -> Clang:
    """The pinned HIP in `folder`, with the pinned clang or the system's."""
    compiler, has_hip = compiler_for_pinned_hip(folder), (folder / pins.HIP.folder).is_dir()
    if compiler and has_hip:
        return _with_hip(compiler, folder / pins.HIP.folder)
    wanted = [pins.HIP] if compiler else pins.PARTS
    size = sum(part.size for part in wanted if not (folder / part.folder).is_dir())
    if not size:
        raise NoToolchainError(
            f"The clang in {folder} does not work.", "Run `collect setup`, which says why."
        )
    lacking = "HIP's headers" if compiler else "clang and HIP's headers"
    raise NoToolchainError(
        f"Reading GPU code needs {lacking}, which are not installed in {folder}.",
        f"Run `collect setup`. It downloads {'' if compiler else 'up to '}{size / 1e6:.0f} MB, "
        "and needs no root.",
    )


def rocm_clang() -> Clang | None:
    """The installed ROCm's clang with its own headers, unless the user has named a toolchain."""
    if os.environ.get(VARIABLE):
        return None
    chosen, usual = rocm_roots()
    hipcc = shutil.which(os.environ.get("HIPCC_PATH") or "hipcc")
    beside = [Path(hipcc).resolve().parent.parent] if hipcc else []
    for root in (path.resolve() for path in (*chosen, *beside, *usual)):
        if not (_hip_version(root) and _device_libraries(root)):
            continue
        for name in ("llvm/bin/clang++", "lib/llvm/bin/clang++"):
            if compiler := _serving(root / name, _OLDEST_RELEASE):
                return _with_hip(compiler, root)
    return None


def compiler_for_pinned_hip(folder: Path) -> ServingClang | None:
    """The pinned clang comes first: it is installed only if the system's would not do."""
    if (folder / pins.CLANG.folder).is_dir():
        path, flags, link_flags = pinned_command(folder)
        return _serving(path, pins.LLVM_RELEASE, flags, link_flags)
    served = (_serving(path, pins.LLVM_RELEASE) for path in _system_clangs())
    return next(filter(None, served), None)


def pinned_command(folder: Path) -> tuple[Path, tuple[str, ...], tuple[str, ...]]:
    """The pinned clang++, its flags for every run, and those for a link."""
    path = folder / pins.CLANG.folder / "bin" / f"clang++-{pins.LLVM_RELEASE}"
    library = folder / pins.CXX_LIBRARY.folder
    if not library.is_dir():
        # conda-forge's own target would not look for the system's libraries.
        return path, ("--target=x86_64-linux-gnu",), _LINK_FLAGS
    gcc = library / pins.GCC_FOLDER
    flags = (f"--sysroot={library / pins.SYSROOT}", f"--gcc-install-dir={gcc}")
    return path, flags, (*_LINK_FLAGS, "-Xlinker", f"-rpath={gcc}")


def _usual_cache() -> Path | None:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return home / "kernel-evidence" if home.is_absolute() else None


def _system_clangs() -> list[Path]:
    """The pinned release first, then later ones, then one whose name gives no release."""
    releases = range(pins.LLVM_RELEASE, pins.LLVM_RELEASE + 10)
    names = [*(f"clang++-{release}" for release in releases), "clang++"]
    return [Path(found).absolute() for name in names if (found := shutil.which(name))]


def _serving(
    path: Path, oldest: int, flags: tuple[str, ...] = (), link_flags: tuple[str, ...] = _LINK_FLAGS
) -> ServingClang | None:
    real = path.resolve()
    # A wrapper such as ccache lies beside some other release's tools.
    if not real.name.startswith("clang"):
        return None
    if not all(os.access(real.with_name(name), os.X_OK) for name in (real.name, *TOOLS)):
        return None
    said = _probe(path, flags)
    version = re.search(r"clang version ((\d+)[\d.]*)", said)
    listing = re.search(r"<\.\.\.> search starts here:\n(.*?)\nEnd of search", said, re.DOTALL)
    if not version or not listing or int(version[2]) < oldest:
        return None
    folders = tuple(Path(os.path.normpath(line.strip())) for line in listing[1].splitlines())
    return ServingClang(path, version[1], folders, flags, link_flags)


@functools.cache
def _probe(path: Path, flags: tuple[str, ...]) -> str:
    """What clang says of itself as it compiles a C++ header for gfx942. Nothing if it cannot."""
    words = ["-v", "-x", "hip", "--offload-arch=gfx942", "--cuda-device-only", "-nogpuinc"]
    words += ["-nogpulib", "-include", "cstddef", "-S", "-o", "-", os.devnull]
    # These variables add folders of the user's own to the search list.
    env = {name: value for name, value in os.environ.items() if not _adds_headers(name)}
    try:
        finished = process.run([path, *flags, *words], env=env, timeout=60)
    except ToolError:
        return ""
    return os.fsdecode(finished.stderr) if finished.ok else ""


def _adds_headers(variable: str) -> bool:
    return variable == "CPATH" or variable.endswith("_INCLUDE_PATH")


def _with_hip(compiler: ServingClang, root: Path) -> Clang:
    version, libraries = _hip_version(root), _device_libraries(root)
    if not version or not libraries:
        raise NoToolchainError(f"{root} is incomplete.", "Delete it, and run `collect setup`.")
    finding = (f"--rocm-path={root}", f"--hip-path={root}", f"--rocm-device-lib-path={libraries}")
    return Clang(
        compiler.path,
        compiler.version,
        version,
        root / "include",
        libraries,
        compiler.flags,
        # With no -isystem, another HIP's headers in /usr/include would come first.
        (*finding, "--hip-version={}.{}.0".format(*version), "-isystem", str(root / "include")),
        compiler.link_flags,
        compiler.system_headers,
    )


def _hip_version(root: Path) -> tuple[int, int] | None:
    try:
        text = (root / "include/hip/hip_version.h").read_text(errors="replace")
    except OSError:
        return None
    found = re.search(r"HIP_VERSION_MAJOR (\d+).*?HIP_VERSION_MINOR (\d+)", text, re.DOTALL)
    return (int(found[1]), int(found[2])) if found else None


def _device_libraries(root: Path) -> Path | None:
    files = (file for place in _ROCM_BITCODE for file in root.glob(f"{place}/ocml.bc"))
    return next((file.parent for file in files), None)
