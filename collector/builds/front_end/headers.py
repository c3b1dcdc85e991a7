"""The headers that stand between the user's source and AMD's own.

Some are in `include/`. The rest are written here, from what the HIP in use declares.
"""

import functools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from collector.builds.caching import cached_folder, key_of
from collector.builds.front_end import cuda_names, library_headers
from collector.builds.front_end.library_headers import FOR_CUDA, code_of, installed_libraries
from collector.toolchain.clang.installation import Clang

INCLUDE = Path(__file__).with_name("include")
PRELUDE = INCLUDE / "ke_prelude.h"

# Each of CUDA's headers, and what it includes besides cuda_runtime.h.
_CUDA_HEADERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("cuda.h", "cuda_runtime_api.h", "cuda_profiler_api.h"), ()),
    **dict.fromkeys(("cuda_device_runtime_api.h", "device_launch_parameters.h"), ()),
    **dict.fromkeys(("device_functions.h", "device_atomic_functions.h", "device_types.h"), ()),
    **dict.fromkeys(("vector_types.h", "vector_functions.h", "math_functions.h"), ()),
    **dict.fromkeys(("driver_types.h", "driver_functions.h", "builtin_types.h"), ()),
    **dict.fromkeys(("library_types.h", "host_defines.h", "channel_descriptor.h"), ()),
    **dict.fromkeys(("texture_types.h", "cuda_texture_types.h", "surface_types.h"), ()),
    "cuda_fp16.h": ("ke_fp16.h",),
    "cuda_bf16.h": ("ke_bf16.h",),
    "cuda_fp8.h": ("ke_fp8.h",),
    "mma.h": ("ke_fp16.h", "ke_bf16.h", "ke_wmma.h"),
    "cuComplex.h": ("hip/hip_complex.h",),
    "math_constants.h": ("hip/hip_math_constants.h", "ke_constant_names.h"),
    "cooperative_groups.h": ("hip/hip_cooperative_groups.h",),
    **{
        f"cooperative_groups/{name}.h": ("ke_group_algorithms.h",)
        for name in ("reduce", "scan", "memcpy_async")
    },
}
_CUB_PARTS = (
    *(f"block/block_{name}" for name in ("reduce", "scan", "load", "store", "exchange")),
    *(f"block/block_{name}" for name in ("radix_sort", "adjacent_difference", "discontinuity")),
    *("warp/warp_reduce", "warp/warp_scan", "util_type", "util_ptx", "thread/thread_operators"),
    *(f"device/device_{name}" for name in ("reduce", "segmented_reduce", "scan", "radix_sort")),
    *(f"device/device_{name}" for name in ("select", "run_length_encode", "histogram")),
    *(f"iterator/{name}_input_iterator" for name in ("constant", "counting", "transform")),
    *("iterator/arg_index_input_iterator", "iterator/discard_output_iterator"),
    *("util_allocator", "util_debug", "util_macro"),
)
_GROUPS = "hip/amd_detail/amd_hip_cooperative_groups.h"
_HEAD_OF_A_GROUP = re.compile(
    r"\bclass (thread_group|coalesced_group|thread_block_tile_base)\b[^;{]*\{"
)
_HIPCC_MACROS = (
    *("__HIP__", "__HIPCC__", "__HIP_PLATFORM_AMD__", "__HIP_DEVICE_COMPILE__"),
    *("__HIP_CLANG_ONLY__", "__AMD__", "__AMDGPU__", "__AMDGCN__", "__AMDGCN_CUMODE__"),
    *("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"),
    *("HIP_VERSION", "HIP_VERSION_MAJOR", "HIP_VERSION_MINOR", "HIP_VERSION_PATCH"),
)
# CUDA 12.4, compiling for an A100.
_NVCC_MACROS = {
    "__NVCC__": "1",
    "__CUDACC_VER_MAJOR__": "12",
    "__CUDACC_VER_MINOR__": "4",
    "__CUDACC_VER_BUILD__": "131",
    "__CUDA_ARCH_LIST__": "800",
    "CUDA_VERSION": "12040",
    "CUDART_VERSION": "12040",
}
# These describe the API to profilers, and no program sees their names.
_FOR_PROFILERS = ("hip_prof_str.h", "hip_runtime_prof.h")


