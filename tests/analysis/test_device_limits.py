import pytest

from collector.analysis.occupancy import theoretical_occupancy
from collector.analysis.roofline import Roofs, Work, achieved
from collector.model.hardware import bundled_hardware
from collector.model.profile import LaunchShape

MI300X = bundled_hardware()["mi300x"]


def test_the_roofline():
    roofs = Roofs(1000, 5000)
    assert (roofs.attainable_gflops(0.5), roofs.bound(0.5)) == (500, "memory-bound")
    assert (roofs.attainable_gflops(10), roofs.bound(10)) == (5000, "compute-bound")
    assert Roofs(1000).bound(1) is None


def test_a_rate_beyond_the_hardware_is_withheld_unless_a_cache_explains_it():
    assert achieved(2**30 / 6000, Work(2**30), MI300X).bandwidth_gbps is None
    assert achieved(2**26 / 6000, Work(2**26), MI300X).bandwidth_gbps == pytest.approx(6000)
    assert achieved(2**26 / 20000, Work(2**26), MI300X).impossible
    assert achieved(1, Work(flops=200_000), MI300X).gflops is None
    assert achieved(1, Work(flops=200_000, precision="fp16"), MI300X).gflops == 200_000


@pytest.mark.parametrize(
    ("threads", "vgprs", "accum", "lds", "fraction", "limit"),
    [
        (256, 64, 0, 0, 1, None),
        (256, 65, 0, 0, 7 / 8, "registers"),
        (256, 128, 128, 0, 2 / 8, "registers"),
        (256, 61, 1, 0, 7 / 8, "registers"),
        (256, 8, 0, 8192, 1, None),
        (256, 8, 0, 8193, 7 / 8, "LDS"),
        (64, 8, 0, 65536, 1 / 32, "LDS"),
        (768, 8, 0, 0, 24 / 32, "block size"),
        (1024, 96, 0, 0, 1 / 2, "registers"),
    ],
)
def test_occupancy(threads, vgprs, accum, lds, fraction, limit):
    shape = LaunchShape(block=(threads,), vgprs=vgprs, accum_vgprs=accum, lds_bytes=lds)
    found = theoretical_occupancy(shape, MI300X)
    assert (found.fraction, found.limited_by) == (fraction, limit)
    assert theoretical_occupancy(shape, None) is None
