from collections.abc import Sequence

import click

from collector.analysis.simulated_accuracy import likely_range, likely_words
from collector.benchmarks import loading
from collector.benchmarks.plan import Plan
from collector.builds.compiling import build_cache
from collector.cli import parameters, run_options, terminal
from collector.model import units
from collector.model.errors import InputError
from collector.model.explanation import Explanation
from collector.model.manifest import SIMULATED
from collector.runs.backends.simulated.simulating import project_topology
from collector.simulator.explaining.explainer import Explainer
from collector.store.project import optional_project


@click.command("explain")
@click.argument("name")
@parameters.param_option
@run_options.cache_option
@parameters.json_option
def command(name: str, params: tuple[str, ...], cache: str, as_json: bool) -> None:
    """Name the change that would gain most in each variant of NAME. It needs no GPU.

    A sample of the kernel's blocks runs on the CPU at full size. The simulator then times its
    gfx942 code as it is, and as it would be after each change that might help.
    """
    project = optional_project()
    (plans,) = parameters.planned(loading.select(project, [name]), params)
    entries = []
    with build_cache(project) as folder, terminal.showing_progress() as progress:
        explainer = Explainer(folder, project_topology(project))
        for plan in plans:
            progress.step(f"tracing {name} on the CPU")
            explainer.trace_all(plan)
            explained = [explainer.explain(plan, each, cache == "warm") for each in plan.variants]
            about = {"kernel": name, "params": dict(plan.params)}
            entries += [each.model_dump(mode="json") | about | _range(each) for each in explained]
            progress.pause()
            if not as_json:
                _show(plan, explained)
    if as_json:
        terminal.echo_json({"data_source": SIMULATED, "cache": cache, "variants": entries})
    if all(entry["not_traced"] for entry in entries):
        raise InputError(
            f"No variant of {name} could be traced: {entries[0]['not_traced']}",
            f"`collect check {name}` says more.",
        )


def _range(explanation: Explanation) -> dict[str, object]:
    return {"time_range_ns": explanation.time_ns and likely_range(explanation.time_ns)}


def _show(plan: Plan, explained: Sequence[Explanation]) -> None:
    size = f" ({units.parameters(plan.params)})" if plan.params else ""
    terminal.echo(f"{plan.definition.name}{size}: traced on the CPU and {SIMULATED}, not measured")
    for each in explained:
        time = (
            f"{units.duration(each.time_ns)} ({likely_words(each.time_ns)}). "
            if each.time_ns
            else ""
        )
        terminal.echo(f"\n{each.name}: {time}{each.verdict}")
        for launch in each.launches:
            terminal.echo(f"  {launch.kernel}: {launch.facts}")
        if each.next_step:
            terminal.echo(f"  {each.next_step}", colour="yellow" if each.worst else None)
        for cause in each.other_findings:
            gain = f", for {cause.gain}" if cause.is_worthwhile else ""
            terminal.echo(
                f"  Also{gain}, at {cause.file}:{cause.line}: {cause.remedy} {cause.message}"
            )
    terminal.echo()
