"""Why a kernel is slow: what `collect explain` prints, and a run stores beside each variant."""

from typing import Literal

from pydantic import computed_field

from collector.model import units
from collector.model.manifest import Resources
from collector.model.record import Record

CauseCode = Literal[
    "uncoalesced",
    "bank_conflicts",
    "narrow_loads",
    "divergence",
    "atomic_contention",
    "low_occupancy",
    "register_spills",
    "grid_too_small",
    "serial_loads",
    "repeated_loads",
    "small_tile",
    "no_mfma",
    "no_prefetch",
    "bytes_mismatch",
]
# A smaller gain is within the simulator's error, and is never shown.
LEAST_GAIN = 1.1
_LAUNCH_SHARE = 0.3
ROOFS = {
    "HBM": "moving fewer bytes",
    "Infinity Cache": "moving fewer bytes",
    "vector units": "fewer instructions",
    "matrix cores": "fewer multiplications or a narrower type",
}


class MachineCode(Resources):
    """One kernel as it is compiled for gfx942. The counts are of instructions in its text."""

    load_bytes: tuple[int, ...] = ()
    vector_instructions: int = 0
    packed_instructions: int = 0
    matrix_instructions: int = 0
    scratch_instructions: int = 0


class Cause(Record):
    """One reason why a kernel is slow. `max_gain` is the simulated speedup after `remedy`."""

    code: CauseCode
    kernel: str
    file: str
    line: int
    message: str
    figure: float
    unit: str
    remedy: str
    max_gain: float
    basis: Literal["traced", "compiled"] = "traced"

    @property
    def is_worthwhile(self) -> bool:
        return self.max_gain >= LEAST_GAIN

    @property
    def gain(self) -> str:
        return f"about {self.max_gain:,.{int(self.max_gain < 10)}f}×"


class ExplainedLaunch(Record):
    """`compiled` is None only in an older run, whose `occupancy` then ignores registers."""

    kernel: str
    groups: int
    groups_traced: int
    occupancy: float
    compiled: MachineCode | None = None

    @property
    def facts(self) -> str:
        parts = [f"{self.groups_traced:,} of {units.counted(self.groups, 'block')} traced"]
        parts.append(f"{units.percent(self.occupancy)} of the device's wave slots filled")
        if code := self.compiled:
            parts += [
                f"{(code.vgprs or 0) + (code.accum_vgprs or 0)} registers",
                f"{code.vgpr_spills} spilt",
            ]
            parts.append(f"{units.size(code.lds_bytes)} of static LDS")
            parts += [f"loads of {' and '.join(map(str, code.load_bytes))} bytes"] * bool(
                code.load_bytes
            )
            parts.append(f"{code.matrix_instructions or 'no'} MFMA instructions")
        return ", ".join(parts) + "."


class Explanation(Record):
    """`limit` names the part of the simulated device that takes most of the time.

    `roof` names a part whose rate bounds the job itself, if the kernel keeps it nearly always busy.
    """

    name: str
    data_source: Literal["simulated"] = "simulated"
    time_ns: float | None = None
    limit: str | None = None
    limit_share: float | None = None
    roof: str | None = None
    findings: tuple[Cause, ...] = ()
    launches: tuple[ExplainedLaunch, ...] = ()
    not_traced: str | None = None

    @property
    def verdict(self) -> str:
        if self.limit is None or self.limit_share is None:
            return f"It was not traced: {self.not_traced}"
        return f"{self.limit_share:.0%} of its simulated time goes to {self.limit}."

    @property
    def worst(self) -> Cause | None:
        return next((cause for cause in self.findings if cause.is_worthwhile), None)

    @property
    def other_findings(self) -> list[Cause]:
        return [cause for cause in self.findings if cause is not self.worst]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next_step(self) -> str | None:
        """The one change that gains most, or why there is none."""
        if self.limit is None or self.limit_share is None:
            return None
        if cause := self.worst:
            where = f"{cause.file}:{cause.line}"
            return f"Next step, for {cause.gain}, at {where}: {cause.remedy} {cause.message}"
        if self.roof and self.roof in ROOFS:
            way = ROOFS[self.roof]
            return f"It is at its roof, the rate of the {self.roof}: only {way} would gain much."
        if self.limit == "launch" and self.limit_share >= _LAUNCH_SHARE:
            return "It is too short to tune: give a launch more work, or fuse it with another."
        return f"None of the changes that the simulator tries would gain {LEAST_GAIN - 1:.0%}."


def explanation_path(variant: str) -> str:
    """Where a run stores this variant's explanation."""
    return f"raw/{variant}/explanation.simulated.json"
