// Ways to divide a cooperative group that later releases of HIP have.
#pragma once

namespace cooperative_groups {

template <class Group, class = decltype(std::declval<Group>().ke_lanes())>
KE_DEVICE coalesced_group binary_partition(const Group& parent, __ke::Int side) {
  struct Part : coalesced_group {
    KE_DEVICE explicit Part(__ke::Lanes lanes) : coalesced_group(lanes) {}
  };
  KE_SINCE_HIP(6, 3, "binary_partition");
  const __ke::Among among(parent.ke_lanes());
  return Part(__ke::alike(int(side.value != 0)));
}

#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR < 701
template <unsigned Size, unsigned Outer, class Parent>
KE_DEVICE thread_block_tile<Size> tiled_partition(const thread_block_tile<Outer, Parent>& parent) {
  static_assert(Size <= Outer, "a tile cannot be larger than its parent");
  struct Part : thread_block_tile<Size> {
    KE_DEVICE explicit Part(unsigned rank) : thread_block_tile<Size>(tiled_partition<Size>(this_thread_block())) {
      this->coalesced_info.tiled_info.meta_group_rank = rank;
      this->coalesced_info.tiled_info.meta_group_size = Outer / Size;
    }
  };
  KE_SINCE_HIP(7, 1, "a tile of a tile");
  const Part part(parent.thread_rank() / Size);
  return static_cast<const thread_block_tile<Size>&>(part);
}
#endif

}  // namespace cooperative_groups
