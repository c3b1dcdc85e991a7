// Runs each thread as a fiber. Blocks run one after another. Within a block, each wave runs to its
// next barrier before another starts, which is the order most likely to expose a missing barrier.
//
// Lanes also stop at shuffles, and at the steps of ir/control_flow.py. Those that are earliest in the
// code then go on, which is how a wave rejoins.
#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <climits>

#include "internals.h"

namespace ke_cpu {
namespace {

constexpr int max_threads = 1024, polls_before_yielding = 2000, idle_rounds_allowed = 4;
constexpr size_t stack_bytes = 1 << 20, stack_guard_bytes = 1 << 16;

enum State { ready, in_line, at_lanes, at_barrier, done };

struct Thread {
  jmp_buf context;
  bool has_fiber, has_mask, is_mask_stated, has_value, has_met, used_atomics, has_written, may_hold_a_lock;
  State state;
  const Site* site;
  Bits value, mask;
  const Exchange* met;
  Extent index;
};

Thread threads[max_threads];
Thread* current;
jmp_buf scheduler, way_out;
Exchange exchanges[64];
std::vector<const char*> arguments __attribute__((init_priority(101)));
int thread_count, votes, idle_polls;
Bits progress;
const Site* polling_site;
const bool reversed = is_set("KE_REVERSE");

char* stack_of(const Thread& thread) { return stacks_low + (&thread - threads) * stack_bytes; }

// ucontext only makes the stack. Switching with it would cost a system call each time.
__attribute__((noinline)) void pause_thread(State state) {
  settle_last_write();
  current->state = state;
  if (!_setjmp(current->context)) _longjmp(scheduler, 1);
}

void fiber() {
  for (;;) {
    running->kernel->run_thread(arguments.data());
    pause_thread(done);
  }
}

void start_fiber() {
  static ucontext_t context;
  mprotect(stack_of(*current) + stack_guard_bytes, stack_bytes - stack_guard_bytes,
           PROT_READ | PROT_WRITE);
  getcontext(&context);
  context.uc_stack.ss_sp = stack_of(*current);
  context.uc_stack.ss_size = stack_bytes;
  context.uc_link = nullptr;
  makecontext(&context, fiber, 0);
  current->has_fiber = true;
  setcontext(&context);
}

__attribute__((noinline)) void resume(Thread& thread) {
  current = &thread;
  thread_index = thread.index;
  now.thread = int(current - threads);
  now.used_atomics = thread.used_atomics, now.has_written = thread.has_written;
  if (!_setjmp(scheduler)) {
    if (current->has_fiber) _longjmp(current->context, 1);
    start_fiber();
  }
  current->used_atomics = now.used_atomics, current->has_written = now.has_written;
}

Bits lanes_in(const Thread* wave, int count, State state) {
  Bits found = 0;
  for (int i = 0; i < count; ++i) found |= Bits(wave[i].state == state) << i;
  return found;
}

// A barrier in a function counts as one, however many calls of that function were inlined.
bool is_same_barrier(const Site* a, const Site* b) {
  return a->file == b->file && a->line == b->line && a->column == b->column;
}

// CUDA waits for all the lanes of a mask, wherever they are. HIP only checks the mask.
bool waits_for_its_mask(const Thread& thread) {
  return thread.has_mask && !(thread.is_mask_stated && wave_size() == 64);
}

Bits lanes_with(const Thread* wave, int count, const Thread& leader) {
  Bits group = 0;
  for (int i = 0; i < count; ++i) {
    const Thread& other = wave[i];
    if (other.state != at_lanes || other.has_mask != leader.has_mask) continue;
    const bool may_join = waits_for_its_mask(leader) && waits_for_its_mask(other);
    if ((may_join || other.site == leader.site) && other.mask == leader.mask) group |= 1ULL << i;
  }
  return group;
}

int earliest_step(const Thread* wave, int count) {
  int least = INT_MAX;
  for (int i = 0; i < count; ++i)
    if (wave[i].state == in_line) least = std::min(least, wave[i].site->order);
  return least;
}

void note_divergence(const Thread* wave, int count, const Thread& leader, Bits chosen) {
  static long noted_in;
  if (!leader.has_value || noted_in == now.launch) return;
  for (int i = 0; i < count; ++i) {
    const bool is_expected = wave[i].state == at_lanes && (!leader.has_mask || leader.mask >> i & 1);
    if (!is_expected || !wave[i].has_value || chosen >> i & 1) continue;
    noted_in = now.launch;
    return report("diverged\t%ld\t%s", now.launch, PlaceFields(leader.site).text);
  }
}

// The lanes whose operation happens next, or none. A complete mask is certain; otherwise the
// operation earliest in the source goes first, so that its lanes can catch up with the others.
Bits next_group(Thread* wave, int count, int earliest_step) {
  const Bits waiting = lanes_in(wave, count, at_lanes);
  const auto rank = [](const Thread& t) { return std::make_pair(waits_for_its_mask(t), t.site->order); };
  Bits seen = 0, chosen = 0;
  Thread* leader = nullptr;
  for (int i = 0; i < count; ++i) {
    if (!((waiting & ~seen) >> i & 1)) continue;
    const Bits group = lanes_with(wave, count, wave[i]);
    seen |= group;
    if (wave[i].has_mask && wave[i].mask == group) return group;
    if (!leader || rank(wave[i]) < rank(*leader)) leader = &wave[i], chosen = group;
  }
  if (!leader || earliest_step < (waits_for_its_mask(*leader) ? INT_MAX : leader->site->order)) return 0;
  // CUDA lets a mask name lanes that have exited; HIP asserts that it is just the active ones.
  if (leader->is_mask_stated && wave_size() == 64 && !is_tracing)
    fault({"lane_mask", leader->site, "use __activemask(), or the form without _sync", leader->site},
          "the mask is %#llx, but the lanes that reach it are %#llx. HIP traps unless they are equal",
          leader->mask, chosen);
  note_divergence(wave, count, *leader, chosen);
  return chosen;
}

void exchange_among(Thread* wave, Bits group) {
  Exchange& exchange = exchanges[__builtin_ctzll(group)];
  exchange.active = group, exchange.ballot = 0, ++now.exchanges;
  for (int i = 0; i < 64; ++i) {
    // The hardware reads zero from a lane that is not active.
    exchange.values[i] = group >> i & 1 ? wave[i].value : 0;
    exchange.ballot |= Bits(exchange.values[i] != 0) << i;
    if (group >> i & 1) wave[i].state = ready, wave[i].met = &exchange;
  }
}

void release_steps(Thread* wave, int count, int order) {
  for (int i = 0; i < count; ++i)
    if (wave[i].state == in_line && wave[i].site->order == order) wave[i].state = ready;
}

// Returns whether every lane has finished or reached a barrier. A wave that only polls memory
// returns early, because it may be waiting for another wave.
bool run_wave(Thread* wave, int count) {
  for (idle_polls = 0; idle_polls < polls_before_yielding;) {
    for (int step = 0; step < count; ++step) {
      Thread& thread = wave[reversed ? count - 1 - step : step];
      if (thread.state == ready) resume(thread);
    }
    if (is_tracing) {
      const Bits running_on = lanes_in(wave, count, ready);
      if (join_lanes(int(wave - threads) / wave_size(), running_on)) return ++progress, false;
      if (running_on) continue;
    }
    const int step = earliest_step(wave, count);
    if (const Bits group = next_group(wave, count, step))
      exchange_among(wave, group);
    else if (step != INT_MAX)
      release_steps(wave, count, step);
    else
      return true;
  }
  return false;
}

[[noreturn]] void report_endless_wait() {
  // A lane that took a lock and left the loop cannot go on until the spinning lanes do.
  for (int i = 0; i < thread_count; ++i)
    if (threads[i].state == in_line && threads[i].may_hold_a_lock)
      fault({"deadlock", polling_site,
             "take the lock from one lane, or use an atomic for the update itself", polling_site},
            "lanes spin here on a lock that another lane of their wave holds. A wave runs in lock "
            "step, so the holder never gets to release it");
  fault({"unsupported", polling_site},
        "it waits here for a write that never comes. The executor runs one block at a time, so it "
        "cannot judge a wait for another block");
}

void run_to_barrier() {
  const int lanes = wave_size(), waves = (thread_count + lanes - 1) / lanes;
  for (int idle_rounds = 0;;) {
    const Bits before = progress;
    bool is_resting = true;
    for (int step = 0; step < waves; ++step) {
      const int first = (reversed ? waves - 1 - step : step) * lanes;
      if (!run_wave(threads + first, std::min(lanes, thread_count - first))) is_resting = false;
    }
    if (is_tracing) end_of_round();
    if (is_resting) return;
    idle_rounds = progress == before ? idle_rounds + 1 : 0;
    if (idle_rounds > idle_rounds_allowed) report_endless_wait();
  }
}

// Whether the block goes on. Every thread must be at one barrier, or all must have finished.
bool release_barrier() {
  const Thread* first = nullptr;
  int arrived = 0, excused = 0;
  for (int i = 0; i < thread_count; ++i) {
    // Both vendors let idle threads return early, and whole programs count on it.
    excused += threads[i].state == done && (is_tracing || (supervisor && !threads[i].has_written));
    if (threads[i].state != at_barrier) continue;
    if (!first) first = &threads[i];
    arrived += is_same_barrier(threads[i].site, first->site);
  }
  if (!first) return false;
  if (arrived + excused != thread_count)
    fault({"barrier_divergence", first->site, "let every thread of the block reach the same barrier",
           first->site},
          "only %d of the %d threads of block (%u, %u, %u) reach this barrier; the others have "
          "returned or wait at another",
          arrived, thread_count, block_index.x, block_index.y, block_index.z);
  votes = 0, ++now.epoch;
  for (int i = 0; i < thread_count; ++i) {
    if (threads[i].state != at_barrier) continue;
    votes += int(threads[i].value);
    threads[i].state = ready, threads[i].has_written = false;
  }
  return true;
}

void run_block() {
  begin_block();
  now.block_epoch = ++now.epoch;
  for (int i = 0; i < thread_count; ++i) {
    Thread& thread = threads[i];
    thread.state = ready, thread.used_atomics = thread.has_written = thread.may_hold_a_lock = false;
    thread.has_mask = thread.is_mask_stated = false, thread.mask = 0;
  }
  do run_to_barrier();
  while (release_barrier());
}

void require_launchable(const Launch& launch) {
  const Extent grid = launch.grid, block = launch.block;
  const Kernel& kernel = *launch.kernel;
  const double size = double(block.x) * block.y * block.z;
  if (size > max_threads)
    fault({"block_size", kernel.site, "launch smaller blocks", launch.place},
          "%s has a block of %.0f threads; the device allows 1,024", kernel.name, size);
  if (size > kernel.most_threads)
    fault({"block_size", kernel.site, "launch smaller blocks, or raise the bound", launch.place},
          "the block has %.0f threads, but __launch_bounds__ allows %zu", size, kernel.most_threads);
  if (double(grid.x) * block.x >= 0x1p32 || double(grid.y) * block.y >= 0x1p32 ||
      double(grid.z) * block.z >= 0x1p32)
    fault({"grid_size", kernel.site, "launch fewer threads, and let each loop over several elements",
           launch.place},
          "%s has 2^32 or more threads along one axis, which HIP refuses", kernel.name);
}

void reserve_stacks() {
  const size_t bytes = max_threads * stack_bytes;
  void* mapped = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) fault("executor", "there is no memory for the threads' stacks");
  stacks_low = static_cast<char*>(mapped), stacks_high = stacks_low + bytes;
}

}  // namespace

