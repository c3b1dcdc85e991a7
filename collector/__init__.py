"""kernel-evidence. The Python API is what `__all__` lists; everything else may change."""

from collector.model.errors import CollectorError
from collector.model.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collector.api import compare, load_results, read_profile

__all__ = ["CollectorError", "__version__", "compare", "load_results", "read_profile"]


def __getattr__(name: str) -> object:
    # On demand, so that the command line does not pay for pandas.
    if name not in __all__:
        raise AttributeError(f"module 'collector' has no attribute '{name}'")
    import importlib

    return getattr(importlib.import_module("collector.api"), name)
