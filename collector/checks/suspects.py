"""Changes to one line that would undo a known difference between NVIDIA's GPUs and an MI300X.

They are guesses, made from the text. causes.py believes one only once the changed code runs right.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from collector.executor.diagnostics import Place

_COMMENT = re.compile(rb'"(?:\\.|[^"\\\n])*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_CROSS_LANE = re.compile(rb"__shfl|__ballot|__any|__all|__activemask|__match_")
_OF_WAVES = re.compile(rb"(?i)warp|wave|lane")
_VOTE = re.compile(rb"__ballot|__activemask|__match_any|__lanemask")
_NUMBER = rb"(?<![\w.])(%s)(?=[uUlL]*(?![\w.]))"


@dataclass(frozen=True)
class Kind:
    """A kind of cause. `reason` and `fix` are clauses, as in a Diagnostic."""

    code: str
    reason: str
    fix: str


@dataclass(frozen=True)
class Rule:
    kind: Kind
    rewrite: Callable[[bytes], bytes]


@dataclass(frozen=True)
class Edit:
    place: Place
    rule: Rule


def _substituting(*pairs: tuple[bytes, bytes], only_in: bytes = b"") -> Callable[[bytes], bytes]:
    def rewrite(line: bytes) -> bytes:
        for pattern, replacement in pairs if re.search(only_in, line) else ():
            line = re.sub(pattern, replacement, line)
        return line

    return rewrite


def _with_one_more_step(line: bytes) -> bytes:
    """Repeats a statement that shuffles by 16, by 32."""
    step = re.search(rb"[^;{}]*__shfl_(?:down|xor)[^;{}]*\b16\b[^;{}]*;", line)
    if step is None or step[0].count(b"(") != step[0].count(b")"):
        return line
    return line[: step.start()] + re.sub(rb"\b16\b", b"32", step[0], count=1) + line[step.start() :]


_CONDITION = rb"^\s*#\s*(el)?if"
DEVICE_MACRO = Rule(
    Kind(
        "device_macro",
        "only the device pass defines this macro, so the host code gets another value than the "
        "kernels do",
        "let the host take the width from the device's properties",
    ),
    _substituting((rb"__(GFX9|gfx942|CDNA3|HIP_DEVICE_COMPILE)__", b"__HIP__"), only_in=_CONDITION),
)
CUDA_ARCH = Rule(
    Kind(
        "cuda_arch",
        "hipcc does not define __CUDA_ARCH__, so the kernel takes the other branch",
        "test __HIP_DEVICE_COMPILE__ as well",
    ),
    _substituting(
        (rb"(def(?:ined)?[\s(]+)__CUDA_ARCH__", rb"\1__HIP_DEVICE_COMPILE__"),
        (rb"__CUDA_ARCH__", b"(800 * __HIP_DEVICE_COMPILE__)"),
        only_in=_CONDITION,
    ),
)
BIT_COUNT = Rule(
    Kind(
        "unsigned_intrinsic",
        "HIP's __ffs and __popc return unsigned, where CUDA's return int",
        "cast the result to int",
    ),
    _substituting((rb"\b(__(?:ffs|popc)(?:ll)?\s*\()", rb"(int)\1")),
)
NARROW_VOTE = Rule(
    Kind(
        "wavefront",
        "it keeps only 32 of a wave's 64 bits",
        "hold lane masks in unsigned long long, and use __popcll and __ffsll",
    ),
    _substituting(
        (
            rb"\b(?:unsigned(?: int)?|u?int32_t|u?int)(\s+\w+\s*=\s*(?:%s|[(\s]*1[uU]?\s*<<))"
            % _VOTE.pattern,
            rb"unsigned long long\1",
        ),
        (rb"\b__(popc|ffs)(\s*\()", rb"__\1ll\2"),
        (rb"(?<![\w.])1[uU]?(\s*<<\s*\(?\s*(?i:\w*lane|threadIdx))", rb"1ull\1"),
    ),
)
HALF_A_WARP = Rule(
    Kind("wavefront", "its 16 is half of a 32-lane warp", "use warpSize / 2"),
    _substituting((_NUMBER % b"16", b"32")),
)
MISSING_STEP = Rule(
    Kind(
        "wavefront",
        "the shuffles start at 16, so they span only 32 of a wave's 64 lanes",
        "loop from warpSize / 2",
    ),
    _with_one_more_step,
)
WHOLE_WARP = Rule(
    Kind(
        "wavefront",
        "its number stands for a warp of 32 lanes",
        "derive it from warpSize, which the host has in the device's properties",
    ),
    _substituting(
        (_NUMBER % b"32", b"64"),
        (_NUMBER % b"31|0x1[fF]", b"63"),
        (rb"(>>|<<)(\s*)5\b", rb"\1\g<2>6"),
    ),
)
FOLLOWS_THE_WAVE = Rule(
    Kind(
        "wavefront",
        "it follows warpSize, while the code around it counts 32",
        "use one width throughout: warpSize, or 32",
    ),
    _substituting((rb"(?<![\w.>])warpSize\b", b"32")),
)


class Suspects:
    """`texts` are the user's files. `elsewhere` are lines that only other kernels run."""

    def __init__(self, texts: Mapping[str, bytes], elsewhere: Collection[Place]) -> None:
        self._texts, self._elsewhere = texts, elsewhere
        self._code = {name: _without_comments(text).split(b"\n") for name, text in texts.items()}

    def by(self, *rules: Rule) -> list[Edit]:
        return [edit for edit, _ in self._with_surroundings(rules)]

    def of_votes(self) -> list[Edit]:
        has_votes = any(_VOTE.search(text) for text in self._texts.values())
        return self.by(NARROW_VOTE) if has_votes else []

    def of_numbers(self) -> list[Edit]:
        """The likeliest first: those beside a shuffle, and then those that speak of warps."""
        ranked = []
        for edit, near in self._with_surroundings((MISSING_STEP, HALF_A_WARP, WHOLE_WARP)):
            line = self.line_at(edit.place)
            is_arithmetic = bool(re.search(rb"[*/%&]\s*(3[12]|0x1[fF])|32\s*\*|>>\s*5", line))
            scores = (_CROSS_LANE.search(near), _OF_WAVES.search(line), is_arithmetic)
            if any(scores):
                ranked.append((sum(map(bool, scores)) + bool(scores[0]), edit))
        return [edit for _, edit in sorted(ranked, key=lambda pair: -pair[0])]

    def lines_with(self, pattern: bytes) -> list[Place]:
        places = (
            Place(name, n + 1) for name, lines in self._code.items() for n in range(len(lines))
        )
        return [
            p for p in places if p not in self._elsewhere and re.search(pattern, self.line_at(p))
        ]

    def line_at(self, place: Place) -> bytes:
        lines = self._code.get(place.file, ())
        return lines[place.line - 1] if place.line <= len(lines) else b""

    def applied(self, edits: Sequence[Edit]) -> dict[str, bytes]:
        files = {edit.place.file: [*self._code[edit.place.file]] for edit in edits}
        for edit in edits:
            lines, index = files[edit.place.file], edit.place.line - 1
            lines[index] = edit.rule.rewrite(lines[index])
        return {name: b"\n".join(lines) for name, lines in files.items()}

    def _with_surroundings(self, rules: Sequence[Rule]) -> Iterator[tuple[Edit, bytes]]:
        for name, lines in self._code.items():
            for index, line in enumerate(lines):
                place = Place(name, index + 1)
                for rule in rules if place not in self._elsewhere else ():
                    if rule.rewrite(line) != line:
                        yield Edit(place, rule), b"\n".join(lines[index : index + 4])


def _without_comments(text: bytes) -> bytes:
    return _COMMENT.sub(lambda m: b" " + b"\n" * m[0].count(b"\n") if m[1] else m[0], text)
