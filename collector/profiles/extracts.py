"""The kernel and device rows of a private file, as CSV that the readers take back."""

import csv
import io
import operator
from collections.abc import Iterable, Sequence

from collector.model.hardware import Gpu
from collector.model.profile import LaunchShape, Profile

_SHAPE_HEADER = [
    "Agent_Id",
    "LDS_Block_Size",
    "Scratch_Size",
    "VGPR_Count",
    "Accum_VGPR_Count",
    "SGPR_Count",
    *(f"{name}_Size_{axis}" for name in ("Workgroup", "Grid") for axis in "XYZ"),
]


def kernel_rows(profile: Profile) -> bytes:
    rows = [
        [kernel.name, start, start + duration, *_shape_cells(group.shape)]
        for kernel in profile.kernels.values()
        for group in kernel.groups
        for start, duration in zip(group.starts.tolist(), group.durations.tolist(), strict=True)
    ]
    rows.sort(key=operator.itemgetter(1))
    return _csv(["Kernel_Name", "Start_Timestamp", "End_Timestamp", *_SHAPE_HEADER], rows)


def counter_rows(profile: Profile) -> bytes:
    rows = [
        [index, kernel.name, counter, repr(value)]
        for kernel in profile.kernels.values()
        for counter, values in kernel.readings.items()
        for index, value in enumerate(values, 1)
    ]
    return _csv(["Dispatch_Id", "Kernel_Name", "Counter_Name", "Counter_Value"], rows)


def device_rows(gpus: Iterable[Gpu]) -> bytes:
    rows = [[gpu.agent, "GPU", gpu.arch, gpu.pci_id, gpu.compute_units, gpu.part] for gpu in gpus]
    return _csv(["Logical_Node_Id", "Agent_Type", "Name", "Device_Id", "Cu_Count", "Part"], rows)


def _shape_cells(shape: LaunchShape) -> list[object]:
    def axes(sizes: tuple[int, ...] | None) -> list[int | None]:
        return [*(sizes or ()), None, None, None][:3]

    registers = [shape.vgprs, shape.accum_vgprs, shape.sgprs]
    memory = [shape.lds_bytes, shape.scratch_bytes]
    return [shape.gpu, *memory, *registers, *axes(shape.block), *axes(shape.grid)]


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()
