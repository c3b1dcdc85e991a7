"""The libraries in runtime/libraries/. Each is compiled when a program first calls it."""

import importlib.util
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from collector.builds.front_end.library_headers import FOR_CUDA, code_of, with_amds_names
from collector.model.errors import ToolError

LIBRARIES = Path(__file__).with_name("runtime") / "libraries"


@dataclass(frozen=True)
class Library:
    """Its functions' names begin with `prefix`, and `headers` declare them, covered or not.

    `own` sources are written with NVIDIA's names, and `shared` ones have none.
    """

    prefix: str
    own: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()

    def own_text(self, source: str) -> str:
        text = (LIBRARIES / source).read_text("utf-8")
        return with_amds_names(text) if self.prefix.startswith("hip") else text

    def functions(self, written_headers: Path) -> set[str]:
        text = "".join(code_of(written_headers / name) for name in self.headers)
        return set(re.findall(rf"\b({self.prefix}[A-Z]\w+)\s*\(", text))


_BLAS = ("cublas.cpp", "cublasLt.cpp"), ("calls.cpp", "algebra.cpp")
_BLAS_HEADERS = ("cublas_api.h", "cublas.h", "cublasLt.h")
_ALL = (
    Library("cublas", *_BLAS, tuple(f"{FOR_CUDA}/{name}" for name in _BLAS_HEADERS)),
    Library("hipblas", *_BLAS, ("hipblas_api.h", "hipblasLt.h")),
    Library("curand", ("curand.cpp",), ("calls.cpp",), (f"{FOR_CUDA}/curand.h",)),
    Library("hiprand", ("curand.cpp",), ("calls.cpp",), ("hiprand.h",)),
    Library("roctx", shared=("roctx.cpp",)),
    # All of NVTX is in its headers, but for the dlopen with which it would load a profiler.
    Library("nvtx"),
)


def libraries_called_by(objects: Sequence[Path], written_headers: Path) -> list[Library]:
    """It goes by the names in the objects. One that is only in a string costs a needless build."""
    contents = [path.read_bytes() for path in objects]
    return [
        library
        for library in _ALL
        if all((written_headers / name).exists() for name in library.headers)
        and any(re.search(rb"%b[A-Z]" % library.prefix.encode(), each) for each in contents)
    ]


def openblas_flag() -> str:
    """Importing the package would load the library into this process too."""
    package = importlib.util.find_spec("scipy_openblas32")
    if not (package and package.origin):
        raise ToolError(
            "A call of cuBLAS or hipBLAS needs OpenBLAS, which is not installed.",
            "Run `pip install scipy-openblas32`.",
        )
    path = Path(package.origin).with_name("lib") / "libscipy_openblas.so"
    return f"-DKE_OPENBLAS={json.dumps(str(path), ensure_ascii=False)}"
