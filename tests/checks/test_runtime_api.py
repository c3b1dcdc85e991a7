"""HIP's runtime API on the executor: its answers, and the faults of streams, graphs and calls."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("c++")

PROGRAMS = Path(__file__).with_name("programs")
STREAMS = (PROGRAMS / "streams.cu").read_text()


def line_marked(name):
    lines = enumerate(STREAMS.splitlines(), start=1)
    return next(number for number, line in lines if line.endswith(f"// {name}"))


def not_passing(found):
    return [variant for variant in found.values() if variant["status"] != "pass"]


def test_calls_answer_as_hips_do(check_program):
    found = check_program((PROGRAMS / "runtime_api.hip").read_text(), name="main.hip")
    assert list(found) == ["add"]
    assert not not_passing(found)


def test_work_that_is_in_order_or_harmless_passes(check_program):
    found = check_program(STREAMS)
    assert set(found) == {"put", "add", "count", "every_other", "publish", "await"}
    assert not not_passing(found)


def fault_of(check_program, case):
    found = not_passing(check_program(STREAMS, "--", case))
    [fault] = [variant for variant in found if variant["status"] == "fail"]
    assert fault["cause"] == {"file": "main.cu", "line": line_marked(case)}
    return fault


def test_a_missing_event_shows_at_the_access_and_is_caused_by_the_later_launch(check_program):
    fault = fault_of(check_program, "event")
    assert (fault["code"], fault["line"]) == ("stream_order", line_marked("symptom"))
    assert "add reads from[0], which put (launch 1) writes" in fault["message"]
    assert "hipStreamWaitEvent" in fault["fix"]


FAULTS = {
    "early_event": ("stream_order", "add reads from[0], which put (launch 1) writes"),
    "null_stream": ("stream_order", "a copy reads to[0], which put (launch 1) writes"),
    "memset": ("stream_order", "count updates total[0], which a memset writes"),
    "pinned": ("stream_order", "put writes to[0], which a copy writes"),
    "first_reader": ("stream_order", "put writes to[0], which add (launch 1) reads"),
    "bytes": ("stream_order", "every_other writes byte 2 of to"),
    "atomics": ("stream_order", "a copy reads total[0], which count (launch 1) updates"),
    "per_thread": ("stream_order", "add reads from[0], which a memset writes"),
    "malloc_async": ("stream_order", "put uses to, which hipMallocAsync allocates"),
    "free_async": ("stream_order", "hipFreeAsync frees from, which add (launch 2) uses"),
    "capture": ("stream_order", "add reads from[0], which put (launch 1) writes"),
    "nodes": ("stream_order", "a copy reads byte 0 of a buffer, which a memset writes"),
    "callback": ("call_in_callback", "callback calls hipStreamSynchronize"),
    "second_free": ("use_after_free", "freed a second time"),
    "opt_in": ("lds_size", "65537 bytes of dynamic LDS for put"),
    "texture": ("no_textures", "hipMallocArray fails on an MI300X"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", FAULTS)
def test_each_fault_is_named_with_its_cause(check_program, case):
    code, words = FAULTS[case]
    fault = fault_of(check_program, case)
    assert fault["code"] == code
    assert words in fault["message"]
