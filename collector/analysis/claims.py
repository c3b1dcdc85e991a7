"""Published figures against the ones that the evidence gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from collector.model.findings import Finding, finding
from collector.model.manifest import ClaimKey
from collector.model.units import significant

TITLES: dict[ClaimKey, tuple[str, str]] = {
    "speedup": ("speedup", "×"),
    "bandwidth_gbps": ("bandwidth", " GB/s"),
    "gflops": ("compute rate", " GFLOP/s"),
    "baseline_ms": ("baseline time", " ms"),
    "optimized_ms": ("optimized time", " ms"),
}


@dataclass(frozen=True, slots=True)
class ClaimCheck:
    key: ClaimKey
    claimed: str
    recomputed: float | None

    @property
    def title(self) -> str:
        return TITLES[self.key][0]

    @property
    def decimals(self) -> int:
        return len(self.claimed.partition(".")[2])

    @property
    def holds(self) -> bool:
        """Whether the recomputed figure rounds to the published one."""
        if self.recomputed is None:
            return False
        return abs(self.recomputed - float(self.claimed)) <= 0.5000001 * 10.0**-self.decimals

    @property
    def claimed_text(self) -> str:
        return f"{float(self.claimed):,.{self.decimals}f}{TITLES[self.key][1]}"

    @property
    def recomputed_text(self) -> str:
        if self.recomputed is None:
            return "no such figure"
        digits = max(4, len(self.claimed.replace(".", "").lstrip("0")))
        return f"{significant(self.recomputed, digits)}{TITLES[self.key][1]}"


def check_claims(
    claims: Mapping[ClaimKey, str], figures: Mapping[ClaimKey, float | None]
) -> tuple[ClaimCheck, ...]:
    return tuple(ClaimCheck(key, text, figures[key]) for key, text in claims.items())


def claim_findings(checks: tuple[ClaimCheck, ...]) -> Iterator[Finding]:
    for check in checks:
        if not check.holds:
            yield finding(
                "claim_mismatch",
                f"The published {check.title} is {check.claimed_text}; "
                f"the stored evidence and sizes give {check.recomputed_text}.",
            )
