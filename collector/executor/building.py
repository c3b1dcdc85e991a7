"""Compiles CUDA or HIP source against the executor."""

import dataclasses
import functools
import hashlib
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from collector.builds.caching import cached_folder
from collector.builds.compiling import BINARY, in_parallel
from collector.executor.compile_errors import BuildError, compile_error, unless_in_c
from collector.executor.translation import HostSource, translate
from collector.model.errors import ToolError
from collector.toolchain import process
from collector.toolchain.process import Finished

RUNTIME = Path(__file__).with_name("runtime")
_OVERLAY = Path(__file__).with_name("overlay")
_TIMEOUT_S = 300
_PARTS: tuple[str, ...] = ("scheduler", "memory", "accesses", "launches", "report", "small_floats")
_PARTS += ("trace_lanes", "trace_order", "trace_memory")
_WHOLE_PROGRAM_PARTS = ("whole_program", "steady_clock")
_CUB_PARTS = (
    *(
        f"block/block_{name}"
        for name in ("reduce", "scan", "load", "store", "exchange", "radix_sort")
    ),
    *("block/block_adjacent_difference", "block/block_discontinuity"),
    *("warp/warp_reduce", "warp/warp_scan", "util_type", "util_ptx", "thread/thread_operators"),
)
# Each of the executor's headers, and the real headers that it replaces.
_STANDS_IN_FOR = {
    "ke_runtime.h": (
        *(f"hip/{name}.h" for name in ("hip_runtime", "hip_runtime_api", "hip_vector_types")),
        *(
            f"hip/{name}.h"
            for name in ("hip_math_constants", "hip_profile", "hip_version", "hip_ext")
        ),
        *("hip/device_functions.h", "hip/math_functions.h", "hip/hip_common.h"),
        *(f"cuda{name}.h" for name in ("", "_runtime", "_runtime_api", "_profiler_api")),
        *("device_launch_parameters.h", "device_functions.h", "device_atomic_functions.h"),
        *("vector_types.h", "vector_functions.h", "driver_types.h", "builtin_types.h"),
        *("math_constants.h", "math_functions.h", "host_defines.h"),
    ),
    "half_functions.h": (
        *("cuda_fp16.h", "cuda_bf16.h", "hip/hip_fp16.h", "hip/hip_bf16.h", "hip/hip_bfloat16.h"),
    ),
    "fp8.h": ("cuda_fp8.h", "hip/hip_fp8.h"),
    "groups.h": (
        *("cooperative_groups.h", "hip/hip_cooperative_groups.h"),
        *(f"cooperative_groups/{name}.h" for name in ("reduce", "scan", "memcpy_async")),
    ),
    "cub_block.h": (
        *(f"cub/{name}.cuh" for name in ("cub", *_CUB_PARTS)),
        *(f"hipcub/{name}.hpp" for name in ("hipcub", *_CUB_PARTS)),
    ),
    "openmp.h": ("omp.h",),
}
_LANGUAGE = ("-std=gnu++17", "-fno-strict-aliasing", "-fwrapv", "-fno-threadsafe-statics", "-w")
_C_LANGUAGE = ("-std=gnu17", "-fno-strict-aliasing", "-fwrapv", "-w")
_C_LINKAGE = "ke_c_linkage.h"
# The binary loads at a fixed address, so that addr2line can turn a code address into a line.
_FIXED_ADDRESS = ("-fno-pie", "-g1")
_GCC_HOOKS = ("--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0")
_CLANG_HOOKS = (
    "-mllvm",
    "-tsan-distinguish-volatile",
    "-mllvm",
    "-tsan-instrument-func-entry-exit=0",
)
# Traced code should do a GPU's arithmetic: scalar, with short loops unrolled and no branch copied.
_LIKE_A_GPU: tuple[str, ...] = (
    "-O2",
    "-fno-wrapv",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-fno-tree-vectorize",
)
_LIKE_A_GPU += ("-fno-tree-slp-vectorize", "-fno-optimize-sibling-calls")
_GCC_LIKE_A_GPU = (
    # Later unrolling would copy the hooks, and hide that a loop is one.
    *("-fdisable-rtl-loop2_unroll", "-fdisable-tree-cunroll"),
    *("-fno-thread-jumps", "-fno-tree-tail-merge", "-fno-crossjumping", "-fno-store-merging"),
    *(
        "-fno-tree-loop-distribute-patterns",
        "-fno-reorder-blocks-and-partition",
        "-fno-reorder-blocks",
    ),
)
_CLANG_LIKE_A_GPU = ("-mllvm", "-inline-threshold=100000", "-mllvm", "-unroll-runtime=false")
_LOCK_STEP_MARK = (
    '\nextern "C" __attribute__((weak)) const bool ke_is_built_for_lock_step = true;\n'
)


