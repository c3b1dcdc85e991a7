from typing import Any

import click

from collector.cli import measuring, parameters
from collector.store import benchmarks
from collector.store.project import find_project


@click.command("ceilings")
@parameters.param_option
@measuring.placement_options
@measuring.protocol_options
@measuring.resume_option
def command(**options: Any) -> None:
    """Measure this device's stream bandwidth and fp32 FMA rate, and store them as evidence.

    Rooflines then show these beside the datasheet's roofs. It needs a GPU: nothing is simulated.
    """
    project = find_project()
    sizes = parameters.planned(benchmarks.ceilings(), options["params"])
    chosen = measuring.run_options(options, purpose="ceiling")
    plans = [plan for each in sizes for plan in each]
    click.get_current_context().exit(measuring.measure_all(plans, project, chosen, options))
