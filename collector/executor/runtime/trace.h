// What the tracer's parts share. KE_TRACE names the file for its tallies, and turns it on.
//
// trace_lanes.cpp    records each lane's events, and joins them into a wave's instructions
// trace_order.cpp    finds the order in which lanes that have diverged rejoin
// trace_memory.cpp   tallies what each instruction asks of LDS and of the caches
#pragma once
#include "internals.h"

namespace ke_cpu {

constexpr int lanes_in_a_wave = 64;
// Misses are counted for caches of 8, 16, ... 32,768 lines.
constexpr int cache_sizes = 13, least_cache_lines = 8;

// What the gfx942 code moves for one access of the IR: a lane's bytes in all, and in one piece.
// It has none if the access was joined to a neighbour. KE_WIDTHS names the file that lists them.
struct Width {
  unsigned bytes, piece;
};

// A spot is one site at which the tracer is called.
struct Spot {
  const Site* site;
  Event event;
  const Region* region;
  Width width;
  std::vector<int> successors;
  int order, loop_end, loop_depth;
};

// One wave's totals at one spot. collector/simulator/recorded/recording.py names the same columns.
struct Tally {
  double executions, lanes, issued, bytes, conflict_cycles, least_cycles, sectors, lines, quad_lines;
  double scattered, irregular, uniform, on_one_address, atomic_requests, misses[cache_sizes];
  // These are not sums.
  double low_address, high_address;
};
constexpr int summed_columns = 14 + cache_sizes;

struct Access {
  int spot;
  Bits mask;
  unsigned bytes;
  uintptr_t addresses[lanes_in_a_wave];
};

// trace_lanes.cpp
extern std::vector<Spot> spots;
Tally& tally_of(int wave, int spot);

// trace_order.cpp
void order_spots();

// trace_memory.cpp
void begin_group_memory();
void add_access(int wave, Access& access);
void pass_through_caches();
void report_hottest_sector(int groups);

}  // namespace ke_cpu
