// What a wave's loads, stores and atomics ask of LDS and of the caches, on CDNA 3.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "trace.h"

namespace ke_cpu {
namespace {

constexpr unsigned line_bytes = 128, sector_bytes = 64, banks = 32;
constexpr size_t remembered_lines = 1 << 17, most_waves = 16;

using Places = std::vector<uintptr_t>;
struct Request {
  Tally* tally;
  Places lines;
};
// A line stays in a cache of n lines until n others have missed there.
struct Remembered {
  uintptr_t line;
  uint32_t group, misses_then[cache_sizes];
};
struct Heat {
  double requests;
  int groups;
  uint32_t last_group;
};

std::deque<Request> on_their_way[most_waves];
std::vector<Remembered> remembered;
uint32_t group, misses_now[cache_sizes];
std::map<uintptr_t, Heat> heat_of_sectors;
double all_requests;

template <class Visit>
void each_lane(Bits mask, Visit visit) {
  for (; mask; mask &= mask - 1) visit(__builtin_ctzll(mask));
}

Places& distinct(Places& places) {
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

Places places_of(const Access& access, Bits mask, unsigned grain) {
  Places places;
  each_lane(access.mask & mask, [&](int lane) {
    const uintptr_t first = access.addresses[lane];
    for (uintptr_t place = first / grain; place <= (first + access.bytes - 1) / grain; ++place)
      if (places.empty() || places.back() != place) places.push_back(place);
  });
  return distinct(places);
}

int most_on_one_address(const Access& access, Bits mask) {
  Places all;
  each_lane(mask, [&](int lane) { all.push_back(access.addresses[lane]); });
  std::sort(all.begin(), all.end());
  int most = 0;
  for (size_t i = 0, run = 0; i < all.size(); ++i)
    run = i && all[i] == all[i - 1] ? run + 1 : 1, most = std::max(most, int(run));
  return most;
}

// LDS serves 128 bytes a cycle. A 16-byte read pairs each four lanes with four of the next sixteen.
Bits lanes_of_cycle(unsigned width, bool is_read, int cycle) {
  if (width == 16 && is_read) {
    constexpr Bits pairs[] = {0x00F0000F, 0x000F00F0, 0xF0000F00, 0x0F00F000};
    return pairs[cycle % 4] << 32 * (cycle / 4);
  }
  const int count = 128 / int(std::max(width, 4u));
  return ((1ULL << count) - 1) << count * cycle;
}

// The pieces of one access lie a constant apart, so each meets the banks as the first does.
void tally_lds(Tally& tally, const Access& access, Event event, unsigned pieces) {
  for (int cycle = 0; cycle < int(std::max(access.bytes, 4u)) / 2; ++cycle) {
    uintptr_t words[banks];
    int count = 0, depth[banks] = {}, deepest = 0;
    each_lane(access.mask & lanes_of_cycle(access.bytes, event == Event::load, cycle), [&](int lane) {
      for (unsigned byte = 0; byte < access.bytes; byte += 4) {
        const uintptr_t word = (access.addresses[lane] + byte) / 4;
        if (event != Event::atomic && depth[word % banks] && std::count(words, words + count, word)) continue;
        words[count++] = word, deepest = std::max(deepest, ++depth[word % banks]);
      }
    });
    tally.conflict_cycles += deepest * pieces, tally.least_cycles += (deepest > 0) * pieces;
  }
}

// Memory takes one request for each sector, and one more for each lane that repeats an address.
// The compiler sums the lanes of a wave that all go to one address, and sends one atomic.
void tally_atomic(Tally& tally, const Access& access, const Places& sectors, bool is_uniform) {
  for (uintptr_t sector : sectors) {
    Bits mask = 0;
    each_lane(access.mask, [&](int lane) { mask |= Bits(access.addresses[lane] / sector_bytes == sector) << lane; });
    const int count = is_uniform ? 1 : most_on_one_address(access, mask);
    Heat& heat = heat_of_sectors[sector];
    heat.requests += count, all_requests += count, tally.atomic_requests += count;
    heat.groups += heat.last_group != group, heat.last_group = group;
  }
}

void tally_global(int wave, Tally& tally, const Access& access, Event event) {
  uintptr_t previous = 0, stride = 0;
  bool is_uniform = true;
  each_lane(access.mask, [&](int lane) {
    const uintptr_t address = access.addresses[lane], step = address - previous;
    if (previous) {
      const bool is_apart = step + access.bytes > 2 * access.bytes;
      tally.scattered += is_apart, tally.irregular += is_apart && step != stride;
      is_uniform &= step == 0, stride = step;
    }
    previous = address;
    if (!tally.low_address) tally.low_address = double(address);
    tally.low_address = std::min(tally.low_address, double(address));
    tally.high_address = std::max(tally.high_address, double(address));
  });
  Places sectors = places_of(access, ~0ULL, sector_bytes), lines = places_of(access, ~0ULL, line_bytes);
  tally.sectors += sectors.size(), tally.lines += lines.size(), tally.uniform += is_uniform;
  for (int first = 0; first < lanes_in_a_wave; first += 4) {
    uintptr_t seen[4];
    int count = 0;
    each_lane(access.mask & 15ULL << first, [&](int lane) {
      const uintptr_t line = access.addresses[lane] / line_bytes;
      if (!std::count(seen, seen + count, line)) seen[count++] = line;
    });
    tally.quad_lines += count;
  }
  if (event == Event::atomic) tally_atomic(tally, access, sectors, is_uniform);
  // Writes are tracked by sector, and separately from reads.
  for (uintptr_t& sector : sectors) sector = ~sector;
  on_their_way[wave].push_back({&tally, event == Event::load ? std::move(lines) : std::move(sectors)});
}

// The address may be that of any of the accesses that were joined. The whole starts on its boundary.
void align(Access& access, unsigned boundary) {
  const uintptr_t offset = access.addresses[__builtin_ctzll(access.mask)] % boundary;
  bool is_common = true;
  each_lane(access.mask, [&](int lane) { is_common &= access.addresses[lane] % boundary == offset; });
  if (is_common) each_lane(access.mask, [&](int lane) { access.addresses[lane] -= offset; });
}

}  // namespace

void begin_group_memory() {
  remembered.resize(remembered_lines);
  ++group;
}

void add_access(int wave, Access& access) {
  const Spot& spot = spots[access.spot];
  const auto [bytes, piece] = spot.width;
  Tally& tally = tally_of(wave, access.spot);
  tally.issued += 1, tally.bytes += double(bytes) * __builtin_popcountll(access.mask);
  if (spot.event == Event::atomic) tally.on_one_address += most_on_one_address(access, access.mask);
  if (piece != 12) align(access, piece);
  // LDS takes as long over 12 bytes as over 16.
  access.bytes = !spot.region->is_shared() ? bytes : piece == 12 ? 16 : piece;
  if (spot.region->is_shared())
    tally_lds(tally, access, spot.event, bytes / piece);
  else
    tally_global(wave, tally, access, spot.event);
}

// The waves of a group take turns, an instruction each, as they roughly do on a CU.
void pass_through_caches() {
  for (bool is_any_left = true; std::exchange(is_any_left, false);)
    for (auto& queue : on_their_way) {
      if (queue.empty()) continue;
      for (uintptr_t line : queue.front().lines) {
        Remembered& slot = remembered[line * 0x9E3779B97F4A7C15ULL >> 47];
        const bool is_new = slot.line != line || slot.group != group;
        for (int size = 0; size < cache_sizes; ++size) {
          if (is_new || misses_now[size] - slot.misses_then[size] >= uint32_t(least_cache_lines << size))
            ++misses_now[size], queue.front().tally->misses[size] += 1;
          slot.misses_then[size] = misses_now[size];
        }
        slot.line = line, slot.group = group;
      }
      queue.pop_front();
      is_any_left = true;
    }
}

// The share of all atomics that go to the busiest sector, of those that most groups use.
void report_hottest_sector(int groups) {
  Heat hottest = {};
  for (const auto& [sector, heat] : heat_of_sectors)
    if (2 * heat.groups > groups && heat.requests > hottest.requests) hottest = heat;
  if (hottest.requests)
    report("hottest\t%ld\t%.9g", now.launch, hottest.requests / all_requests);
  heat_of_sectors.clear(), all_requests = 0;
}

}  // namespace ke_cpu
