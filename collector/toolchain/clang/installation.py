"""What is known of one installation."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clang:
    """A clang++ that compiles HIP for gfx942, and C++ for this machine."""

    path: Path
    version: str
    hip_version: tuple[int, int]
    # The folder that holds hip/hip_runtime.h, and the one that holds ocml.bc.
    hip_headers: Path
    device_libraries: Path
    # For every compile and link, as to find the C++ library; for HIP source; and for a link.
    flags: tuple[str, ...] = ()
    hip_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    # Where it finds its own headers and the C and C++ libraries'.
    system_headers: tuple[Path, ...] = ()

    def tool(self, name: str) -> Path:
        """One of LLVM's programs, such as opt, of the same release."""
        return self.path.resolve().with_name(name)

    @property
    def hip_release(self) -> str:
        return "{}.{}".format(*self.hip_version)

    @property
    def description(self) -> str:
        return f"clang {self.version} ({self.path}) with HIP {self.hip_release}"
