"""The headers of the libraries that programs check themselves with.

They are NVIDIA's own, from `collect setup`. Those for HIP source are the same, with AMD's names.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from collector.toolchain.clang import pins
from collector.toolchain.clang.discovery import toolchain_folder

FOR_CUDA = "for_cuda"
_OF_THE_TOOLKIT = "targets/x86_64-linux/include"
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_INSTALLED = re.compile(
    r"cublas(_v2|Lt)?\.h|(hipblas/)?hipblas\.h|hipblaslt/hipblaslt\.h|nvToolsExt\w*\.h|nvtx3/.*"
)
_TO_AMDS_NAMES = (
    (r'#include ["<](driver_types|cuda_runtime)\.h[">]', "#include <hip/hip_runtime_api.h>"),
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
    return files


def code_of(header: Path) -> str:
    return _COMMENT.sub(" ", header.read_text(errors="replace"))
