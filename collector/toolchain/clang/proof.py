"""Shows that a toolchain works, by the steps that a check takes."""

import tempfile
from pathlib import Path

from collector.toolchain import process
from collector.toolchain.clang.installation import Clang

# The host's side has no kernel, so that it links without HIP's runtime.
_PROGRAM = """
#include <hip/hip_runtime.h>
#include <string>
#ifdef __HIP_DEVICE_COMPILE__
__global__ void sine(float* x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }
#else
int main(int count, char** words) { return std::stoi(words[count - 1]); }
#endif
"""


def prove(clang: Clang, remedy: str) -> None:
    """Compiles both passes of a small HIP program, links each, and runs the host's."""
    words = ["-x", "hip", "--offload-arch=gfx942", "-nogpulib", "-std=gnu++17", "-c", "proof.hip"]
    compiling: list[str | Path] = [clang.path, *clang.flags, *clang.hip_flags, *words]
    ocml = clang.device_libraries / "ocml.bc"
    with tempfile.TemporaryDirectory() as work:
        Path(work, "proof.hip").write_text(_PROGRAM)
        steps: dict[str, list[str | Path]] = {
            "the host pass": [*compiling, "--cuda-host-only", "-o", "host.o"],
            "the linker": [clang.path, *clang.flags, "host.o", *clang.link_flags, "-o", "host"],
            "a program that it linked": [Path(work, "host"), "0"],
            "the device pass": [*compiling, "--cuda-device-only", "-emit-llvm", "-o", "gpu.bc"],
            "llvm-link": [clang.tool("llvm-link"), "--only-needed", "gpu.bc", ocml, "-o", "all.bc"],
            "opt": [clang.tool("opt"), "-O1", "all.bc", "-o", "optimized.bc"],
        }
        for what, argv in steps.items():
            finished = process.run(argv, cwd=Path(work), timeout=300)
            finished.require(f"With {clang.description}, {what}", remedy)
