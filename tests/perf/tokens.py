"""A small lexer, to find the places in a kernel that can be mutated."""

import itertools
import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
    (?P<comment>//(?:\\\r?\n|[^\n])*|/\*.*?\*/)
    |(?P<directive>\#(?:\\\r?\n|/\*.*?\*/|"[^"\n]*"|[^\n])*)
    |(?P<text>(?:u8|[uUL])?R"(?P<delimiter>\w*)\(.*?\)(?P=delimiter)"
        |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')
    |(?P<name>[A-Za-z_]\w*)
    |(?P<number>\.?\d(?:[eEpP][-+]|'\w|[\w.])*)
    |(?P<mark><<\s*<(?!<)|::|->|[-+*/%&|^=!<>]=|<<|\S)
    """,
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    """`kind` is directive, text, name, number or mark."""

    kind: str
    text: str
    start: int
    end: int


def tokens_of(source):
    return [
        Token(found.lastgroup or "mark", found[0], found.start(), found.end())
        for found in _TOKEN.finditer(source)
        if found.lastgroup != "comment"
    ]


def closing(tokens, index):
    """Where the bracket at `index` closes; at the last token, if it never does."""
    opener, closer, depth = tokens[index].text, _CLOSERS[tokens[index].text], 0
    for place in range(index, len(tokens)):
        depth += (tokens[place].text == opener) - (tokens[place].text == closer)
        if depth == 0:
            return place
    return len(tokens) - 1


def outermost(tokens, start=0, angles=False):
    """The places that are inside no bracket. An opening bracket stands for its whole group."""
    place, depth = start, 0
    while place < len(tokens):
        text = tokens[place].text
        if depth == 0:
            yield place
        if text in _CLOSERS:
            place = closing(tokens, place)
        elif angles and text == "<" and place and tokens[place - 1].text != "operator":
            depth += 1
        elif depth and text == ">":
            depth -= 1
        place += 1


def split_at_commas(tokens):
    commas = [place for place in outermost(tokens, angles=True) if tokens[place].text == ","]
    bounds = itertools.pairwise([-1, *commas, len(tokens)])
    return [tokens[start + 1 : end] for start, end in bounds if end > start + 1]


def line_of(source, offset):
    return source.count("\n", 0, offset) + 1