Moment now;
Extent thread_index, block_index;
const Launch* running;
__thread bool is_in_kernel;
bool launch_used_atomics;
char *stacks_low, *stacks_high;

int wave_size() {
  static const int lanes = is_set("KE_WAVEFRONT") ? std::atoi(std::getenv("KE_WAVEFRONT")) : 64;
  return lanes;
}

int lane() { return now.thread % wave_size(); }

int barrier(const Site* site, bool vote) {
  if (is_tracing) trace(Event::barrier, site);
  current->site = site;
  current->value = vote;
  pause_thread(at_barrier);
  return votes;
}

const Exchange& meet(const Site* site, Bits value) {
  if (is_tracing) trace(Event::shuffle, site);
  current->site = site, current->value = value, current->has_value = current->has_met = true;
  pause_thread(at_lanes);
  return *current->met;
}

void join(const Site* site) {
  if (is_tracing) return;
  current->site = site, current->value = 0, current->has_value = false, current->has_met = true;
  pause_thread(at_lanes);
}

void begin_lanes(Bits mask, bool is_stated) {
  current->has_mask = true, current->has_met = false, current->is_mask_stated = is_stated;
  current->mask = wave_size() == 64 ? mask : mask & 0xffffffffULL;
}

void end_lanes(const Site* site) {
  // The compiler drops an operation whose result is unused, but its mask still counts.
  if (!current->has_met) join(site);
  current->has_mask = current->is_mask_stated = false, current->mask = 0;
}

