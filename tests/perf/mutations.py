"""Mechanical slips in kernel source. Each mutation replaces one span of text."""

import re
from typing import NamedTuple

from tests.perf.tokens import closing, outermost, split_at_commas, tokens_of

_ENDS_A_TERM = {*"+-,;?:)]}<>&|^", "<=", ">=", "==", "!=", "<<"}
_BARRIER = re.compile(
    r"(__syncthreads|__builtin_amdgcn_s_barrier|\w+\.sync|cg::sync)\([\w ]*\)(?=;)"
)
_OTHER_INDEX = {"threadIdx": "blockIdx", "blockIdx": "threadIdx"}


class Mutation(NamedTuple):
    kind: str
    start: int
    end: int
    text: str


def mutations_of(source):
    for body in _device_bodies(tokens_of(source)):
        yield from _dropped_terms(body)
        for found in _BARRIER.finditer(source, body[0].start, body[-1].end):
            if any(token.start == found.start() for token in body):
                yield Mutation("drop a barrier", found.start(), found.end(), "")
        yield from _dropped_bounds(body)
        yield from _halved_shuffles(body, source)
        yield from _swapped_indexes(body, source)


def _device_bodies(tokens):
    done = -1
    for place, token in enumerate(tokens):
        if place > done and token.text in ("__global__", "__device__"):
            after = next(p for p in outermost(tokens, place) if tokens[p].text in ("{", ";"))
            if tokens[after].text == "{":
                done = closing(tokens, after)
                yield tokens[after : done + 1]


def _is_operand(token):
    return token.text in (")", "]") or (token.kind in ("name", "number") and token.text != "return")


def _dropped_terms(body):
    for place, token in enumerate(body):
        if token.text in ("+", "-") and _is_operand(body[place - 1]):
            end = next(p for p in outermost(body, place + 1) if body[p].text in _ENDS_A_TERM)
            if end > place + 1:
                yield Mutation("drop a term", token.start, body[end - 1].end, "")


def _dropped_bounds(body):
    """Each comparison of an `if` is made to let every thread through."""
    for place, token in enumerate(body):
        if token.text == "if" and body[place + 1].text == "(":
            end = closing(body, place + 1)
            condition = body[place + 2 : end]
            leaves = {"return", "continue", "break"} & {t.text for t in body[end + 1 : end + 3]}
            joints = [p for p in outermost(condition) if condition[p].text in ("&", "|")]
            for first, last in zip([-1, *joints], [*joints, len(condition)], strict=True):
                part = condition[first + 1 : last]
                if {"<", "<=", ">", ">="} & {each.text for each in part}:
                    always = "false" if leaves else "true"
                    yield Mutation("drop a bound", part[0].start, part[-1].end, always)


def _halved_shuffles(body, source):
    for place, token in enumerate(body):
        if "shfl" in token.text and token.kind == "name" and body[place + 1].text == "(":
            arguments = split_at_commas(body[place + 2 : closing(body, place + 1)])
            offset = arguments[min(2 if token.text.endswith("_sync") else 1, len(arguments) - 1)]
            start, end = offset[0].start, offset[-1].end
            yield Mutation("halve a shuffle", start, end, f"({source[start:end]}) / 2")
        if token.text == "for":
            end = closing(body, place + 1)
            first = re.compile(r"= *([^;]+);").search(source, token.start, body[end].end)
            if first and "shfl" in source[body[end].end :].partition(";")[0]:
                yield Mutation("halve a shuffle", *first.span(1), f"({first[1]}) / 2")


def _swapped_indexes(body, source):
    for place, token in enumerate(body):
        if token.text in _OTHER_INDEX:
            yield Mutation("swap an index", token.start, token.end, _OTHER_INDEX[token.text])
        if token.text == "[" and body[(middle := closing(body, place)) + 1].text == "[":
            end = body[closing(body, middle + 1)].end
            first, second = source[token.start : body[middle].end], source[body[middle].end : end]
            yield Mutation("swap an index", token.start, end, second + first)
