import pytest

from collector.model.errors import InputError
from collector.model.hardware import bundled_hardware
from collector.simulator.identity import source_digest, topology_digest


def test_it_agrees_with_the_hardware_table(topology):
    part = bundled_hardware()[topology.device]
    assert (topology.compute_units, topology.lds.bytes) == (part.compute_units, part.lds_bytes)
    assert [topology.l2.bytes * topology.dies, topology.infinity_cache.bytes] == [
        cache.bytes for cache in part.caches
    ]
    assert max(topology.hbm.read_gbps, topology.hbm.write_gbps) < part.bandwidth_gbps


def test_an_override_changes_only_its_own_key(topology, overridden):
    changed = overridden("hbm: {read_gbps: 100}")
    assert (changed.hbm.read_gbps, changed.hbm.write_gbps) == (100, topology.hbm.write_gbps)
    assert topology_digest(changed) != topology_digest(topology)
    assert topology_digest(overridden("# nothing\n")) == topology_digest(topology)


def test_a_digest_ignores_line_ends_but_not_edits(tmp_path):
    def digest(data):
        (tmp_path / "a.py").write_bytes(data)
        return source_digest([tmp_path / "a.py"])

    assert digest(b"x = 1\n") == digest(b"x = 1\r\n") != digest(b"x = 2\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hbm: {read_gpbs: 1}", "Did you mean 'read_gbps'"),
        ("clock_mhz: 0", "clock_mhz"),
        ("launch_ns: .nan", "launch_ns"),
        ("hbm: 5", "hbm"),
        ("1: 2", "unknown key"),
        ("dies: 8\nhbm: {", "line 2"),
        ("- a list", "no keys and values"),
        ("a: \x01", "not valid YAML"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        pytest.param("#" * 70_000, "too large", id="large"),
    ],
)
def test_a_broken_topology_is_explained(overridden, text, message):
    with pytest.raises(InputError, match=message) as raised:
        overridden(text)
    assert "topology.yaml" in raised.value.cause
    assert raised.value.remedy
