"""The simulated device: the bundled YAML topology, and a user's overrides of it."""

import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, ValidationError

from collector.model.dtypes import DType
from collector.model.errors import InputError
from collector.model.hardware import DeviceKey
from collector.model.record import Record, explain

TOPOLOGY_FILE = "topology.yaml"
MAX_TOPOLOGY_BYTES = 2**16

# Bounded, so that no time can overflow and no CU can hold more groups than can be simulated.
Few = Annotated[int, Field(ge=1, le=16)]
Count = Annotated[int, Field(ge=1, le=2**14)]
Bytes = Annotated[int, Field(ge=1, le=2**50)]
Rate = Annotated[float, Field(ge=1e-3, le=1e9)]
Delay = Annotated[float, Field(ge=0, le=1e9)]


class ComputeUnit(Record):
    wavefront: Count
    simds: Few
    simd_lanes: Count
    waves_per_simd: Few
    registers_per_lane: Count
    max_group_threads: Count
    group_start_cycles: Delay
    loop_cycles: Delay
    scalar_cache_cycles: Delay
    matrix_flops_per_cycle: dict[DType, Rate]

    @property
    def register_bytes(self) -> int:
        return 4 * self.registers_per_lane * self.wavefront * self.simds


class LocalMemory(Record):
    """A memory of which each CU has its own."""

    bytes: Bytes
    bytes_per_cycle: Rate
    latency_cycles: Delay


class SharedMemory(Record):
    """A memory that CUs share. Its rates are those of the whole device."""

    bytes: Bytes
    read_gbps: Rate
    write_gbps: Rate
    latency_cycles: Delay


class Atomics(Record):
    """The rates of global atomics, which the whole device shares."""

    one_address_ns: Delay
    per_ns: Rate


class UnderLoad(Record):
    """How the device slows when it is busy: its clock, and its memory."""

    vector_clock_mhz: Rate
    matrix_clock_mhz: Rate
    mixed_cache_gbps: Rate


class Dispatch(Record):
    operation_cycles: Delay
    composite_cycles: Delay
    cycles_per_byte: Delay
    composite_cap_bytes: Bytes


class Topology(Record):
    device: DeviceKey
    clock_mhz: Rate
    compute_units: Count
    dies: Count
    launch_ns: Delay
    line_bytes: Annotated[int, Field(ge=16, le=2**14)]
    wave_launch_ns: Delay
    atomics: Atomics
    under_load: UnderLoad
    compute_unit: ComputeUnit
    lds: LocalMemory
    l1: LocalMemory
    l2: SharedMemory
    infinity_cache: SharedMemory
    hbm: SharedMemory
    dispatch: Dispatch

    @property
    def cycles_per_ns(self) -> float:
        return self.clock_mhz / 1000

    def throttled(self, vector_share: float, matrix_share: float) -> "Topology":
        """The device at the clock that its power allows, with its units busy for these shares."""
        load = self.under_load
        pairs = (vector_share, load.vector_clock_mhz), (matrix_share, load.matrix_clock_mhz)
        slowdown = 1 + sum(share * max(0, self.clock_mhz / mhz - 1) for share, mhz in pairs)
        # L2 is on the CUs' clock, and the levels beyond it are not.
        rates = {key: getattr(self.l2, key) / slowdown for key in ("read_gbps", "write_gbps")}
        changed = {"clock_mhz": self.clock_mhz / slowdown, "l2": self.l2.model_copy(update=rates)}
        return self.model_copy(update=changed)


@functools.cache
def bundled_topology() -> Topology:
    return Topology.model_validate(_read(Path(__file__).with_name(TOPOLOGY_FILE)))


def load_topology(overrides: Path) -> Topology:
    """The bundled topology, with whichever keys the file sets."""
    try:
        return Topology.model_validate(_merged(bundled_topology().model_dump(), _read(overrides)))
    except ValidationError as error:
        problems = "\n".join(f"  {problem}" for _, problem in explain(error, Topology)[:10])
        raise InputError(
            f"{overrides} is not a valid topology:\n{problems}",
            "Correct it, or leave the key out to keep the bundled value.",
        ) from None


def overrides_of(topology: Topology) -> list[str]:
    """Each value that is not the bundled one, as in hbm.read_gbps=4500."""

    def unlike(ours: Mapping[str, Any], usual: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for key, value in ours.items():
            if isinstance(value, dict):
                yield from unlike(value, usual[key], f"{prefix}{key}.")
            elif value != usual.get(key):
                yield f"{prefix}{key}={value}".removesuffix(".0")

    return list(unlike(topology.model_dump(), bundled_topology().model_dump(), ""))


def _read(file: Path) -> dict[str, Any]:
    remedy = "Write only the keys to change, such as `hbm: {read_gbps: 4500}`."
    try:
        with file.open("rb") as stream:
            text = stream.read(MAX_TOPOLOGY_BYTES + 1)
        if len(text) > MAX_TOPOLOGY_BYTES:
            raise InputError(f"{file} is too large to be a topology.", remedy)
        document = yaml.safe_load(text)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.", "Check the file.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{file}{line} is not valid YAML: {error.problem}.", remedy) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError(f"{file} is not valid YAML.", remedy) from None
    if not isinstance(document, dict | None):
        raise InputError(f"{file} holds no keys and values.", remedy)
    return document or {}


def _merged(base: dict[str, Any], overrides: dict[Any, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        is_section = isinstance(base.get(key), dict) and isinstance(value, dict)
        merged[str(key)] = _merged(base[key], value) if is_section else value
    return merged
