"""Option types and options that several commands share."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from collector.benchmarks.plan import Definition, Plan, plans
from collector.cli import terminal
from collector.model.errors import InputError
from collector.model.expressions import evaluate, number
from collector.model.hardware import Precision, named_device
from collector.model.record import Value, Values, did_you_mean
from collector.store.project import settings_here

F = TypeVar("F", bound=Callable[..., Any])


def _warn_of_unknown_device(_ctx: click.Context, _option: object, text: str | None) -> str | None:
    """Warns of a device that is not in the table, since a typo would become a run's label."""
    if text:
        table = settings_here().table
        if (key := named_device(text, table).key) not in table:
            terminal.warn(f"{key} has no roofs: the hardware table holds {', '.join(table)}.")
    return text


class Finite(click.FloatRange):
    """A FloatRange that also refuses nan, which Click's own lets through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        converted = super().convert(value, param, ctx)
        if not math.isfinite(converted):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return converted


SECONDS = Finite(0, 10**7, min_open=True)
PERCENT = Finite(0, 10**6)


def stacked(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def gathered(name: str, build: Callable[..., object]) -> Callable[[Any], Any]:
    """Passes a command one typed value, `name`, in place of the options that `build` takes."""
    taken = inspect.signature(build).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_value(**given: object) -> None:
            value = build(**{key: given.pop(key) for key in taken if key in given})
            command(**given, **{name: value})

        return with_value

    return decorate


include_option = click.option(
    "-I",
    "include_folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder of headers, for a FILE or a repository.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
param_option = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="K=V",
    help="Set a parameter. A list (n=1024,2048) gives each size in turn.",
)
device_option = click.option(
    "--device",
    metavar="NAME",
    callback=_warn_of_unknown_device,
    help="The device, such as mi300x, where the files do not name it.",
)
precision_option = click.option(
    "--precision",
    type=click.Choice(get_args(Precision)),
    default="fp32",
    show_default=True,
    help="Picks the compute roof.",
)
warmup_option = click.option(
    "--warmup",
    type=click.IntRange(0, 10**9),
    default=0,
    metavar="N",
    help="Leave out each process's first N launches.",
)
series_option = click.option(
    "--series", metavar="NAME", help="Keep the run in a series of its own."
)
note_option = click.option("--note", metavar="TEXT", help="Shown with the run.")


def pairs(option: str, texts: Sequence[str]) -> dict[str, str]:
    found = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (equals and value and re.fullmatch(r"[A-Za-z_]\w{0,99}", key, re.ASCII)):
            raise InputError(f"{option} '{text}' is not KEY=VALUE.", f"Write {option} name=value.")
        if key in found:
            raise InputError(f"{option} sets '{key}' twice.", "Give it once.")
        found[key] = value
    return found


def parameter_value(text: str, where: str) -> Value:
    """A number, arithmetic such as 2**20, or else a word."""
    if re.fullmatch(r"0\d+", text):
        raise InputError(
            f"{where}: '{text}' has a leading zero.",
            "Commas separate the values of a list: write 1000000, not 1,000,000.",
        )
    if not re.fullmatch(r"[-+(\d.][\d\s_.eE+\-*/()<^]*", text):
        return text
    value = evaluate(text, {}, where)
    return (
        int(value) if isinstance(value, float) and value.is_integer() and "." not in text else value
    )


def overrides(texts: Sequence[str]) -> dict[str, Values]:
    return {
        key: tuple(parameter_value(part.strip(), f"--param {key}") for part in text.split(","))
        for key, text in pairs("--param", texts).items()
    }


def planned(
    definitions: Sequence[Definition],
    texts: Sequence[str],
    usual: Callable[[Definition], Mapping[str, Values]] = lambda _: {},
) -> list[list[Plan]]:
    """Each benchmark's plans. A parameter must belong to at least one of them."""
    given = overrides(texts)
    known = list(dict.fromkeys(key for d in definitions for key in d.benchmark.params))
    for key in given:
        if key not in known:
            raise InputError(f"--param {key}: no such parameter.", did_you_mean(key, known))
    return [plans(definition, {**usual(definition), **given}) for definition in definitions]


def amount(option: str, text: str | None, params: Mapping[str, Value]) -> int | None:
    if text is None:
        return None
    value = number(text, params, option)
    if not 0 <= value < 2**96:
        raise InputError(f"{option} is {value}.", "Give a count that is not negative.")
    return round(value)


pair_option = click.option(
    "--pair",
    "pair_texts",
    multiple=True,
    metavar="OLD[+OLD]=NEW",
    help="Count these kernels as one that was renamed or fused.",
)


class WithProgramArguments(click.Command):
    """Keeps the words after `--` apart, for the program. Click would add them to the names."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        divider = args.index("--") if "--" in args else len(args)
        ctx.meta["program_arguments"] = args[divider + 1 :]
        return super().parse_args(ctx, args[:divider])