void step_in_line(const Site* site) {
  current->site = site;
  pause_thread(in_line);
}

void note_idle_poll(const Site* site) {
  ++idle_polls, polling_site = site;
  current->may_hold_a_lock = false;
}

void note_progress(bool may_be_a_lock) {
  ++progress, idle_polls = 0;
  current->may_hold_a_lock = may_be_a_lock;
}

void wait_for_the_tracer() { pause_thread(ready); }

void end_threads_but(int thread) {
  for (int i = 0; i < thread_count; ++i)
    if (i != thread && threads[i].state != done) threads[i].state = done, threads[i].has_fiber = false;
}

void abandon_launch() { _longjmp(way_out, 1); }

long long run_blocks(const Launch& launch, bool (*goes_on)(Bits blocks_done)) {
  if (!stacks_low) reserve_stacks();
  if (_setjmp(way_out)) {
    for (Thread& thread : threads) thread.has_fiber = false;
    clear_garbage();
    is_in_kernel = false;
    return -1;
  }
  is_in_kernel = true, launch_used_atomics = false, running = &launch;
  require_launchable(launch);
  const Extent grid = launch.grid, block = launch.block;
  thread_count = int(block.x * block.y * block.z);
  for (unsigned i = 0; i < unsigned(thread_count); ++i)
    threads[i].index = {i % block.x, i / block.x % block.y, i / (block.x * block.y)};
  arguments.clear();
  for (const auto& argument : launch.arguments) arguments.push_back(argument.data());
  begin_launch(launch);
  now.launch_epoch = now.epoch + 1;
  const Bits blocks = launch.blocks();
  Bits step = 0;
  for (; step < blocks && goes_on(step); ++step) {
    const Bits i = is_tracing ? sampled_block(step) : reversed ? blocks - 1 - step : step;
    block_index = {unsigned(i % grid.x), unsigned(i / grid.x % grid.y),
                unsigned(i / (Bits(grid.x) * grid.y))};
    run_block();
  }
  clear_garbage();
  is_in_kernel = false;
  return (long long)step;
}

}  // namespace ke_cpu
