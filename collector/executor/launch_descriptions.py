"""Runs a program's main as far as one launch, which runtime/launch_description.cpp describes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from collector.builds.seen_launch import NoLaunchError, SeenBuffer, SeenLaunch
from collector.executor.building import WAVEFRONT, CpuBuilder, CpuJob
from collector.executor.compile_errors import BuildError
from collector.executor.execution import Fields
from collector.executor.overlaying import Overlay
from collector.model.errors import ToolError

# In the order of Element, in runtime/module.h.
_DTYPES = (
    *(None, "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
    *("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"),
)


def first_launch(
    builder: CpuBuilder,
    job: CpuJob,
    arguments: Sequence[str],
    timeout: float,
    kernels: Sequence[str],
) -> SeenLaunch:
    """At 64 lanes, since a host may fit its launch to the width. Raises a NoLaunchError."""
    try:
        binary = builder.build(job, WAVEFRONT)
        with tempfile.TemporaryDirectory() as work:
            run = Overlay(builder.runtime.overlay(), Path(work), Path(), None).run(
                binary,
                arguments,
                timeout,
                describe="\n".join(name.replace(" ", "") for name in kernels),
                races=True,
                record=Path(work, "record"),
                seconds=timeout,
            )
    except BuildError as error:
        raise NoLaunchError(error.diagnostic.summary) from None
    except ToolError as error:
        raise NoLaunchError(error.cause.rstrip(".")) from None
    if fields := run.execution.first("described"):
        return _launch_in(fields)
    if fault := run.host_fault:
        raise NoLaunchError(f"main stops at {fault.symptom or 'a fault'}: {fault.summary}")
    finished = run.execution.finished
    ending = "ends" if finished.ok else finished.ending
    raise NoLaunchError(f"main {ending} before it launches the kernel")


def _launch_in(fields: Fields) -> SeenLaunch:
    kernel, shape, arguments, *pointers = fields
    *extents, shared_bytes, is_whole, has_faulted = map(int, shape.split())
    buffers = {}
    for pointer in pointers:
        least, greatest, parameter, offset, serial, size, element, *uses = map(int, pointer.split())
        was_read, was_written, is_all_written = map(bool, uses)
        buffers[parameter, offset] = SeenBuffer(
            serial, size, _DTYPES[element], was_read, was_written, is_all_written, least, greatest
        )
    return SeenLaunch(
        kernel,
        tuple(extents[:3]),
        tuple(extents[3:]),
        shared_bytes,
        tuple(map(bytes.fromhex, arguments.split(" ")[:-1])),
        buffers,
        bool(is_whole),
        bool(has_faulted),
    )
