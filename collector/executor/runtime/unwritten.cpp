// Follows which bytes of a whole program's device memory nothing has written.
//
// To read one is only a hazard, since padding is often loaded and then ignored. It is a fault if a
// run with KE_GARBAGE, in which each such read gets garbage in place of zeros, has another result.
#include <algorithm>

#include "internals.h"

namespace ke_cpu {
namespace {

// It makes a huge number of every type, and a finite float, so a product with zero stays zero.
constexpr char garbage = 0x7F;

struct {
  Region* region;
  size_t first, end;
} last_read;

bool is_unwritten(const Region& region, size_t at) {
  return region.unwritten_count && (region.unwritten.empty() || region.unwritten[at / 8] >> at % 8 & 1);
}

void fill_unwritten(char byte) {
  for (size_t at = last_read.first; at < last_read.end; ++at)
    if (is_unwritten(*last_read.region, at)) last_read.region->data[at] = byte;
}

}  // namespace

bool has_garbage;

void note_allocated(Region& region) {
  if (supervisor && region.memory == Memory::device) region.unwritten_count = region.bytes;
}

void note_written(Region& region, const char* address, size_t bytes) {
  if (!region.unwritten_count) return;
  if (bytes == region.bytes) {
    region.unwritten_count = 0;
  } else {
    if (region.unwritten.empty()) region.unwritten.assign(region.bytes / 8 + 1, 0xFF);
    for (size_t at = size_t(address - region.data), end = at + bytes; at < end;) {
      const size_t count = std::min(8 - at % 8, end - at);
      const unsigned bits = region.unwritten[at / 8] & ((1u << count) - 1) << at % 8;
      region.unwritten[at / 8] ^= bits, region.unwritten_count -= __builtin_popcount(bits);
      at += count;
    }
  }
  if (!region.unwritten_count) region.unwritten = {};
}

// A copy of bytes that nothing wrote leaves its target as unwritten as it was.
void note_copied(Region& target, const char* to, const Region* source, const char* from, size_t bytes) {
  if (!source || !source->unwritten_count) return note_written(target, to, bytes);
  for (size_t at = 0; at < bytes; ++at)
    if (!is_unwritten(*source, size_t(from - source->data) + at)) note_written(target, to + at, 1);
}

void note_read(Region& region, const char* address, size_t bytes, const Site* site) {
  static const bool gives_garbage = is_set("KE_GARBAGE");
  static long noted_in;
  if (noted_in == now.launch && !gives_garbage) return;
  const size_t first = size_t(address - region.data);
  size_t at = first;
  while (at < first + bytes && !is_unwritten(region, at)) ++at;
  if (at == first + bytes) return;
  if (noted_in != now.launch) {
    noted_in = now.launch;
    char summary[512];
    std::snprintf(summary, sizeof summary, "%s reads %s[%zu], which nothing has written",
                  this_thread(), region.name, at / region.element_bytes);
    report_diagnostic("hazard", {"unwritten", site, "", region.allocated_at}, summary);
  }
  if (!gives_garbage) return;
  last_read = {&region, first, first + bytes}, has_garbage = true;
  fill_unwritten(garbage);
}

void clear_garbage() {
  if (has_garbage) fill_unwritten(0);
  has_garbage = false;
}

}  // namespace ke_cpu
