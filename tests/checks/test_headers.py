"""What source sees through the headers that lie over AMD's. No kernel is run."""

import ml_dtypes
import numpy as np
import pytest

from collector.builds.front_end import cuda_names
from collector.builds.front_end.passes import FrontEnd, Unit
from collector.builds.front_end.unknown_names import advice_for

SAME = "#define IS(call, T) static_assert(std::is_same_v<decltype(call), T>, #call)\n"


@pytest.fixture
def errors(tmp_path):
    def read(source, *flags, side="device", is_cuda=True, wavefront=64):
        (tmp_path / "a.cu").write_text(SAME + source)
        unit = Unit(tmp_path, "a.cu", flags, is_cuda, wavefront)
        said = FrontEnd().run(unit, side, ["-fsyntax-only", "-w"]).text
        return [line.partition("error: ")[2] for line in said.splitlines() if "error: " in line]

    return read


def test_only_what_hip_declares_and_cuda_has_is_renamed():
    declared = {"hipMalloc", "hipInit", "hipHostMalloc", "hipDeviceAttributeWarpSize", "hipCaddf"}
    names = cuda_names.runtime_names(declared)
    assert names["cudaMalloc"] == "hipMalloc"
    assert names["cudaMallocHost"] == "hipHostMalloc"
    assert names["cudaDevAttrWarpSize"] == "hipDeviceAttributeWarpSize"
    assert names["cuCaddf"] == "hipCaddf"
    assert not {"cudaInit", "cudaHostMalloc", "cudaDeviceProp"} & set(names)


@pytest.mark.parametrize(
    ("name", "release", "kind", "said"),
    [
        ("cudaLaunchKernelEx", (6, 2), "newer_hip", "7.0"),
        ("__ldcs", (7, 0), "cuda_only", "through the pointer"),
        ("std::iota", (6, 2), "missing_include", "<numeric>"),
        ("__half", (6, 2), "missing_include", "<cuda_fp16.h>"),
        ("cuModuleLoad", (6, 2), "not_covered", "executor"),
    ],
)
def test_an_unknown_name_is_explained(name, release, kind, said):
    advice = advice_for(name, release)
    assert advice.kind == kind
    assert said in f"{advice.summary} {advice.fix}"


def test_nothing_is_guessed_of_other_names():
    assert advice_for("cudaCheck", (6, 2)) is None
    assert advice_for("hipLaunchKernelEx", (7, 0)) is None


@pytest.mark.needs("clang")
@pytest.mark.parametrize("side", ["device", "host"])
def test_the_reference_sees_nvccs_macros_and_meanings(errors, side):
    source = f"""#include <cuda_bf16.h>
        #include <cooperative_groups.h>
        #if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__) || defined(HIP_VERSION)
        #error hipcc's macros
        #elif !__NVCC__ || !__CUDACC__ || __CUDA_ARCH__ != {800 if side == "device" else 0}
        #error not nvcc's macros
        #endif
        __global__ void k(nv_bfloat16* b) {{
          IS(__ffs(1u), int); IS(__popc(1), int); IS(min(-1, 1u), unsigned);
          IS(__ballot_sync(~0u, 1), unsigned); IS(__activemask(), unsigned);
          atomicAdd(b, __shfl_xor_sync(~0u, __ldcs(b), 1));
        }}
        void host() {{ IS(max(1.0f, 2.0f), float); isfinite(1.0f); }}"""
    assert errors(source, side=side, wavefront=32) == []


@pytest.mark.needs("clang")
def test_at_64_lanes_each_of_cudas_meanings_has_its_own_switch(errors):
    source = """#if !__CUDACC__ || !__HIP__ || defined(__CUDA_ARCH__) || defined(CUDART_VERSION)
        #error not what hipify leaves
        #endif
        __global__ void k() { IS(__popc(1), int); }
        void cudaInit(unsigned) { IS(max(1.0f, 2.0f), float); }
        auto status = cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 1);"""
    [bits] = errors(source, "-DKE_CUDA_MIN_MAX")
    assert "__popc" in bits
    assert errors(source, "-DKE_CUDA_MIN_MAX", "-DKE_CUDA_BIT_COUNTS") == []


@pytest.mark.needs("clang")
def test_the_users_own_fallbacks_win(errors):
    source = """struct Own {};
        __device__ Own __activemask();
        __device__ Own __ballot_sync(unsigned long long, int);
        __device__ Own __shfl_down_sync(unsigned long long, float, unsigned);
        template <class T> __device__ Own __shfl_sync(unsigned, T, int, int = 32);
        template <class... Mask> __device__ Own __syncwarp(Mask...);
        __global__ void k() {
          IS(__activemask(), Own); IS(__ballot_sync(1, true), Own); IS(__syncwarp(), Own);
          IS(__shfl_down_sync(-1, 1.0f, 1), Own); IS(__shfl_sync(-1, 1.0, 0u), Own);
        }"""
    assert errors(source, is_cuda=False) == []


@pytest.mark.needs("clang")
def test_a_narrow_mask_stops_only_a_build_that_is_as_hipccs(errors):
    source = "__global__ void k(int* x) { *x = __shfl_sync(0xffffffff, *x, 0); }"
    assert errors(source) == []
    [error] = errors(source, "-DKE_AS_HIPCC")
    assert "The mask must be a 64-bit integer" in error


@pytest.mark.slow
@pytest.mark.needs("clang")
def test_nvidias_fp8_rounds_as_ml_dtypes_does(tmp_path):
    """Every half, to each format and back. ml_dtypes does not saturate."""
    (tmp_path / "a.cu").write_text("""#include <cuda_fp8.h>
        int main() {
          for (auto kind : {__NV_E4M3, __NV_E5M2})
            for (unsigned bits = 0; bits < 65536; ++bits)
              for (auto saturation : {__NV_NOSAT, __NV_SATFINITE}) {
                const auto given = __builtin_bit_cast(__half_raw, (unsigned short)bits);
                const auto small = __nv_cvt_halfraw_to_fp8(given, saturation, kind);
                const __half_raw back = __nv_cvt_fp8_to_halfraw(small, kind);
                fwrite(&back, 2, 1, stdout);
              }
        }""")
    front_end = FrontEnd()
    clang = front_end.clang
    unit = Unit(tmp_path, "a.cu", is_cuda=True, wavefront=32)
    front_end.run(unit, "host", ["-c", "-o", "a.o"]).require("clang", "")
    link = [clang.path, *clang.flags, *clang.link_flags, "a.o"]
    front_end.run_tool(link, tmp_path).require("clang", "")
    written = front_end.run_tool([tmp_path / "a.out"], tmp_path).stdout
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    kinds = (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
    results = np.frombuffer(written, np.float16).reshape(2, -1, 2)
    for kind, found in zip(kinds, results, strict=True):
        most = float(ml_dtypes.finfo(kind).max)
        with np.errstate(invalid="ignore"):
            expected = np.stack([halves, halves.clip(-most, most)], 1).astype(kind)
            np.testing.assert_array_equal(found, expected.astype(np.float16))


@pytest.mark.needs("clang")
def test_hip_source_finds_none_of_cudas_headers(errors):
    assert errors("#include <cuda_runtime.h>", is_cuda=False) == ["'cuda_runtime.h' file not found"]
