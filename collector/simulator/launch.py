"""What the simulator asks of a front end's launch, and the limits on any launch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from collector.analysis.occupancy import Capacity, Occupancy, occupancy_of
from collector.model import units
from collector.model.errors import InputError
from collector.simulator.steps import Group
from collector.simulator.topology import Topology

MAX_COMMANDS = 200_000
MAX_ELEMENTS = 2**27


class Geometry:
    """A kernel's name, grid, block and LDS."""

    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int

    @property
    def groups(self) -> int:
        return math.prod(self.grid)

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    def waves(self, topology: Topology) -> int:
        return -(-self.threads // topology.compute_unit.wavefront)

    def groups_on_busiest_cu(self, topology: Topology) -> int:
        return -(-self.groups // topology.compute_units)

    def resident_groups(self, topology: Topology, occupancy: Occupancy) -> int:
        """How many groups the busiest CU runs at once."""
        return min(self.groups_on_busiest_cu(topology), occupancy.blocks)


@dataclass
class Budget:
    """What one simulation may emit, so that an endless or enormous program is refused."""

    remedy: str
    commands: int = 0
    elements: int = 0

    def spend(self, elements: int = 0) -> None:
        """Counts one command, or the start of one group."""
        self.commands += 1
        self.elements += elements
        if self.commands > MAX_COMMANDS:
            raise InputError(f"the model emits more than {MAX_COMMANDS:,} commands.", self.remedy)
        if self.elements > MAX_ELEMENTS:
            raise InputError(f"the model makes more than {MAX_ELEMENTS:,} elements.", self.remedy)


class Circumstances(NamedTuple):
    """What a launch runs under.

    `cached` names the buffers that the Infinity Cache holds when it begins. With `is_complete`,
    every group and every iteration runs, and not just a sample.
    """

    topology: Topology
    cached: Collection[str]
    is_warm: bool
    is_complete: bool
    budget: Budget


class Workload(NamedTuple):
    """The groups to time, how many of them a CU runs at once, and the buffers that they use."""

    groups: Sequence[Group]
    resident: int
    buffers: set[str]


class SimulatedLaunch(Geometry, ABC):
    """Each front end has a subclass. With `is_compiled`, its steps are real instructions."""

    is_compiled: ClassVar[bool] = False

    @property
    @abstractmethod
    def buffers(self) -> dict[str, int]:
        """The size of each buffer in global memory, in bytes."""

    @abstractmethod
    def workload(self, circumstances: Circumstances) -> Workload:
        """Its work groups, as steps that the engine can time."""


def require_lds(count: int, topology: Topology) -> None:
    if count > topology.lds.bytes:
        raise InputError(
            f"a block needs {count:,} bytes of LDS; a CU has {units.size(topology.lds.bytes)}.",
            "Use smaller tiles.",
        )


def require_launchable(launch: Geometry, topology: Topology) -> None:
    most = topology.compute_unit.max_group_threads
    if launch.threads > most:
        raise InputError(
            f"{launch.kernel} has {launch.threads:,} threads a block; the limit is {most:,}.",
            "Use a smaller block.",
        )
    if any(size * count >= 2**32 for size, count in zip(launch.block, launch.grid, strict=True)):
        raise InputError(
            f"{launch.kernel} has 2**32 threads or more along one axis of its grid.",
            "Use a smaller size, or give each thread more to do.",
        )
    require_lds(launch.shared_bytes, topology)


def occupancy_on(topology: Topology, launch: Geometry, registers: int, lds_bytes: int) -> Occupancy:
    """How many work groups one CU holds at once."""
    unit = topology.compute_unit
    capacity = Capacity(
        topology.lds.bytes, unit.simds, unit.waves_per_simd, unit.registers_per_lane
    )
    waves, slots = launch.waves(topology), capacity.wave_slots(registers)
    if slots < waves:
        raise InputError(
            f"{launch.kernel} has {waves} waves a block, but a CU has room for {slots}.",
            "Use a smaller block, or fewer registers.",
        )
    return occupancy_of(capacity, waves, registers, lds_bytes)
