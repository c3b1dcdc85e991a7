"""Writes small, made-up profiles in rocprofv3's layouts."""

import csv
import zlib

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


def write_application(folder, kernels, gap=1013, grids=None, repeats=5):
    """Each process launches all of `kernels`, `gap` ns apart, and is 0.1% slower than the last."""
    for index in range(repeats):
        rows, start = [], 10**12 + 7 + index * 10**10 + zlib.crc32(folder.name.encode())
        for name, durations in kernels.items():
            grid = ((grids or {}).get(name, 65536), 1, 1)
            for duration in (round(each * (1 + (index - 2) / 1000)) for each in durations):
                rows.append(formats.Dispatch(name, start, start + duration, grid, agent=2))
                start += duration + gap
        write_csv(folder / f"{index}_kernel_trace.csv", formats.trace_rows(rows, "7.2"))
        write_agents(folder / f"{index}_agent_info.csv", "mi300x")
    return folder


def rocprof_json():
    size = {"x": 64, "y": 1, "z": 1}
    info = {"agent_id": {"handle": 7}, "kernel_id": 3, "dispatch_id": 1, "grid_size": size}
    info |= {"workgroup_size": size, "group_segment_size": 0, "private_segment_size": 0}
    agent = {"id": {"handle": 7}, "type": 2, "logical_node_id": 2, "name": "gfx942"}
    process = {
        "agents": [agent | {"device_id": 0x74A1, "cu_count": 304}],
        "kernel_symbols": [{"kernel_id": 3, "kernel_name": "_Z1kPf.kd"}],
        "buffer_records": {
            "kernel_dispatch": [{"start_timestamp": 5, "end_timestamp": 16, "dispatch_info": info}]
        },
    }
    return {"rocprofiler-sdk-tool": [process]}
