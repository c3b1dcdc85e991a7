"""Reads the remarks of clang's -Rpass-analysis=kernel-resource-usage."""

import re

from collector.model.manifest import Resources
from collector.profiles.names import clean_name

_REMARK = re.compile(r"(?m)(?:remark:|:\d+:) +([^:\n]+): +(\S+) \[-Rpass")
_RESOURCE_NAMES = {
    "VGPRs": "vgprs",
    "AGPRs": "accum_vgprs",
    "SGPRs": "sgprs",
    "TotalSGPRs": "sgprs",
    "LDS Size [bytes/block]": "lds_bytes",
    "ScratchSize [bytes/lane]": "scratch_bytes",
    "VGPRs Spill": "vgpr_spills",
    "SGPRs Spill": "sgpr_spills",
}


def resources_in(diagnostics: str) -> list[Resources]:
    kernels: dict[str, dict[str, int]] = {}
    current: dict[str, int] = {}
    for key, value in _REMARK.findall(diagnostics):
        if key == "Function Name":
            current = kernels.setdefault(clean_name(value), {})
        elif key in _RESOURCE_NAMES and value.isdigit():
            current[_RESOURCE_NAMES[key]] = int(value)
    return [Resources(kernel=kernel, **found) for kernel, found in kernels.items()]
