// Members that later releases give to AMD's cooperative groups. headers.py puts them into the classes.
#pragma once
#include "ke_lanes.h"

#if HIP_VERSION_MAJOR >= 7
#define KE_NUM_THREADS
#else
#define KE_NUM_THREADS                                 \
  KE_DEVICE unsigned num_threads() const {             \
    KE_SINCE_HIP(7, 0, "a group's num_threads()");     \
    return size();                                     \
  }
#endif

// Where HIP has these, they are switched off together with its functions that take a mask.
#define KE_VOTES                                                                                 \
  KE_DEVICE __ke::Votes ballot(int vote) const {                                                 \
    KE_SINCE_HIP(6, 3, "a vote in a cooperative group");                                         \
    const __ke::Among among(ke_lanes());                                                         \
    return __ke::by_rank(ke_lanes(), __ke::ballot(vote));                                        \
  }                                                                                              \
  KE_DEVICE int any(int vote) const { return ballot(vote) != 0; }                                \
  KE_DEVICE int all(int vote) const { return ballot(!vote) == 0; }                               \
  template <class T>                                                                             \
  KE_DEVICE __ke::Votes match_any(T value) const {                                               \
    KE_SINCE_HIP(6, 3, "a match in a cooperative group");                                        \
    const __ke::Among among(ke_lanes());                                                         \
    return __ke::by_rank(ke_lanes(), __ke::alike(value));                                        \
  }                                                                                              \
  template <class T>                                                                             \
  KE_DEVICE __ke::Votes match_all(T value, int& are_alike) const {                               \
    const __ke::Votes same = match_any(value), present = ballot(true);                           \
    are_alike = same == present;                                                                 \
    return are_alike ? present : 0;                                                              \
  }

#define KE_MEMBERS_OF_thread_group KE_NUM_THREADS
#define KE_MEMBERS_OF_coalesced_group                                             \
  KE_DEVICE __ke::Lanes ke_lanes() const { return coalesced_info.member_mask; }   \
  KE_NUM_THREADS KE_VOTES
// A tile keeps its size at either width, so one of 32 threads is half a wave of 64.
#define KE_MEMBERS_OF_thread_block_tile_base                                                       \
  KE_DEVICE __ke::Lanes ke_lanes() const { return __ke::run_of(size, __ke::own_lane() / size * size); } \
  KE_VOTES

namespace __ke {

// From a bit for each lane of the wave to a bit for each thread of the group.
KE_DEVICE Votes by_rank(Lanes group, Lanes votes) {
  Lanes ranks = 0;
  for (int rank = 0; group; group &= group - 1, ++rank) ranks |= (votes >> __builtin_ctzll(group) & 1) << rank;
  return Votes(ranks);
}

}  // namespace __ke
