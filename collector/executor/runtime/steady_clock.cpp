// A clock for whole programs that reads the same in every run, so that a seed taken from it is the
// same too. Its times are never reported, since they say nothing of a GPU.
#include <sys/time.h>

#include <cstdint>
#include <ctime>

namespace {

constexpr int64_t second = 1000000000, start = 1700000000 * second, tick = second / 1000;

int64_t next_reading() {
  static int64_t now = start;
  return __atomic_add_fetch(&now, tick, __ATOMIC_RELAXED);
}

}  // namespace

extern "C" {

int clock_gettime(clockid_t, timespec* reading) noexcept {
  const int64_t now = next_reading();
  reading->tv_sec = now / second, reading->tv_nsec = now % second;
  return 0;
}

// Under another name, since glibc before 2.31 declares the second parameter differently.
int steady_time_of_day(timeval*, void*) noexcept asm("gettimeofday");
int steady_time_of_day(timeval* reading, void*) noexcept {
  const int64_t now = next_reading();
  reading->tv_sec = now / second, reading->tv_usec = now % second / 1000;
  return 0;
}

time_t time(time_t* copy) noexcept {
  const time_t now = next_reading() / second;
  if (copy) *copy = now;
  return now;
}

clock_t clock() noexcept { return clock_t((next_reading() - start) / (second / CLOCKS_PER_SEC)); }
}