@dataclass(frozen=True)
class CpuBinary:
    path: Path
    kernels: tuple[str, ...]
    asks_for_the_wave_size: bool


@dataclass(frozen=True)
class CpuJob:
    """What to compile. `files`, and the places in its diagnostics, are relative to `folder`."""

    folder: Path
    files: tuple[str, ...]
    flags: tuple[str, ...] = ()
    is_cuda: bool = False
    is_whole_program: bool = False
    is_traced: bool = False


class CpuBuilder:
    def __init__(self, cache: Path) -> None:
        names = [os.environ["CXX"]] if os.environ.get("CXX") else ["c++", "g++", "clang++"]
        found = next(filter(None, map(shutil.which, names)), None)
        if found is None:
            raise ToolError(
                f"No C++ compiler was found (looked for {', '.join(names)}).",
                "Install g++ or clang++, or set CXX.",
            )
        self._compiler, self._cache = Path(found), cache
        version = process.run([found, "--version"], timeout=60).text.partition("\n")[0]
        self._is_clang = "clang" in version
        files = [Path(__file__), *sorted(RUNTIME.rglob("*")), *sorted(_OVERLAY.iterdir())]
        content = b"".join(path.read_bytes() for path in files if path.is_file())
        self._fingerprint = hashlib.sha256(f"{version} {RUNTIME}".encode() + content).hexdigest()[
            :24
        ]
        self._runtime = cached_folder(
            _user_cache() or cache, self._fingerprint, self._build_runtime
        )
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def build(self, job: CpuJob, wavefront: int) -> CpuBinary:
        """Source that is the same at both widths is compiled once: the width is set at run time."""
        in_c = {name: text for name in job.files if (text := self._preprocessed_as_c(job, name))}
        sources = [self._translated(job, name, wavefront) for name in job.files if name not in in_c]
        is_lock_step = not job.is_traced and any(source.needs_lock_step for source in sources)
        texts = [source.text + (_LOCK_STEP_MARK if is_lock_step else "") for source in sources]
        standard = [flag for flag in job.flags if flag.startswith("-std=")]
        flags = [
            *_LANGUAGE,
            *standard,
            *_FIXED_ADDRESS,
            *self._hook_flags(is_lock_step, job.is_traced),
        ]
        # Only the preprocessor can read a _Pragma.
        language = ["-x", "c++"] if job.is_traced else []
        parts = (*_PARTS, *_WHOLE_PROGRAM_PARTS) if job.is_whole_program else _PARTS

        def compile_in(folder: Path) -> None:
            for number, text in enumerate(texts):
                (folder / f"{number}.ii").write_text(text, "utf-8", "surrogateescape")
                relative = f"-fdebug-prefix-map={folder}=."
                self._compile([*flags, relative, *language, "-c", f"{number}.ii"], folder)
            for number, text in enumerate(in_c.values(), len(texts)):
                (folder / f"{number}.i").write_text(text, "utf-8", "surrogateescape")
                words = [*_C_LANGUAGE, *_FIXED_ADDRESS, *self._hook_flags(False, False)]
                self._compile([*words, "-x", "cpp-output", "-c", f"{number}.i"], folder)
            own = [f"{number}.o" for number in range(len(job.files))]
            runtime = [self._runtime / f"{part}.o" for part in parts]
            self._compile(["-no-pie", "-pthread", *own, *runtime, "-o", BINARY], folder)
            for leftover in folder.glob("[0-9]*.*"):
                leftover.unlink()

        settings = "\n".join([self._fingerprint, *flags, *parts, *texts, *in_c.values()])
        key = hashlib.sha256(settings.encode(errors="surrogateescape")).hexdigest()[:24]
        try:
            with self._locks[key]:
                folder = cached_folder(self._cache, key, compile_in)
        except BuildError as error:
            as_cpp = [name for name in job.files if name.endswith(".c") and name not in in_c]
            raise unless_in_c(error, as_cpp) from None
        return CpuBinary(
            folder / BINARY,
            tuple(dict.fromkeys(kernel for source in sources for kernel in source.kernels)),
            any(source.asks_for_the_wave_size for source in sources),
        )

    def build_overlay(self) -> Path:
        """The tool that keeps a whole program from the user's files."""

        def compile_in(folder: Path) -> None:
            words = [*_LANGUAGE, "-O1", "-c", str(_OVERLAY / "main.cpp")]
            self._build_own(words, folder)

        def link_in(folder: Path) -> None:
            compiled = cached_folder(self._runtime, "overlay", compile_in)
            self._build_own([str(compiled / "main.o"), "-o", BINARY], folder)

        return cached_folder(self._cache, f"overlay-{self._fingerprint}", link_in) / BINARY

    def _preprocessed_as_c(self, job: CpuJob, name: str) -> str | None:
        """None for a file that is not C, or that includes the executor's headers, which are C++."""
        if not name.endswith(".c"):
            return None
        flags = [flag for flag in job.flags if not flag.startswith("-std=")]
        words = [*_C_LANGUAGE, "-U_FORTIFY_SOURCE", f"-I{self._runtime}", *flags, "-x", "c", name]
        if os.fsencode(self._runtime) in self._run([*words, "-E"], job.folder).stdout:
            return None
        return self._compile([*words, "-E"], job.folder).stdout.decode(errors="surrogateescape")

    def _hook_flags(self, is_lock_step: bool, is_traced: bool) -> list[str]:
        """Flags that make the compiler call the executor at each access, and perhaps each branch.

        Lock step needs the machine code in the source's order, so it is built without optimising.
        """
        flags = ["-fsanitize=thread", "-O0" if is_lock_step else "-O1"]
        flags += _CLANG_HOOKS if self._is_clang else (*_GCC_HOOKS, "-fpermissive")
        if is_traced:
            flags += (*_LIKE_A_GPU, *(_CLANG_LIKE_A_GPU if self._is_clang else _GCC_LIKE_A_GPU))
        if is_lock_step or is_traced:
            flags.append(f"-fsanitize-coverage={'bb,no-prune,' if self._is_clang else ''}trace-pc")
        return flags

    def _translated(self, job: CpuJob, name: str, wavefront: int) -> HostSource:
        folders = [str(RUNTIME / "include"), str(self._runtime)]
        words = [*_LANGUAGE, f"-DKE_WAVEFRONT={wavefront}", "-U_FORTIFY_SOURCE"]
        if job.is_cuda:
            words.append("-DKE_CUDA_SOURCE")
        if job.is_traced:
            words.append("-DKE_TRACED")
        # The executor's headers come first, in case a flag names the real toolkit's.
        words += [f"-I{self._runtime}", "-include", f"{folders[0]}/ke_runtime.h", *job.flags]
        is_c = name.endswith(".c")
        if is_c:
            words += ["-include", str(self._runtime / _C_LINKAGE)]
        finished = self._compile([*words, "-E", "-x", "c++", name], job.folder)
        preprocessed = finished.stdout.decode(errors="surrogateescape") + ("}\n" if is_c else "")
        return translate(
            preprocessed, folders, job.is_cuda, self._is_clang, job.is_traced and not self._is_clang
        )

    def _build_runtime(self, folder: Path) -> None:
        for own, headers in _STANDS_IN_FOR.items():
            for header in headers:
                (folder / header).parent.mkdir(parents=True, exist_ok=True)
                (folder / header).write_text(f'#include "{RUNTIME / "include" / own}"\n')
        (folder / _C_LINKAGE).write_text('extern "C" {\n')

        def compile_part(part: str) -> None:
            words = [*_LANGUAGE, "-O2", "-fno-pie", "-c", str(RUNTIME / f"{part}.cpp")]
            self._build_own(words, folder)

        in_parallel(
            [functools.partial(compile_part, part) for part in (*_WHOLE_PROGRAM_PARTS, *_PARTS)]
        )

    def _build_own(self, words: Sequence[str], folder: Path) -> None:
        self._run(words, folder).require(
            f"{self._compiler.name}, compiling the executor,",
            "Set CXX to g++ 11 or clang++ 12, or later.",
        )

    def _run(self, words: Sequence[str | Path], folder: Path) -> Finished:
        env = {**os.environ, "LC_ALL": "C"}
        argv = [self._compiler, *words]
        return process.run(argv, cwd=folder, env=env, timeout=_TIMEOUT_S, keeps_all=True)

    def _compile(self, words: Sequence[str | Path], folder: Path) -> Finished:
        finished = self._run(words, folder)
        if not finished.ok:
            raise compile_error(dataclasses.replace(finished, stdout=b""))
        return finished


def _user_cache() -> Path | None:
    """The folder for the compiled executor, which all projects share. None if it is read-only."""
    try:
        folder = (
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernel-evidence"
        )
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None
