"""The charts of one series. Each is None where there is nothing to draw."""

from collections.abc import Sequence

from collector.analysis.history import Series
from collector.analysis.results import Result, VariantResult
from collector.analysis.roofline import Roofs
from collector.model import units
from collector.site import chart_styles as style
from collector.site.chart_styles import Figure, axis, figure, text
from collector.site.wording import outcome, time_text

MAX_POINTS_A_VARIANT = 600
_LOG_ABOVE = 30


def variant_times(result: Result) -> Figure | None:
    timed = [v for v in result.variants if v.time_ns]
    if len(timed) < 2:
        return None
    times = [v.time_ns or 0 for v in timed]
    scale, unit = units.time_unit(max(times))
    bars = [
        _bar(variant, time / scale, time_text(variant), _fill(result, variant))
        for variant, time in zip(timed, times, strict=True)
    ]
    x = axis(
        f"Time a launch, {unit} ({result.manifest.data_source})",
        range=[0, 1.3 * max(times) / scale],
    )
    return figure(bars, 90 + 44 * len(bars), xaxis=x, yaxis=_rows(), showlegend=False)


def bandwidths(result: Result, measured: Roofs) -> Figure | None:
    rated = [(v, rate) for v in result.variants if (rate := v.rates.bandwidth_gbps)]
    if not rated:
        return None
    peak = result.roofs.bandwidth_gbps
    roofs = [style.roof_line(peak, f"datasheet HBM, {units.bandwidth(peak)}")] if peak else []
    if ceiling := measured.bandwidth_gbps:
        roofs.append(
            style.roof_line(ceiling, f"measured ceiling, {units.bandwidth(ceiling)}", "dot")
        )
    bars = [
        _bar(v, rate, units.significant(rate, 4), style.NEUTRAL if v is result.baseline else None)
        for v, rate in rated
    ]
    reach = max(1.04 * (peak or 0), 1.04 * (ceiling or 0), *(1.25 * rate for _, rate in rated))
    x = axis(f"GB/s ({result.manifest.data_source})", range=[0, reach])
    return figure(bars, 130 + 44 * len(bars), xaxis=x, yaxis=_rows(), shapes=roofs, showlegend=True)


def launch_times(result: Result) -> Figure | None:
    """Every launch of every process, thinned evenly where there are too many to draw."""
    traced = [
        (variant, [p for p in variant.timing.processes if p.samples is not None])
        for variant in result.variants
        if variant.timing
    ]
    traced = [(variant, processes) for variant, processes in traced if processes]
    if not traced:
        return None
    scale, unit = units.time_unit(max(variant.time_ns or 0 for variant, _ in traced))
    boxes, warm_x, warm_y = [], [], []
    for variant, processes in traced:
        name = text(variant.name)
        step = 1 + sum(process.launches for process in processes) // MAX_POINTS_A_VARIANT
        times = [t for p in processes if p.samples is not None for t in p.samples[::step].tolist()]
        warmups = [t for p in processes if p.warmups is not None for t in p.warmups[:20].tolist()]
        warm_x += [round(time / scale, 4) for time in warmups]
        warm_y += [name] * len(warmups)
        fill = _fill(result, variant) or style.colour(variant.label)
        boxes.append(
            {
                "type": "box",
                "name": name,
                "x": [round(time / scale, 4) for time in times],
                "boxpoints": "all",
                "pointpos": 0,
                "jitter": 0.7,
                "marker": {"color": fill, "size": 4, "opacity": 0.6},
                "line": {"color": fill, "width": 1.5},
                "fillcolor": "rgba(0,0,0,0)",
                "hoveron": "points",
                "showlegend": False,
            }
        )
    marker = {"symbol": "x-thin", "size": 8, "line": {"color": style.ALERT, "width": 1.5}}
    warm = {"type": "scatter", "mode": "markers", "name": "warm-up, left out", "marker": marker}
    data = boxes + [warm | {"x": warm_x, "y": warm_y}] * bool(warm_x)
    every = [x for trace in data for x in trace["x"]]
    is_wide = max(every) > _LOG_ABOVE * min(every)
    x = axis(
        f"Launch time, {unit} ({result.manifest.data_source})", type="log" if is_wide else "linear"
    )
    return figure(data, 130 + 70 * len(boxes), xaxis=x, yaxis=_rows(), showlegend=bool(warm_x))


def history(series: Series) -> Figure | None:
    results = [result for result in series.results if result.shown]
    if len(results) < 2:
        return None
    dates = [f"{result.manifest.measured_at:%Y-%m-%d %H:%M:%S}" for result in results]
    data, y = _baseline_and_optimized(results, dates)
    shapes, named = [], set()
    for change in series.changes:
        name = "step" if change.cause == "unknown" else f"{change.cause} changed"
        when = f"{change.after.manifest.measured_at:%Y-%m-%d %H:%M:%S}"
        dash = {"code": "dash", "toolchain": "dot", "unknown": "solid"}.get(change.cause, "dashdot")
        shapes.append(style.roof_line(when, name, dash) | {"showlegend": name not in named})
        named.add(name)
    return figure(
        data, 340, xaxis=axis(type="date"), yaxis=y, shapes=shapes[-100:], showlegend=True
    )


def sweep(parameter: str, results: Sequence[Result]) -> Figure:
    sizes = [result.manifest.params[parameter] for result in results]
    data, y = _baseline_and_optimized(results, sizes)
    is_log = all(isinstance(size, int | float) and size > 0 for size in sizes)
    x = axis(text(parameter), type="log" if is_log else "linear", tickvals=sizes)
    return figure(data, 340, xaxis=x, yaxis=y | {"type": "log"}, showlegend=True)


def _baseline_and_optimized(
    results: Sequence[Result], x: Sequence[object]
) -> tuple[list[Figure], Figure]:
    label = results[-1].manifest.data_source
    scale, unit = units.time_unit(max(r.shown.time_ns or 0 for r in results if r.shown))
    data = []
    for name, own in (("baseline", style.NEUTRAL), ("optimized", style.colour(label))):
        variants: list[VariantResult | None] = [getattr(result, name) for result in results]
        times = [v.time_ns if v and not v.record.is_wrong else None for v in variants]
        if any(times):
            marker = style.point_marker(label, 6) | {
                "color": own,
                "line": {"color": own, "width": 1},
            }
            line = {"color": own, "dash": "dash" if name == "baseline" else "solid"}
            y = [time and float(f"{time / scale:.5g}") for time in times]
            data.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": name,
                    "x": list(x),
                    "y": y,
                    "marker": marker,
                    "line": line,
                }
            )
    return data, axis(f"Time, {unit} ({label})", rangemode="tozero")


def _fill(result: Result, variant: VariantResult) -> str | None:
    if variant.record.is_wrong or outcome(variant).startswith(("slower", "regression")):
        return style.ALERT
    return style.NEUTRAL if variant is result.baseline else None


def _bar(variant: VariantResult, value: float, caption: str, fill: str | None) -> Figure:
    return {
        "type": "bar",
        "orientation": "h",
        "x": [value],
        "y": [text(variant.name, 24) + " (wrong)" * variant.record.is_wrong],
        "text": [caption],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "showlegend": False,
        "marker": style.bar_marker(variant.label, fill),
    }


def _rows() -> Figure:
    return axis(type="category", autorange="reversed")
