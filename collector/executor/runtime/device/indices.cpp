// Where a thread is, and what time it is. ir/intrinsics.py says how these functions get their names.
#include "../internals.h"

namespace ke_cpu {
namespace {

unsigned along(const Extent& extent, unsigned axis) {
  return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}

unsigned lower_lanes(unsigned mask, int first_lane) {
  return __builtin_popcount(mask & unsigned(((1ULL << lane()) - 1) >> first_lane));
}

// The clock only counts up, so that a loop which waits on it ends.
Bits tick() {
  static Bits ticks;
  return ticks += 1000;
}

}  // namespace

extern "C" {

size_t ke_ockl_get_local_id(const Site*, unsigned axis) { return along(thread_index, axis); }
size_t ke_ockl_get_group_id(const Site*, unsigned axis) { return along(block_index, axis); }
size_t ke_ockl_get_local_size(const Site*, unsigned axis) { return along(running->block, axis); }
size_t ke_ockl_get_num_groups(const Site*, unsigned axis) { return along(running->grid, axis); }
size_t ke_ockl_get_global_size(const Site*, unsigned axis) {
  return size_t(along(running->grid, axis)) * along(running->block, axis);
}
size_t ke_ockl_get_global_id(const Site*, unsigned axis) {
  return size_t(along(block_index, axis)) * along(running->block, axis) + along(thread_index, axis);
}
int ke_ockl_grid_is_valid(const Site*) { return true; }
unsigned ke_ockl_lane_u32(const Site*) { return lane(); }

unsigned ke_amdgcn_workitem_id_x(const Site*) { return thread_index.x; }
unsigned ke_amdgcn_workitem_id_y(const Site*) { return thread_index.y; }
unsigned ke_amdgcn_workitem_id_z(const Site*) { return thread_index.z; }
unsigned ke_amdgcn_workgroup_id_x(const Site*) { return block_index.x; }
unsigned ke_amdgcn_workgroup_id_y(const Site*) { return block_index.y; }
unsigned ke_amdgcn_workgroup_id_z(const Site*) { return block_index.z; }
unsigned ke_amdgcn_wavefrontsize(const Site*) { return wave_size(); }
unsigned ke_amdgcn_mbcnt_lo(const Site*, unsigned mask, unsigned base) { return base + lower_lanes(mask, 0); }
unsigned ke_amdgcn_mbcnt_hi(const Site*, unsigned mask, unsigned base) { return base + lower_lanes(mask, 32); }
// HIP reads a CU's number from a hardware register.
unsigned ke_amdgcn_s_getreg(const Site*, unsigned) { return 0; }

bool ke_amdgcn_is_private(const Site*, const char* address) { return address >= stacks_low && address < stacks_high; }
bool ke_amdgcn_is_shared(const Site*, const char* address) {
  const Region* region = find_region(address);
  return region && region->is_shared();
}

Bits ke_readcyclecounter(const Site*) { return tick(); }
Bits ke_readsteadycounter(const Site*) { return tick(); }
Bits ke_amdgcn_s_memtime(const Site*) { return tick(); }
Bits ke_amdgcn_s_memrealtime(const Site*) { return tick(); }
Bits ke_ockl_steadyctr_u64(const Site*) { return tick(); }

// These affect only timing, and never the result.
void ke_amdgcn_s_sleep() {}
void ke_amdgcn_s_waitcnt() {}
void ke_amdgcn_s_setprio() {}
void ke_amdgcn_sched_barrier() {}
void ke_amdgcn_sched_group_barrier() {}
void ke_amdgcn_iglp_opt() {}

}  // extern "C"
}  // namespace ke_cpu
