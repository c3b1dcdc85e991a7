// Runs the blocks of a launch. Those of a large one are watched only in part: as many as a budget
// allows, and then a sample of the rest. The others go to unwatched.cpp.
#include <algorithm>
#include <set>

#include "internals.h"

namespace ke_cpu {
namespace {

// In accesses and switches, not seconds, so that every machine takes the same sample.
constexpr Bits budget_for_a_new_kernel = 40'000'000, budget_for_a_known_kernel = 8'000'000;
constexpr int spread_blocks = 8;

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

Bits budget_of(const Kernel& kernel) {
  static auto& known = *new std::set<const Kernel*>;
  if (!supervisor || !(kernel.run_unwatched || kernel.run_row)) return ~0ULL;
  return known.insert(&kernel).second ? budget_for_a_new_kernel : budget_for_a_known_kernel;
}

// The grid's corners, since the last block along each axis is the ragged one; and then some between.
std::vector<Bits> sample_of(const Launch& launch, size_t& corners) {
  const Extent grid = launch.grid;
  std::vector<Bits> sample;
  for (int corner = 0; corner < 8; ++corner)
    sample.push_back((corner & 1) * (grid.x - 1) +
                     Bits(grid.x) * ((corner >> 1 & 1) * (grid.y - 1) + Bits(grid.y) * (corner >> 2) * (grid.z - 1)));
  corners = sample.size();
  double share = 0;
  for (int i = 0; i < spread_blocks; ++i) {
    share += share < 0.382 ? 0.618034 : -0.381966;
    sample.push_back(Bits(share * double(launch.blocks())));
  }
  return sample;
}

bool run_watched(const Launch& launch, bool (*goes_on)(Bits), BlocksRun& run) {
  const Bits blocks = launch.blocks(), budget = budget_of(*launch.kernel);
  Bits step = 0;
  for (now.events = 0; step < blocks && now.events < budget; ++step, ++run.watched) {
    if (!goes_on(step)) return true;
    if (!run_block(is_tracing ? sampled_block(step) : block_at(step), true)) return false;
  }
  if (step == blocks) return true;
  size_t corners;
  std::set<Bits> watched;
  const std::vector<Bits> sample = sample_of(launch, corners);
  for (size_t i = 0; i < sample.size() && (i < corners || now.events < 2 * budget); ++i) {
    if (block_at(sample[i]) < step || !watched.insert(sample[i]).second) continue;
    if (!goes_on(run.watched)) return true;
    if (!run_block(sample[i], true)) return false;
    ++run.watched;
  }
  clear_garbage();
  const Bits faulty = run_unwatched(step, {watched.begin(), watched.end()}, goes_on, run.unwatched);
  if (faulty == no_block) return true;
  // Watched, it faults with a line and a name.
  if (run_block(faulty, true))
    report_diagnostic("fault", {"crash", launch.kernel->site}, "a block that was not watched crashed");
  return false;
}

}  // namespace

const Launch* running;
std::vector<const char*> argument_addresses __attribute__((init_priority(101)));

// It is its own inverse.
Bits block_at(Bits step) { return is_reversed ? running->blocks() - 1 - step : step; }

BlocksRun run_blocks(const Launch& launch, bool (*goes_on)(Bits blocks_done)) {
  BlocksRun run;
  is_in_kernel = true, launch_used_atomics = false, running = &launch;
  argument_addresses.clear();
  for (const auto& argument : launch.arguments) argument_addresses.push_back(argument.data());
  now.launch_epoch = now.epoch + 1;
  const auto begin = [] { require_launchable(*running), begin_launch(*running); };
  run.has_faulted = !ends_well(begin) || !run_watched(launch, goes_on, run);
  clear_garbage();
  is_in_kernel = false;
  return run;
}

}  // namespace ke_cpu
