import contextlib
import dataclasses
import os
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import click

from collector.benchmarks import loading
from collector.builds.compiling import build_cache
from collector.builds.drafting import GUESS
from collector.checks.benchmarks import check_benchmarks
from collector.checks.gpu_compiling import Compilation
from collector.checks.judge import Checked
from collector.checks.programs import SOURCE_SUFFIXES, WholeProgram, check_program
from collector.cli import parameters, terminal
from collector.executor.variant_runs import Executor
from collector.model import protocol, units
from collector.model.errors import InputError
from collector.model.redacting import without_secrets
from collector.store.project import optional_project


class _WithProgramArguments(click.Command):
    """Keeps the words after `--` apart, for the program. Click would add them to the names."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        divider = args.index("--") if "--" in args else len(args)
        ctx.meta["program_arguments"] = args[divider + 1 :]
        return super().parse_args(ctx, args[:divider])


@click.command("check", cls=_WithProgramArguments)
@click.argument("names", nargs=-1, metavar="[NAME]... | FILE... [-- ARGS]")
@parameters.include_option
@click.option("-D", "defines", multiple=True, metavar="NAME[=V]", help="A macro for a FILE.")
@click.option(
    "--wavefront",
    type=click.Choice(["32", "64"]),
    default="64",
    show_default=True,
    help="Lanes in a wave: 64 on the MI300X, 32 on NVIDIA GPUs.",
)
@parameters.param_option
@click.option(
    "--timeout",
    type=parameters.SECONDS,
    default=protocol.CPU_TIMEOUT_S,
    show_default=True,
    metavar="S",
    help="Seconds allowed to each run of a kernel, or of a program.",
)
@click.option(
    "--strict/--no-strict",
    default=True,
    help="Exit 1 for code that cannot be judged (the default), or only for a failure.",
)
@parameters.json_option
def command(
    names: tuple[str, ...],
    include_folders: tuple[Path, ...],
    defines: tuple[str, ...],
    wavefront: str,
    params: tuple[str, ...],
    timeout: float,
    strict: bool,
    as_json: bool,
) -> None:
    """Run CUDA or HIP on the CPU, and name what would go wrong with 64 lanes.

    With a FILE, it runs the program's own main with ARGS, at 32 lanes and at 64, and compares every
    launch. With a NAME, it runs that benchmark at its `check` sizes, against its reference. It
    needs clang, which `collect setup` installs, and no GPU or ROCm.
    """
    project, width = optional_project(), int(wavefront)
    arguments = click.get_current_context().meta["program_arguments"]
    known = loading.available(project)
    files = [Path(n) for n in names if n not in known and Path(n).suffix in SOURCE_SUFFIXES]
    not_launched: tuple[str, ...] = ()
    with contextlib.ExitStack() as stack:
        progress = stack.enter_context(terminal.showing_progress())
        executor = Executor(stack.enter_context(build_cache(project)), timeout, finds_causes=True)
        if files:
            _require_a_program(files, names, params)
            progress.step(f"checking {', '.join(names)} on the CPU")
            program = WholeProgram(files, include_folders, defines, arguments, stdin=_piped_input())
            found = check_program(program, executor, width)
            results, not_launched = found.kernels, found.not_launched
            for warning in found.warnings:
                progress.warn(warning.text)
        else:
            if include_folders or defines:
                raise InputError(
                    "-I and -D go with a FILE.", "A benchmark has `flags` and `defines`."
                )
            definitions = loading.select(project, [*names, *arguments])
            sizes = parameters.planned(definitions, params, lambda each: each.benchmark.check)
            progress.step(f"checking {', '.join(each.name for each in definitions)} on the CPU")
            results = check_benchmarks(executor, sizes, width)
            if not (names or arguments):
                results = [_skipped_if_a_command(each) for each in results]
            failed = {result.benchmark for result in results if result.is_unexpected_failure}
            for each in definitions:
                if each.name in failed and GUESS.encode() in each.file.read_bytes():
                    progress.warn(f"{each.name} still has lines marked GUESS: check those first.")
    if as_json:
        variants = [_as_json(result) for result in results]
        terminal.echo_json({"wavefront": width, "variants": variants, "not_launched": not_launched})
    else:
        for result in results:
            _show(result, result.name if files else f"{result.benchmark}/{result.name}")
        _show_compilations(results)
        _show_closing(results, not_launched)
    unjudged = any(result.judgement.status == "cannot_judge" for result in results)
    if any(result.is_unexpected_failure for result in results) or (strict and unjudged):
        click.get_current_context().exit(1)


def _piped_input() -> IO[bytes] | None:
    """Our standard input, if it is a file or a pipe."""
    try:
        return None if sys.stdin is None or os.isatty(sys.stdin.fileno()) else sys.stdin.buffer
    except OSError:
        return None


def _skipped_if_a_command(result: Checked) -> Checked:
    if result.judgement.code != "own_command":
        return result
    judgement = dataclasses.replace(result.judgement, status="skipped")
    return dataclasses.replace(result, judgement=judgement)


def _require_a_program(files: Sequence[Path], names: Sequence[str], params: Sequence[str]) -> None:
    if len(files) < len(names) or params:
        raise InputError(
            "A FILE cannot be checked together with a benchmark's name or --param.",
            "The program's own arguments go after `--`, as in: collect check main.cu -- 1024",
        )
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} does not exist.", "Give the file that holds main.")
    if not any(re.search(rb"\bmain\s*\(", file.read_bytes()) for file in files):
        raise InputError(
            f"{files[0]} has no main, so there is no program to run.",
            f"Add the file that has it, or make a benchmark: collect new NAME --source {files[0]}",
        )


def _as_json(result: Checked) -> dict[str, object]:
    judgement, compilation = result.judgement, result.compilation
    symptom, cause = judgement.diagnostic.symptom, judgement.diagnostic.cause
    return {
        "kernel": result.benchmark,
        "name": result.name,
        "expect": result.expect,
        "status": judgement.status,
        "code": judgement.code,
        "message": _message(result),
        "file": symptom.file if symptom else None,
        "line": symptom.line if symptom else None,
        "cause": dataclasses.asdict(cause) if cause else None,
        "fix": judgement.diagnostic.fix,
        "launch": result.launch,
        "gfx942": compilation
        and {
            "outcome": compilation.outcome,
            "detail": without_secrets(compilation.detail),
            "hip": compilation.hip_release,
        },
        "tensors": [tensor.model_dump() for tensor in judgement.tensors],
    }


def _message(result: Checked) -> str:
    """A failure may quote a line of the source, or of the program's output."""
    found = result.judgement.diagnostic
    if result.judgement.status == "fail" and not (found.cause or found.reason or found.output):
        found = found.noting("The line that causes it is not known.")
    message = found.text
    return message if result.judgement.status == "pass" else without_secrets(message)


