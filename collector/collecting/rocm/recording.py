"""Turns a finished measurement into the files and records of a run."""

from collections.abc import Sequence
from typing import Any

from collector.collecting.kernel.sources import Sources
from collector.collecting.privacy import Scrubber
from collector.collecting.raw_files import store_profile
from collector.collecting.rocm.measuring import Measurement
from collector.collecting.rocm.programs import KernelProgram
from collector.model.errors import ToolError
from collector.model.hardware import Device, Gpu, HardwareTable, identify
from collector.model.kernel_names import function_name
from collector.model.manifest import Process, VariantRecord
from collector.profiles import extracts
from collector.store.drafts import Draft, plain_name


def store_variant(
    draft: Draft, measurement: Measurement, profiler: str, scrub: Scrubber
) -> VariantRecord:
    program, name = measurement.program, measurement.name
    variant = program.variant
    about: dict[str, Any] = {"kind": "command", "commands": dict(variant.commands)}
    if isinstance(program, KernelProgram):
        build = program.build
        commands = {"hipify": build.sources.hipify_command, "compile": build.command}
        about = {
            "kind": "cuda" if variant.spec.is_cuda else "hip",
            "commands": {k: v for k, v in commands.items() if v}
            | {"run": program.recorded_command()},
            "hipify_warnings": tuple(build.sources.warnings),
            "resources": build.resources,
            "dynamic_lds_bytes": {
                function_name(launch.kernel): launch.shared_bytes
                for launch in variant.launches
                if launch.shared_bytes
            },
        }
    verifications = [check.model_dump() for check in measurement.verifications]
    return VariantRecord(
        **scrub({**about, "notes": variant.spec.notes, "verifications": verifications}),
        name=name,
        expect=variant.spec.expect,
        kernels=measurement.kernels,
        warmup=variant.warmup,
        launches=program.launches(),
        profiler=profiler,
        processes=_store_processes(draft, measurement),
        sources=_store_sources(draft, name, program.build.sources)
        if isinstance(program, KernelProgram)
        else {},
        telemetry=tuple(measurement.telemetry),
    )


def store_device(
    draft: Draft, measurements: Sequence[Measurement], selected: Gpu, table: HardwareTable
) -> tuple[Device, str]:
    """The profiler's word on where the kernels ran outranks our own choice of GPU."""
    recordings = [i.recording for m in measurements for i in m.invocations]
    devices = {identify(gpu, table) for r in recordings if r.gpu for gpu in r.gpus}
    mixed = [
        r for r in recordings if len(r.gpus) > 1 and r.profiles()[0].agents() <= _agents(r.gpus)
    ]
    if len(devices) > 1 or mixed:
        raise ToolError(
            "The kernels ran on different kinds of GPU, so no one label is true of them.",
            "Choose one GPU with --gpu.",
        )
    paths = [
        store_profile(draft, described, f"raw/{measurement.name}/agent_info.csv", "device")
        for measurement in measurements
        if measurement.invocations
        and (described := measurement.invocations[0].recording.device_file)
    ]
    if paths:
        return devices.pop(), paths[0]
    path = draft.add_bytes("raw/rocminfo.device.extract.csv", extracts.device_rows([selected]))
    return identify(selected, table), path


def _agents(gpus: Sequence[Gpu]) -> set[str]:
    return {gpu.agent for gpu in gpus if gpu.agent}


def _store_processes(draft: Draft, measurement: Measurement) -> tuple[Process, ...]:
    processes = []
    for number, invocation in enumerate(measurement.invocations, 1):
        stats = [profile for profile in invocation.files if profile.format == "stats"]

        def path(index: int, kind: str, number: int = number) -> str:
            rank = f".{index}" if index else ""
            return f"raw/{measurement.name}/{number:02}{rank}_kernel_{kind}.csv"

        traces = [
            store_profile(draft, p, path(i, "trace")) for i, p in enumerate(invocation.repeat)
        ]
        for index, profile in enumerate(stats):
            store_profile(draft, profile, path(index, "stats"))
        processes.append(Process(files=tuple(traces)))
    return tuple(processes)


def _store_sources(draft: Draft, variant: str, sources: Sources) -> dict[str, str]:
    paths = {
        name: draft.add_bytes(
            "/".join(["sources", variant, *map(plain_name, name.split("/"))]), data
        )
        for name, data in {**sources.history, **sources.compiled}.items()
    }
    return {role: paths[name] for role, name in sources.roles.items()}
