"""Writes small, made-up profiles in rocprofv3's layouts."""

import csv

from tests.standins import formats


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return path


def dispatches(kernels, start=10**12 + 7, agent=2, grid=65536):
    """`kernels` maps each name to its launches' durations."""
    rows = []
    for name, durations in kernels.items():
        for duration in durations:
            rows.append(formats.Dispatch(name, start, start + duration, (grid, 1, 1), agent=agent))
            start += duration + 1013
    return rows


def write_trace(path, kernels, release="7.2", **settings):
    return write_csv(path, formats.trace_rows(dispatches(kernels, **settings), release))


def write_stats(path, kernels):
    return write_csv(path, formats.stats_rows(dispatches(kernels)))


def write_agents(path, *gpus):
    return write_csv(path, formats.agent_rows([formats.GPUS[gpu] for gpu in gpus]))


def write_repeats(folder, medians, kernel="k(float*)", gpu="mi300x", start=10**12 + 7):
    """A process for each median, one after another in time."""
    for index, median in enumerate(medians):
        durations = [median - 2, median, median + 2]
        when = start + index * 10**10
        write_trace(folder / f"{index}_kernel_trace.csv", {kernel: durations}, start=when)
        if gpu:
            write_agents(folder / f"{index}_agent_info.csv", gpu)
    return folder
