"""What the commands that measure have in common: their options, and the loop over plans."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import click

from collector.cli import parameters, terminal
from collector.cli.results import show_run
from collector.collecting.backend import Stored
from collector.collecting.batch import BatchJob, Failed, choose_backend, run_batch
from collector.collecting.committing import commit
from collector.collecting.options import Progress, RunOptions
from collector.collecting.pools import Placement, run_jobs
from collector.model import protocol
from collector.model.errors import CheckError, CollectorError, InputError, ToolError
from collector.model.plan import Plan
from collector.store.project import Project
from collector.toolchain import git

backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", "rocm", "simulated"]),
    default="auto",
    show_default=True,
    help="auto measures where there is an AMD GPU, and otherwise simulates.",
)
timeout_option = click.option(
    "--timeout",
    type=parameters.SECONDS,
    default=protocol.DEFAULT_TIMEOUT_S,
    show_default=True,
    metavar="S",
    help="Seconds allowed to each process.",
)
placement_options: Callable[[Any], Any] = parameters.stacked(
    click.option(
        "--gpu",
        "gpus",
        metavar="N[,N...]",
        help="The GPU, counted as rocminfo lists them. Several share the work, one job each.",
    ),
    click.option("--slurm", is_flag=True, help="Send the work out as a Slurm job array."),
    click.option(
        "--slurm-option",
        "slurm_options",
        multiple=True,
        metavar="K=V",
        help="An option for sbatch, such as partition=gpu or time=30.",
    ),
)
cache_option = click.option(
    "--cache",
    type=click.Choice(["cold", "warm"]),
    default="cold",
    show_default=True,
    help="cold flushes the caches before each launch of a kernel source.",
)
resume_option = click.option(
    "--resume", is_flag=True, help="Skip what is already stored for this source and toolchain."
)
hipify_option = click.option(
    "--hipify",
    type=click.Choice(["perl", "clang"]),
    default="perl",
    show_default=True,
    help="Which hipify; clang needs CUDA's headers.",
)
protocol_options: Callable[[Any], Any] = parameters.stacked(
    click.option(
        "--repeats",
        type=click.IntRange(1, 1000),
        metavar="N",
        help=f"Processes for each variant.  [default: {protocol.DEFAULT_REPEATS}, then up to "
        f"{protocol.DEFAULT_MAX_REPEATS} while the interval is wide]",
    ),
    click.option(
        "--max-repeats",
        type=click.IntRange(1, 1000),
        metavar="N",
        help=f"Add processes, up to N, until the interval is within {protocol.TIGHT_INTERVAL:.0%}.",
    ),
    timeout_option,
    parameters.no_commit_option,
    click.option("--push", is_flag=True, help="Push after each commit."),
)


def run_options(options: Mapping[str, Any], **fixed: Any) -> RunOptions:
    repeats, most = options["repeats"], options["max_repeats"]
    if repeats and most and most < repeats:
        raise InputError("--max-repeats is less than --repeats.", "Raise it, or leave it out.")
    if options["push"] and options["no_commit"]:
        raise InputError("--push has nothing to push with --no-commit.", "Leave one out.")
    chosen = {key: options[key] for key in RunOptions.__dataclass_fields__ if key in options}
    counts = {
        "repeats": repeats or min(protocol.DEFAULT_REPEATS, most or protocol.DEFAULT_REPEATS),
        "max_repeats": most or repeats or protocol.DEFAULT_MAX_REPEATS,
    }
    return RunOptions(**{**chosen, **counts, **fixed})


def placement(options: Mapping[str, Any]) -> tuple[Placement, str]:
    """Where jobs run, and the back end: naming several GPUs rules out the simulator."""
    words = [word.strip() for word in (options["gpus"] or "").split(",") if options["gpus"]]
    if not all(word.isdecimal() for word in words) or len(set(words)) < len(words):
        raise InputError(
            f"--gpu '{options['gpus']}' is not a list of GPUs.", "Write --gpu 0 or --gpu 0,1,2."
        )
    is_slurm = options["slurm"] or bool(options["slurm_options"])
    if is_slurm and words:
        raise InputError("Slurm chooses the GPUs, so --gpu does not go with it.", "Leave one out.")
    for_sbatch = {}
    for text in options["slurm_options"]:
        key, _, value = text.removeprefix("--").partition("=")
        if not (re.fullmatch(r"[a-z][a-z-]*", key) and value and value.isprintable()):
            raise InputError(
                f"--slurm-option '{text}' is not KEY=VALUE.", "Write it as partition=gpu."
            )
        for_sbatch[key] = value
    backend = options.get("backend", "rocm")
    if len(words) > 1 and backend == "simulated":
        raise InputError("The simulator has no GPUs to share work between.", "Leave out --gpu.")
    where = Placement(tuple(map(int, words)), for_sbatch if is_slurm else None)
    return where, "rocm" if len(words) > 1 else backend


def measure_all(
    plans: Sequence[Plan], project: Project, chosen: RunOptions, options: Mapping[str, Any]
) -> int:
    """Returns the exit code: the gravest of all that happened. Only this process commits."""
    status, failed, push_error = 0, [], None
    with (
        terminal.showing_progress() as progress,
        contextlib.closing(_outcomes(plans, project, chosen, options, progress)) as outcomes,
    ):
        for outcome in outcomes:
            errors = [outcome.error] if isinstance(outcome, Failed) else []
            if isinstance(outcome, Stored):
                is_due = outcome.run.manifest.is_live and not options["no_commit"]
                errors += _errors_of(commit, project, outcome.run, progress) if is_due else []
                progress.pause()
                result = show_run(project, outcome.run, outcome.is_new)
                if any(v.record.failures and v.record.expect != "wrong" for v in result.variants):
                    status = max(status, CheckError.exit_code)
                if is_due and options["push"]:
                    # Only the last push counts: it takes the earlier commits with it.
                    push_error = next(iter(_errors_of(git.push, project.root)), None)
            else:
                failed.append(outcome.plan.definition.name)
            for error in errors:
                progress.pause()
                terminal.echo(f"Error: {error}\n", err=True)
                status = max(status, error.exit_code)
    if failed and len(plans) > 1:
        names = ", ".join(dict.fromkeys(failed))
        terminal.echo(f"Not finished: {names}. --resume does only what is missing.", err=True)
    if push_error:
        raise push_error
    return status


def _errors_of(action: Callable[..., object], *arguments: object) -> list[ToolError]:
    try:
        action(*arguments)
    except ToolError as error:
        return [error]
    return []


def _outcomes(
    plans: Sequence[Plan],
    project: Project,
    chosen: RunOptions,
    options: Mapping[str, Any],
    progress: Progress,
) -> Generator[Stored | Failed]:
    where, backend = placement(options)
    resuming = options["resume"]
    if not where.is_spread:
        chosen = dataclasses.replace(chosen, gpu=where.only_gpu)
        yield from run_batch(
            choose_backend(backend, project, chosen, progress), plans, project, resuming
        )
        return
    jobs = [BatchJob(backend, project, chosen, plan, resuming) for plan in plans]
    for index, result in run_jobs(jobs, where, project, progress):
        if isinstance(result, CollectorError):
            error = type(result)(f"{jobs[index].name}: {result.cause}", result.remedy)
            yield Failed(plans[index], error)
        else:
            yield from result
