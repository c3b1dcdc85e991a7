import contextlib
import dataclasses
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import click

from collector.benchmarks import loading
from collector.builds.compiling import build_cache
from collector.builds.drafting import GUESS
from collector.checks import entries
from collector.checks.benchmarks import check_benchmarks
from collector.checks.judge import Checked
from collector.checks.programs import SOURCE_SUFFIXES, WholeProgram, check_program
from collector.cli import check_reports, parameters, terminal, verdicts
from collector.executor.variant_runs import Executor
from collector.model import protocol
from collector.model.errors import InputError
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
@check_reports.options
@parameters.json_option
def command(
    names: tuple[str, ...],
    include_folders: tuple[Path, ...],
    defines: tuple[str, ...],
    wavefront: str,
    params: tuple[str, ...],
    timeout: float,
    strict: bool,
    reports: check_reports.CheckReports,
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
    folder = project.root if project and not files else Path.cwd()
    sorted_out = reports.write(results, not_launched, names, folder, width)
    rows = list(zip(results, sorted_out.rows, strict=False))
    if as_json:
        variants = [entries.as_json(result) | {"known": row.is_known} for result, row in rows]
        mended = [fault.model_dump() for fault in sorted_out.mended]
        terminal.echo_json({"wavefront": width, "variants": variants, "not_launched": not_launched})
        terminal.echo_json({"mended": mended})
    else:
        for result, row in rows:
            verdicts.show_entry(result, result.title + " (known)" * row.is_known)
        verdicts.show_compilations(results)
        verdicts.show_closing(results, not_launched)
        reports.show_known(sorted_out)
    if check_reports.has_failed(sorted_out, strict):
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
