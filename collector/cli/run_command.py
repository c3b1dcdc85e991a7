from typing import Any

import click

from collector.cli import measuring, parameters, terminal
from collector.collecting.batch import choose_backend
from collector.store import benchmarks
from collector.store.project import find_project


@click.command("run")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@measuring.backend_option
@parameters.param_option
@measuring.gpu_option
@click.option(
    "--cache",
    type=click.Choice(["cold", "warm"]),
    default="cold",
    show_default=True,
    help="cold flushes the caches before each launch of a kernel source.",
)
@click.option("--counters", is_flag=True, help="Collect hardware counters once the times are safe.")
@measuring.hipify_option
@parameters.series_option
@parameters.note_option
@measuring.protocol_options
@click.option(
    "--resume", is_flag=True, help="Skip what is already stored for this source and toolchain."
)
@click.option("--dry-run", is_flag=True, help="Print the commands, and run none.")
def command(names: tuple[str, ...], **options: Any) -> None:
    """Build, verify and time benchmarks, then store and commit each run.

    With no NAME it takes the project's kernels/, or the bundled benchmarks if there are none.
    """
    project = find_project()
    sizes = parameters.planned(benchmarks.select(project, names), options["params"])
    plans = [plan for each in sizes for plan in each]
    with terminal.showing_progress() as progress:
        backend = choose_backend(
            options["backend"], project, measuring.run_options(options), progress
        )
        if options["dry_run"]:
            progress.pause()
            for plan in plans:
                terminal.echo("\n".join([f"# {plan.definition.name}", *backend.describe(plan)]))
            return
        status = measuring.measure_all(backend, plans, project, progress, options)
    click.get_current_context().exit(status)
