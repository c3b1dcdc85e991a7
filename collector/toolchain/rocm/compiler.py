"""hipcc, or amdclang++ where hipcc has been removed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from collector.model.manifest import Resources
from collector.model.profile import is_workload
from collector.toolchain import process
from collector.toolchain.clang.remarks import resources_in
from collector.toolchain.rocm.discovery import require_tool

# hipcc obeys these, so they are part of what was compiled.
VARIABLES = ("HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND", "HIP_CLANG_PATH")


@dataclass(frozen=True)
class HipCompiler:
    path: Path
    variables = VARIABLES

    @classmethod
    def find(cls) -> "HipCompiler":
        return cls(require_tool(["hipcc", "amdclang++"], "HIPCC_PATH", "hip-dev"))

    @cached_property
    def version(self) -> str:
        said = process.run([self.path, "--version"], timeout=60).text
        numbers = re.findall(r"(HIP|clang) version:? +(\S+)", said)
        return ", ".join([self.path.name, *(f"{what} {number}" for what, number in numbers)])

    @cached_property
    def link_flags(self) -> list[str]:
        """An rpath to HIP's library, which from ROCm 7.14 is not on the loader's path."""
        folders = (root / "lib" for root in list(self.path.resolve().parents)[:4])
        found = next((folder for folder in folders if any(folder.glob("libamdhip64.so*"))), None)
        return [f"-Wl,-rpath,{found}"] if found else []

    def command(self, arch: str, flags: Sequence[str], source: str, output: str) -> list[str]:
        """The same for every variant of a benchmark: only the files in the folder differ."""
        language = ["-x", "hip"] if "clang" in self.path.name else []
        return [
            str(self.path),
            "-O3",
            "-std=c++17",
            f"--offload-arch={arch}",
            "-DHIP_ENABLE_WARP_SYNC_BUILTINS",
            "-Rpass-analysis=kernel-resource-usage",
            *language,
            source,
            *flags,
            "-o",
            output,
        ]

    def remedy(self, diagnostics: str, is_cuda: bool) -> str:
        where = "in a patch file beside the .cu source" if is_cuda else "in the source"
        if "mask must be a 64-bit integer" in diagnostics:
            return (
                f"A wave has 64 lanes: {where}, make the mask ~0ULL or use the shuffle without "
                "_sync. Then run `collect check`, which shows whether the kernel is right for 64 "
                "lanes."
            )
        return f"Correct it {where}. `collect check` finds most such errors without a GPU."

    def resources(self, diagnostics: str) -> tuple[Resources, ...]:
        return tuple(each for each in resources_in(diagnostics) if is_workload(each.kernel))
