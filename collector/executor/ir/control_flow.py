"""Finds where the lanes of a wave must wait for one another, as they do on the hardware.

Blocks stand in the order of the source, so the lanes that are earliest in the text go first. That
is how a wave rejoins, as long as no lane goes round a loop before the others have finished a turn.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

LABEL = re.compile(r'([-\w$.]+|"[^"]*"):')
_CROSS_LANE = re.compile(
    r"^  fence |@(?:llvm\.amdgcn\.(?:ds\.b?permute|ds\.swizzle|[if]cmp|ballot|read\w*lane|mfma"
    r"|\w+\.dpp|wave\.barrier)|__ockl_(?:wf|activelane)|__ke_end_lanes)"
)
_ATOMIC = re.compile(r"  (%\S+) = (cmpxchg|atomicrmw (?:volatile )?xchg|atomicrmw|load atomic) ")


@dataclass(frozen=True)
class Loop:
    """Indices of lines: the label that it starts at, and each branch back to that."""

    start: int
    latches: tuple[int, ...]

    def lines_of(self, body: Sequence[str]) -> Sequence[str]:
        return body[self.start : self.latches[-1]]


def loops_of(body: Sequence[str]) -> list[Loop]:
    labels: dict[str, int] = {}
    latches: dict[int, list[int]] = {}
    for index, line in enumerate(body):
        if label := LABEL.match(line):
            labels[label[1]] = index
        elif line.startswith("  br "):
            for target in re.findall(r'label %([-\w$.]+|"[^"]*")', line):
                if target in labels:
                    latches.setdefault(labels[target], []).append(index)
    return [Loop(start, tuple(found)) for start, found in latches.items()]


def has_cross_lane_operation(lines: Sequence[str]) -> bool:
    return any(map(_CROSS_LANE.search, lines))


def needs_lock_step(
    body: Sequence[str], has_shared_memory: bool, is_users: Callable[[str], bool]
) -> bool:
    """Whether its result may rely on lanes running in step, which costs a switch at each block."""
    if has_shared_memory and any(" volatile " in line and is_users(line) for line in body):
        return True
    loops = loops_of(body)
    # HIP builds some atomics from a loop of its own, which waits for nothing.
    library = {i for each in loops if not is_users(body[each.latches[-1]]) for i in _span(each)}
    for loop in loops:
        lines = [body[index] for index in _span(loop) if index not in library]
        if any(" load volatile " in line and is_users(line) for line in lines) or _polls(lines):
            return True
    return False


def _span(loop: Loop) -> range:
    return range(loop.start, loop.latches[-1])


def _polls(lines: Sequence[str]) -> bool:
    compared = {
        name for line in lines if " = icmp " in line for name in re.findall(r"%[\w.]+", line)
    }
    atomics = filter(None, map(_ATOMIC.match, lines))
    return any(found[2] != "atomicrmw" or found[1] in compared for found in atomics)
