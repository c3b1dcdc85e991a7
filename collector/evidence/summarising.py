"""`collect summary`: the document that describes one profile or folder."""

from collector.analysis.roofline import Work
from collector.analysis.sides import Side, side_findings
from collector.analysis.summary import Json, against_the_roofline, summarise_kernels
from collector.analysis.timing import Timing
from collector.evidence.devices import device_of
from collector.model.kernel_names import select_kernel
from collector.model.settings import Settings
from collector.profiles.recording import read_recording, split_source


def summarise_source(
    source: str, settings: Settings, work: Work | None = None, stated_device: str | None = None
) -> Json:
    path, wanted = split_source(source)
    recording = read_recording(path)
    device = device_of(recording, stated_device, settings.table)
    hardware = settings.table.get(device.key)
    kernels = summarise_kernels(recording, hardware)
    totals = {
        "kernels": len(kernels),
        "calls": sum(kernel["calls"] for kernel in kernels),
        "total_ns": sum(kernel["total_ns"] for kernel in kernels),
        "repeats": len(recording.repeats),
    }
    findings = []
    if wanted or work:
        name = select_kernel(recording.kernel_names(), wanted, str(path))
        chosen = next(kernel for kernel in kernels if kernel["name"] == name)
        kernels = [chosen] if wanted else kernels
        if work:
            chosen |= against_the_roofline(chosen["mean_ns"], work, hardware)
            timing = Timing(chosen["mean_ns"], "total_over_calls")
            findings = list(
                side_findings(Side("the kernel", device.live_label, timing, work, hardware))
            )
    return {
        "kernels": kernels,
        "totals": totals,
        "data_source": device.live_label,
        "device": device.key,
        "device_stated": device.basis == "stated",
        "measured_roofs": dict(recording.roofs),
        "warnings": list(recording.warnings),
        "findings": [found.as_json() for found in findings],
    }
