"""`make accuracy`, on a bundled benchmark with a made-up published time."""

import json
import shutil

import pytest

from collector.analysis.simulated_accuracy import PublishedTime, published_times
from collector.benchmarks import loading
from tests.perf import accuracy

MADE_UP = {
    "time_ns": 50_000,
    "cache": "warm",
    "kind": "stream",
    "repo": "example/kernels",
    "commit": "0" * 40,
    "evidence": "times.txt",
}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.setattr(accuracy, "ROWS", tmp_path / "rows.json")
    return tmp_path / "rows.json"


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_a_new_row_names_its_origin_and_the_recorded_ones_stay(tmp_path, rows):
    shutil.copytree(loading.BUNDLED / "vector_add", tmp_path / "kernels/vector_add")
    (tmp_path / "published.json").write_text(json.dumps({"vector_add": MADE_UP}))
    accuracy.main(["--write", "--unseen", str(tmp_path)])
    *kept, new = map(PublishedTime.model_validate, json.loads(rows.read_text()))
    assert tuple(kept) == published_times()
    assert (new.source, new.source_commit, new.is_unseen) == ("example/kernels", "0" * 40, True)
    assert new.simulator_commit == accuracy.simulator_commit()
    assert new.published_ns == 50_000
    assert new.simulated_ns > 0


@pytest.mark.parametrize(
    ("words", "said"), [([], "UNSEEN=FOLDER"), (["--unseen", "absent"], "published.json")]
)
def test_nothing_is_written_without_a_folder(rows, capsys, words, said):
    with pytest.raises(SystemExit, match="2"):
        accuracy.main(["--write", *words])
    assert said in capsys.readouterr().err
    assert not rows.exists()
