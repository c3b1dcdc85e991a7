# The simulated device. A project's own topology.yaml overrides any of these keys.
# Rates are sustained, in 10^9 bytes a second. Latencies are whole round trips from a CU.
#
# Sources
#   AMD    ROCm documentation: GPU specifications and the MI300 microarchitecture
#   mt4g   caps-tum/mt4g, sample results for an MI300X (its GiB/s converted)
#   GB     RRZE-HPC/gpu-benches, gpu-cache on an MI300X
#   HA     GolfOscarr/fleet-amd-task, captures from a cloud MI300X
#   MGPUSim  sarchlab/mgpusim and sarchlab/gpu_benchmarks: their microbenchmarks on an MI300X
#   bench  FluidNumerics/gpu-healthchecks: AMD's rocm-amdgpu-bench on an MI300A (the same CU)

device: mi300x          # a key of the hardware table
clock_mhz: 2100         # HA
compute_units: 304      # AMD
dies: 8                 # AMD: XCDs, each with its own L2
launch_ns: 2400         # HA: the shortest traced kernels take 2.0 to 2.8 µs
line_bytes: 128         # mt4g
wave_launch_ns: 0.12    # MGPUSim: the slope of empty_kernel, for the whole device

atomics:
  one_address_ns: 9.47  # MGPUSim: atomic_operations
  per_ns: 31.3          # MGPUSim: GUPS, at random addresses

# These apply to traced kernels only.
under_load:
  vector_clock_mhz: 1600  # with every vector unit busy. MGPUSim: its N-body step
  matrix_clock_mhz: 1250  # with every matrix core busy. GB: gpu-roofline runs at 1,248 MHz at 750 W
  mixed_cache_gbps: 4200  # the Infinity Cache's, in a copy. GB: gpu-l2-stream has 4,000 to 4,260

compute_unit:
  wavefront: 64         # AMD, as are the next five
  simds: 4
  simd_lanes: 16
  waves_per_simd: 8
  registers_per_lane: 512
  max_group_threads: 1024
  # For tile programs. Before its first load, a vector add compiled by clang 19 for gfx942 issues 16 instructions
  # (4 cycles each) and twice waits for its arguments from the scalar cache (mt4g: 48 cycles).
  group_start_cycles: 160
  loop_cycles: 32       # MGPUSim: one turn of an empty loop
  scalar_cache_cycles: 48  # mt4g: the latency of a scalar load that hits
  matrix_flops_per_cycle: # AMD: the dense peaks over the CUs and the clock
    {float64: 256, float32: 256, float16: 2048, bfloat16: 2048, int8: 4096}

lds:
  bytes: 65536            # AMD
  bytes_per_cycle: 106.7  # bench: 51,072 GB/s over 228 CUs at 2,100 MHz; the peak is 128
  latency_cycles: 51      # mt4g

l1:
  bytes: 32768            # AMD
  bytes_per_cycle: 61.1   # GB: 39 TB/s over 304 CUs at 2,100 MHz
  latency_cycles: 116     # mt4g

l2:
  bytes: 4194304          # AMD: one die's
  read_gbps: 15424        # mt4g, as are the next two
  write_gbps: 7046
  latency_cycles: 288

infinity_cache:
  bytes: 268435456        # AMD
  read_gbps: 5798         # mt4g, as is the next
  write_gbps: 5466
  latency_cycles: 542     # HA: 258 ns

hbm:
  bytes: 205822885888     # mt4g, as are the next three
  read_gbps: 3962
  write_gbps: 4420
  latency_cycles: 900

# Conventions of this simulator, not AMD's figures.
dispatch:
  operation_cycles: 8
  composite_cycles: 40
  cycles_per_byte: 0.0625
  composite_cap_bytes: 1024
