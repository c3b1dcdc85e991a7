"""The headers of the libraries that programs check themselves with.

They are NVIDIA's own, from `collect setup`. Those for HIP source are the same, with AMD's names.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from collector.toolchain.clang import pins
from collector.toolchain.clang.discovery import toolchain_folder

FOR_CUDA = "for_cuda"
# Searched last, so that a header of ours can take the place of one of Thrust's.
BENEATH = "beneath"
_OF_THE_TOOLKIT = "targets/x86_64-linux/include"
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_INSTALLED = re.compile(
    r"cublas(_v2|Lt)?\.h|(hipblas/)?hipblas\.h|hipblaslt/hipblaslt\.h|nvToolsExt\w*\.h|nvtx3/.*"
    r"|thrust/.*|curand\w*\.h|(hiprand/)?hiprand(_kernel)?\.h"
)
_TO_AMDS_NAMES = (
    (r'#include "driver_types\.h"', "#include <hip/hip_runtime_api.h>"),
    (r"#include <cuda_runtime\.h>", "#include <hip/hip_runtime.h>"),
    (r'#include "cuComplex\.h"', "#include <hip/hip_complex.h>"),
    (r"#include <library_types\.h>", "#include <hip/library_types.h>"),
    (r"#include <cuda_(fp|bf)16\.h>", "#include <ke_hipblas.h>"),
    (r"\bcuda(Stream_t|DataType)(_t)?\b", r"hip\1"),
    (r"\bCUDA_([RC]_\d)", r"HIP_\1"),
    (r"\bcu((Double)?Complex)\b", r"hipblas\1"),
    (r"\b__half\b", "hipblasHalf"),
    (r"\b__nv_bfloat16\b", "hipblasBfloat16"),
    (r"\blibraryPropertyType\b", "hipLibraryPropertyType"),
    (r"cu(blas|rand)", r"hip\1"),
    (r"CU(BLAS|RAND)", r"HIP\1"),
)
# These branches of cuRAND hold PTX, and each has one in C++ beside it.
_NOT_FOR_GFX942 = re.compile(r"(NV_IF_ELSE_TARGET\()NV_IS_DEVICE(,[^,]*\basm )")
_FOR_A_HOST_COMPILER = r"#ifndef KE_WAVEFRONT\n\g<0>\n#endif"
# Thrust needs these of libcu++. The rest of it holds PTX, and stays missing.
_OF_LIBCUDACXX = (
    *("__cccl_config", "version"),
    *(f"std/{name}" for name in ("cstdint", "limits", "tuple", "type_traits", "utility")),
)
_AS_CLANG_FOR_CUDA = {
    **{"__CUDACC__": "1", "__CUDA__": "1", "__NVCC__": None, "__CUDA_ARCH__": None},
    **{"__CUDACC_VER_MAJOR__": "12", "__CUDACC_VER_MINOR__": "4", "__CUDACC_VER_BUILD__": "131"},
}
# Code for the oldest GPU has the least PTX.
_OLDEST_GPU = """#pragma once
#pragma push_macro("__NVCC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __NVCC__
#define __NVCC__ 1
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ 350
#endif
#include <cccl/nv/target>
#pragma pop_macro("__NVCC__")
#pragma pop_macro("__CUDA_ARCH__")"""
_DEVICE_SYSTEM = """#pragma once
#define THRUST_DEVICE_SYSTEM_HIP 5
#include_next <thrust/detail/config/device_system.h>
#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA || THRUST_DEVICE_SYSTEM == 5
#undef THRUST_DEVICE_SYSTEM
#undef __THRUST_DEVICE_SYSTEM_NAMESPACE
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_HIP
#define __THRUST_DEVICE_SYSTEM_NAMESPACE hip
#endif"""


def installed_libraries() -> Path | None:
    folder = toolchain_folder() / pins.LIBRARIES.folder
    return folder if folder.is_dir() else None


def comes_with_setup(header: str) -> bool:
    """Whether a header is missing only because `collect setup` has not installed it."""
    return bool(_INSTALLED.fullmatch(header)) and not installed_libraries()