def _show(result: Checked, name: str) -> None:
    judgement = result.judgement
    word, colour = {
        "pass": ("pass", "green"),
        "fail": ("FAIL", "red") if result.is_unexpected_failure else ("wrong, as expected", "cyan"),
        "cannot_judge": ("cannot judge", "yellow"),
        "skipped": ("skipped", None),
    }[judgement.status]
    terminal.echo(f"{name}: {word}: {_message(result)}", colour=colour)
    if judgement.status != "pass":
        place = judgement.diagnostic.cause or judgement.diagnostic.symptom
        if place and result.source_line:
            shown = units.shortened(without_secrets(result.source_line.strip().expandtabs()), 160)
            terminal.echo(f"  {place} | {shown}")
        return
    if result.expect == "wrong":
        terminal.echo('  It is marked expect = "wrong", but no fault shows here.', colour="yellow")
    for tensor in judgement.tensors:
        if tensor.would_also_pass:
            wrong_outputs = " or ".join(tensor.would_also_pass)
            terminal.echo(
                f"  weak_tolerance: {wrong_outputs} would be accepted as `{tensor.name}` too.",
                colour="yellow",
            )


def _show_compilations(results: Sequence[Checked]) -> None:
    names: dict[Compilation, list[str]] = defaultdict(list)
    for result in results:
        if (compilation := result.compilation) and compilation.outcome != "failed":
            names[compilation].append(f"{result.benchmark}/{result.name}")
    for compilation, listed in names.items():
        subject = f"{', '.join(listed)}: " if len(names) > 1 else ""
        terminal.echo(subject + compilation.sentence)


def _show_closing(results: Sequence[Checked], not_launched: Sequence[str]) -> None:
    if not_launched:
        terminal.echo(
            f"Not launched with these arguments, so not checked: {', '.join(not_launched)}."
        )
    failures = [(r.launch, r.name) for r in results if r.launch and r.judgement.status == "fail"]
    if len(failures) > 1:
        terminal.echo("The first fault is in launch {:,}, of {}.".format(*min(failures)))
