"""What a series' page shows beyond the result itself."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from collector.analysis.evaluation import Result
from collector.analysis.history import Series
from collector.analysis.occupancy import Occupancy, theoretical_occupancy
from collector.analysis.roofline import Roofs
from collector.analysis.summary import block_count
from collector.analysis.variant_results import VariantResult
from collector.model.kernel_names import function_name
from collector.model.manifest import Resources
from collector.model.profile import LaunchShape
from collector.results.abridging import AbridgedSeries
from collector.results.catalogue import Catalogue
from collector.site import series_charts
from collector.site.application_view import application_view
from collector.site.chart_styles import as_script
from collector.site.retractions import StatementRow
from collector.site.routes import Fragment, Layout, Links, kernel_folder
from collector.site.scaling import scaling_chart, scalings
from collector.site.source_diffs import source_diffs
from collector.site.templates import render


@dataclass(frozen=True)
class LaunchRow:
    variant: VariantResult
    kernel: str
    shape: LaunchShape
    blocks: int | None
    occupancy: Occupancy | None
    compiled: Resources | None


class SeriesViews:
    """A kernel's page and its headline's page are mostly the same, and that is written once."""

    def __init__(
        self, catalogue: Catalogue, layout: Layout, statements: Sequence[StatementRow]
    ) -> None:
        self._catalogue, self._layout, self._statements = catalogue, layout, statements
        self._last: dict[str, Any] = {"series": None}

    def of_kernel(self, kernel: str) -> dict[str, Any]:
        """Only the kernel's own page shows its other series, so a long sweep stays small."""
        siblings = self._catalogue.by_kernel[kernel]
        charts = [(each.caption, scaling_chart(each)) for each in scalings(siblings)]
        return self.of_series(siblings[0]) | {"is_kernel_page": True, "scalings": charts}

    def of_series(self, series: Series) -> dict[str, Any]:
        # The headline's page comes straight after the kernel's.
        if self._last["series"] is not series:
            self._last = self._of_series(series)
        return self._last

    def _of_series(self, series: Series) -> dict[str, Any]:
        return {
            "series": series,
            "result": series.newest,
            "manifest": series.newest.manifest,
            "siblings": self._catalogue.by_kernel[series.newest.manifest.kernel],
            "is_kernel_page": False,
            "scalings": [],
            "shared": self._brought_up_to_date(series)
            if isinstance(series, AbridgedSeries)
            else self.shared_parts(series),
        }

    def _brought_up_to_date(self, series: AbridgedSeries) -> dict[str, Fragment]:
        """Its parts were written ahead, with no commit and no other kernel's measured roof."""
        details, result = series.written["details"], series.newest
        html = self._layout.with_commit(details.html.encode()).decode()
        roofs = self._catalogue.measured_roofs(result.manifest.device.key)
        then, now = (series_charts.bandwidths(result, each) for each in (Roofs(), roofs))
        if then and now and then != now:
            html = html.replace(as_script(then), as_script(now))
        return {**series.written, "details": details._replace(html=html)}

    def shared_parts(self, series: Series, is_ahead: bool = False) -> dict[str, Fragment]:
        catalogue, result, manifest = self._catalogue, series.newest, series.newest.manifest
        kernel = manifest.kernel
        roofs = Roofs() if is_ahead else catalogue.measured_roofs(manifest.device.key)
        context = {
            "catalogue": catalogue,
            "series": series,
            "result": result,
            "manifest": manifest,
            "said": [row for row in self._statements if row.stored.statement.kernel == kernel],
            "application": application_view(result, catalogue),
            "launches_chart": series_charts.launch_times(result),
            "bandwidth_chart": series_charts.bandwidths(result, roofs),
            "history_chart": series_charts.history(series),
            "launch_rows": launch_rows(result),
            "diffs": source_diffs(result, catalogue.project.runs / kernel / result.run),
        }
        folder, parts = self._layout.prefix + kernel_folder(kernel), {}
        for name in ("result", "details"):
            links = Links(self._layout, folder, manifest.credit)
            parts[name] = links.fragment(render(f"series_{name}.html", links=links, **context))
        return parts


def launch_rows(result: Result) -> list[LaunchRow]:
    """Registers come from the trace, or from the compiler where an older trace has none."""
    rows = []
    for variant in result.variants:
        compiled = {resources.kernel: resources for resources in variant.record.resources}
        is_here = variant.label == result.manifest.data_source
        hardware = variant.side.hardware if variant.side else result.hardware if is_here else None
        for kernel, traced in _shapes(variant):
            shape, known = traced, compiled.get(kernel)
            if known and traced.vgprs is None:
                registers = known.model_dump(include={"vgprs", "accum_vgprs", "sgprs"})
                shape = dataclasses.replace(shape, **registers)
            if dynamic := variant.record.dynamic_lds_bytes.get(function_name(kernel)):
                # Some formats count dynamic LDS and some do not; the compiler's figure never does.
                static = known.lds_bytes if known else None
                total = max(dynamic, traced.lds_bytes or 0) if static is None else static + dynamic
                shape = dataclasses.replace(shape, lds_bytes=total)
            occupancy = theoretical_occupancy(shape, hardware)
            rows.append(LaunchRow(variant, kernel, shape, block_count(shape), occupancy, known))
    return rows


def _shapes(variant: VariantResult) -> list[tuple[str, LaunchShape]]:
    processes = variant.timing.processes if variant.timing else ()
    return list(dict.fromkeys(processes[0].shapes)) if processes else []