@functools.cache
def header_folders(clang: Clang, cache: Path, is_cuda: bool = True) -> tuple[Path, ...]:
    """The folders to search before any other. Only CUDA source finds CUDA's headers in them.

    The first one's name changes whenever the content of any does.
    """
    files = [Path(__file__), Path(cuda_names.__file__), Path(library_headers.__file__)]
    files += sorted(INCLUDE.rglob("*"))
    libraries = installed_libraries()
    key = key_of(clang, libraries, [path.read_bytes() for path in files if path.is_file()])
    written = cached_folder(cache, f"headers-{key}", functools.partial(_write, clang, libraries))
    for_cuda = (written / FOR_CUDA, INCLUDE / FOR_CUDA) if is_cuda else ()
    return written, INCLUDE, *for_cuda, written / library_headers.BENEATH


def _write(clang: Clang, libraries: Path | None, folder: Path) -> None:
    files = {f"{FOR_CUDA}/{name}": lines for name, lines in _for_cuda(clang).items()}
    for part in ("hipcub", *_CUB_PARTS):
        files[f"hipcub/{part}.hpp"] = _as_hipcc_reads(("ke_cub/all.h",))
    files["rocwmma/rocwmma.hpp"] = _as_hipcc_reads(("ke_wmma.h",))
    files[_GROUPS] = _with_more_members((clang.hip_headers / _GROUPS).read_text(errors="replace"))
    texts = {name: "\n".join(lines) for name, lines in files.items()}
    for name, content in {**texts, **library_headers.library_headers(libraries)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            (folder / name).symlink_to(content)
        else:
            (folder / name).write_text(f"{content}\n")


def _for_cuda(clang: Clang) -> dict[str, list[str]]:
    hip = clang.hip_headers / "hip"
    declared = _names_in(path for path in hip.rglob("*.h") if path.name not in _FOR_PROFILERS)
    constants = _names_in([hip / "amd_detail" / "amd_hip_math_constants.h"])
    cub = {f"cub/{part}.cuh": ("ke_cub/all.h",) for part in ("cub", *_CUB_PARTS)}
    return {
        **{
            name: ["#include <cuda_runtime.h>", *_as_hipcc_reads(included)]
            for name, included in (_CUDA_HEADERS | cub).items()
        },
        "ke_cuda_names.h": _defining(cuda_names.runtime_names(declared)),
        "ke_fp8_names.h": _defining(cuda_names.fp8_names(declared)),
        "ke_constant_names.h": _defining(cuda_names.constant_names(constants)),
        "ke_as_nvcc.h": [
            *("#ifdef __HIP_DEVICE_COMPILE__", "#define __CUDA_ARCH__ 800", "#endif"),
            *(f'#pragma push_macro("{name}")\n#undef {name}' for name in _HIPCC_MACROS),
            *_defining(_NVCC_MACROS),
        ],
        "ke_as_hipcc.h": [
            *(f"#undef {name}" for name in ("__CUDA_ARCH__", *_NVCC_MACROS)),
            *(f'#pragma pop_macro("{name}")' for name in _HIPCC_MACROS),
        ],
    }


def _as_hipcc_reads(headers: tuple[str, ...]) -> list[str]:
    """AMD's headers need hipcc's macros, even where the user's code is to see nvcc's."""
    return [
        *("#ifdef KE_NVCC_MACROS", "#include <ke_as_hipcc.h>", "#endif"),
        *(f"#include <{header}>" for header in headers),
        *("#ifdef KE_NVCC_MACROS", "#include <ke_as_nvcc.h>", "#endif"),
    ]


def _with_more_members(groups: str) -> list[str]:
    """AMD's cooperative groups. A class cannot be opened again, so ours go into a copy."""
    return [
        "#pragma once",
        "#include <ke_group_members.h>",
        # The lanes of a tile run in lock step, so its sync() is a fence. The executor's must meet.
        "#define __builtin_amdgcn_fence(...) __ke::wave_barrier()",
        _HEAD_OF_A_GROUP.sub(r"\g<0> public: KE_MEMBERS_OF_\1 private:", groups),
        "#undef __builtin_amdgcn_fence",
        "#include <ke_group_partitions.h>",
    ]


def _defining(macros: Mapping[str, str]) -> list[str]:
    return [f"#define {name} {value}" for name, value in macros.items()]


def _names_in(headers: Iterable[Path]) -> set[str]:
    return {name for path in headers for name in re.findall(r"\w+", code_of(path))}
