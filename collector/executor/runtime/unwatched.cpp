// Runs the blocks that are not watched, at native speed and on every core.
//
// The supervisor must still learn which buffers they read and write. So the pages of those that the
// watched blocks did not use are closed, and the first fault on each opens it.
//
// KE_CORES  use no more cores than this
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "internals.h"

// ir/tables.py leads every `extern __shared__` array of unwatched code here.
alignas(256) __thread char ke_unwatched_shared[4 * ke_cpu::max_lds_bytes];

namespace ke_cpu {
namespace {

constexpr Bits threads_in_a_share = 16384, blocks_between_clocks = 8;

struct Work {
  const std::vector<Bits>* watched;  // in order
  bool (*goes_on)(Bits);
  std::atomic<Bits> next_step, done, faulty;
} work;

pthread_barrier_t all_cores;
pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

void take_shares() {
  const Extent block = running->block;
  const Bits blocks = running->blocks(), cap = std::max(blocks / 64, Bits(1));
  const Bits share = std::clamp(threads_in_a_share / (block.x * block.y * block.z), Bits(1), cap);
  while (work.faulty == no_block && work.goes_on(1)) {
    const Bits first = work.next_step.fetch_add(share);
    if (first >= blocks) return;
    Bits done = 0;
    for (Bits step = first; step < std::min(first + share, blocks); ++step) {
      const Bits index = block_at(step);
      if (std::binary_search(work.watched->begin(), work.watched->end(), index)) continue;
      if (!run_block(index, false)) return void(work.faulty = index);
      if (++done % blocks_between_clocks == 0 && !work.goes_on(1)) break;
    }
    work.done += done;
  }
}

void* serve(void*) {
  catch_signals();
  for (is_in_kernel = true;;) {
    pthread_barrier_wait(&all_cores);
    take_shares();
    pthread_barrier_wait(&all_cores);
  }
}

bool start_other_cores() {
  cpu_set_t usable;
  int count = sched_getaffinity(0, sizeof usable, &usable) ? 1 : CPU_COUNT(&usable);
  if (is_set("KE_CORES")) count = std::clamp(std::atoi(std::getenv("KE_CORES")), 1, count);
  pthread_barrier_init(&all_cores, nullptr, count);
  pthread_t thread;
  for (int i = 1; i < count; ++i)
    if (pthread_create(&thread, nullptr, serve, nullptr)) fault("executor", "a thread cannot be started");
  return count > 1;
}

bool has_own_pages(const Region& region) {
  return region.memory >= Memory::device && region.memory != Memory::registered && !region.is_freed;
}

void protect_as_used(const Region& region) {
  const int access = region.written_in == now.launch ? PROT_READ | PROT_WRITE
                     : region.read_in == now.launch  ? PROT_READ
                                                     : PROT_NONE;
  mprotect(region.data, region.bytes, access);
}

void close_unused_buffers() {
  for (Region* region : regions) {
    if (region->written_in == now.launch) continue;
    if (has_own_pages(*region)) {
      protect_as_used(*region);
    } else if (region->memory == Memory::variable || region->memory == Memory::registered) {
      region->written_in = now.launch;
      supervisor->first_write(*region);
    }
  }
}

void open_all_buffers() {
  for (Region* region : regions) {
    if (region->written_in == now.launch)
      note_written(*region, region->data, region->bytes);
    else if (has_own_pages(*region))
      mprotect(region->data, region->bytes, PROT_READ | PROT_WRITE);
  }
}

}  // namespace

// A second fault on a buffer that may be read is a write.
bool opens_on_first_use(Region& region, const char* address) {
  if (!has_own_pages(region) || address < region.data || address >= region.data + region.bytes) return false;
  pthread_mutex_lock(&opening);
  if (region.read_in != now.launch)
    region.read_in = now.launch, supervisor->first_read(region);
  else if (region.written_in != now.launch)
    region.written_in = now.launch, supervisor->first_write(region);
  protect_as_used(region);
  pthread_mutex_unlock(&opening);
  return true;
}

Bits run_unwatched(Bits first_step, const std::vector<Bits>& watched, bool (*goes_on)(Bits), Bits& done) {
  static const bool has_other_cores = start_other_cores();
  const bool is_shared_out = has_other_cores && running->kernel->is_parallel;
  work.watched = &watched, work.goes_on = goes_on;
  work.next_step = first_step, work.done = 0, work.faulty = no_block;
  settle_last_write();
  close_unused_buffers();
  const double began = real_seconds();
  if (is_shared_out) pthread_barrier_wait(&all_cores);
  take_shares();
  if (is_shared_out) pthread_barrier_wait(&all_cores);
  report("unwatched\t%ld\t%llu\t%f", now.launch, Bits(work.done), real_seconds() - began);
  open_all_buffers();
  done = work.done;
  return work.faulty;
}

}  // namespace ke_cpu