def with_amds_names(text: str) -> str:
    for pattern, replacement in _TO_AMDS_NAMES:
        text = re.sub(pattern, replacement, text)
    return text


def library_headers(installed: Path | None) -> Mapping[str, str | Path]:
    """By its name among the written headers: a header's text, or what it is a link to."""
    files: dict[str, str | Path] = {"roctx.h": "#include <roctracer/roctx.h>"}
    if not installed:
        return files
    toolkit = installed / _OF_THE_TOOLKIT
    for name in ("cublas.h", "cublas_api.h", "cublas_v2.h", "cublasLt.h", "nvtx3"):
        files[f"{FOR_CUDA}/{name}"] = toolkit / name
    for ranges in (toolkit / "nvtx3").glob("nvToolsExt*.h"):
        files[f"{FOR_CUDA}/{ranges.name}"] = f"#include <nvtx3/{ranges.name}>"
    for name in ("cublas_api.h", "cublas_v2.h", "cublasLt.h"):
        files[with_amds_names(name)] = with_amds_names(code_of(toolkit / name))
    for name in ("hipblas.h", "hipblas/hipblas.h"):
        files[name] = "#include <hipblas_v2.h>"
    files["hipblaslt/hipblaslt.h"] = "#include <hipblas_v2.h>\n#include <hipblasLt.h>"
    return files | _random_numbers(toolkit) | _thrust(installed / "include")


def _random_numbers(toolkit: Path) -> dict[str, str | Path]:
    files: dict[str, str | Path] = {}
    for header in toolkit.glob("curand*.h"):
        text = _NOT_FOR_GFX942.sub(r"\1NV_NO_TARGET\2", code_of(header))
        text = re.sub(r"extern const \w+ (blockDim|threadIdx);", _FOR_A_HOST_COMPILER, text)
        files[f"{FOR_CUDA}/{header.name}"] = text
        files[with_amds_names(header.name)] = with_amds_names(text)
    return files | {f"hiprand/{n}": f"#include <{n}>" for n in ("hiprand.h", "hiprand_kernel.h")}


def _thrust(cccl: Path) -> dict[str, str | Path]:
    """Thrust, with ke_thrust/ as its device system."""
    files: dict[str, str | Path] = {
        f"{BENEATH}/cccl": cccl,
        f"{BENEATH}/thrust": cccl / "thrust",
        f"{BENEATH}/cuda/std/detail": cccl / "cuda/std/detail",
        # libcu++ includes this and does not use it. HIP source must still not find it.
        f"{BENEATH}/cuda_fp16.h": "#ifndef __CUDA__\n#include_next <cuda_fp16.h>\n#endif",
        "nv/target": _OLDEST_GPU,
        "thrust/detail/config/device_system.h": _DEVICE_SYSTEM,
    }
    for name in _OF_LIBCUDACXX:
        files[f"cuda/{name}"] = _including(f"cccl/cuda/{name}", _AS_CLANG_FOR_CUDA)
    for algorithm in (cccl / "thrust/system/detail/adl").glob("*.h"):
        files[f"thrust/system/hip/detail/{algorithm.name}"] = "#include <ke_thrust/algorithms.h>"
    files["thrust/system/hip/detail/execution_policy.h"] = "#include <ke_thrust/policy.h>"
    for system in ("hip", "cuda"):
        files[f"thrust/system/{system}/execution_policy.h"] = "#include <ke_thrust/policy.h>"
        for name in ("memory", "memory_resource", "pointer", "vector"):
            files[f"thrust/system/{system}/{name}.h"] = "#include <ke_thrust/memory.h>"
    return files


def _including(header: str, macros: Mapping[str, str | None]) -> str:
    """With these macros, or without those that are None, for that header alone."""
    return "\n".join(
        [
            *(f'#pragma push_macro("{name}")\n#undef {name}' for name in macros),
            *(f"#define {name} {value}" for name, value in macros.items() if value),
            f"#include <{header}>",
            *(f'#pragma pop_macro("{name}")' for name in macros),
        ]
    )


def code_of(header: Path) -> str:
    return _COMMENT.sub(" ", header.read_text(errors="replace"))
