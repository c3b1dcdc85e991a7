"""Kernels and programs written as users write them, against verdicts argued from their source."""

import json
import shutil

import pytest

from tests.support import tools
from tests.support.driving import collect, collect_json
from tests.support.verdicts import KERNELS, PROGRAMS

pytestmark = [pytest.mark.slow, pytest.mark.needs("clang")]


def outcome(found):
    if found["status"] == "pass":
        return "pass"
    assert found["status"] == ("cannot_judge" if found["code"] == "unsupported" else "fail")
    return found["code"]


def test_every_program_has_a_verdict():
    assert {each.name for each in (tools.PROGRAMS / "kernels").iterdir()} == set(KERNELS)
    sources = {each.name for each in (tools.PROGRAMS / "whole").glob("*.cu")}
    assert sources == {truth["words"][0] for truth in PROGRAMS.values()}


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_inside_its_file(project, name, width):
    shutil.copytree(tools.PROGRAMS / "kernels" / name, project / "kernels" / name)
    found = collect_json("check", name, "--wavefront", width, status=None)["variants"]
    expected = {variant: truth[f"at_{width}"] for variant, truth in KERNELS[name].items()}
    messages = "\n".join(f"{each['name']}: {each['message']}" for each in found)
    assert {each["name"]: outcome(each) for each in found} == expected, messages


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_whole_program(tmp_path, monkeypatch, name, width):
    monkeypatch.chdir(shutil.copytree(tools.PROGRAMS / "whole", tmp_path / "whole"))
    truth = PROGRAMS[name]
    expected = truth["kernels"] if width == 64 else dict.fromkeys(truth["kernels"], "pass")
    result = collect("check", "--json", "--wavefront", width, *truth["words"], status=None)
    found = json.loads(result.stdout)["variants"]
    outcomes = {each["name"].partition("<")[0]: outcome(each) for each in found}
    assert outcomes == expected, result.stdout
    faults = [each["launch"] for each in found if each["status"] == "fail"]
    assert faults == ([truth["launch"]] if width == 64 and "launch" in truth else [])
    assert result.exit_code == bool(faults)


def known_faults():
    path = tools.SHARED / "faults/expected.json"
    if not path.is_file():
        return [pytest.param(None, None, id="absent")]
    return [pytest.param(*pair, id=pair[0]) for pair in json.loads(path.read_text()).items()]


@pytest.mark.parametrize(("name", "truth"), known_faults())
def test_known_faults(shared, project, name, truth):
    shutil.copytree(shared / "faults/kernels" / name, project / "kernels" / name)
    for found in collect_json("check", name, status=None)["variants"]:
        assert {found["status"], found["code"]} & set(truth[found["name"]]), found["message"]


def known_programs():
    path = tools.SHARED / "faults/programs/expected.json"
    if not path.is_file():
        return [pytest.param(None, None, id="absent")]
    return [pytest.param(*pair, id=pair[0]) for pair in json.loads(path.read_text()).items()]


@pytest.mark.parametrize(("name", "truth"), known_programs())
def test_known_programs(shared, monkeypatch, name, truth):
    monkeypatch.chdir(shared / "faults/programs" / name)
    good = collect_json("check", "good.cu", status=None)["variants"]
    assert {each["code"] for each in good} == {"right"}
    if "bad" in truth["today"]:
        bad = collect_json("check", "bad.cu", status=1)["variants"]
        (failed,) = (each for each in bad if each["status"] == "fail")
        assert failed["cause"]["line"] in truth["cause_lines"], failed["message"]
        assert failed["fix"]
