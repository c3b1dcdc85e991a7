// What builds/front_end/include/ke_calls.h declares, and the other ways in which code stops itself.
// Device code calls `ke_NAME` with its site. Host code calls `__ke_NAME`.
#include <algorithm>

#include "internals.h"

namespace ke_cpu {
namespace {

// Each thread of a kernel, and each turn of a loop, would say it again.
bool is_news(const void* from) {
  static struct { const void* from; long launch; } said[256];
  auto& slot = said[uintptr_t(from) / 8 % 251];
  const bool is_new = slot.from != from || slot.launch != now.launch;
  slot = {from, now.launch};
  return is_new;
}

long own_launch() { return is_in_kernel ? now.launch : 0; }

void needs_hip(Place place, const char* function, const char* release) {
  report("needs_hip\t%ld\t%s\t%s\t%s", own_launch(), function, release, PlaceFields(place).text);
}

void meaning_differs(Place place, const char* kind) {
  report("meaning\t%ld\t%s\t%s", own_launch(), kind, PlaceFields(place).text);
}

}  // namespace

extern "C" {

void ke_narrow_mask(const Site* site) {
  fault({"lane_mask", site, "use ~0ULL, or the form without _sync", site},
        "a 32-bit lane mask does not compile for a 64-lane wave (\"The mask must be a 64-bit "
        "integer\")");
}

void ke_begin_mask(const Site* site, Bits mask, int bytes) {
  if (bytes != 8 && wave_size() == 64) ke_narrow_mask(site);
  begin_lanes(mask, true);
}
void ke_begin_group(const Site*, Bits mask) { begin_lanes(mask, false); }
void ke_end_lanes(const Site* site) { end_lanes(site); }

void ke_ptx(const Site* site, const char* instruction) {
  if (wave_size() != 64) unsupported("inline PTX", site);
  fault({"inline_ptx", site, "write it in C++, or with one of HIP's functions", site},
        "the instruction %.60s is NVIDIA's PTX, which cannot be assembled for gfx942", instruction);
}

void ke_fault(const Site* site, const char* code, const char* summary, const char* fix) {
  fault({code, site, fix, site}, "%s", summary);
}
void __ke_fault(const char* code, const char* summary, const char* fix) {
  fault({code, caller(), fix, caller()}, "%s", summary);
}
void ke_unsupported(const Site* site, const char* what) { unsupported(what, site); }
void __ke_unsupported(const char* what) { unsupported(what, caller()); }
// execution.py puts the compiler's error in the place of its number.
void ke_refused(const Site*, int number) { fault("refused", "%d", number); }
void __ke_refused(int number) { fault("refused", "%d", number); }

void ke_needs_hip(const Site* site, const char* function, const char* release) {
  if (is_news(site)) needs_hip(site, function, release);
}
void __ke_needs_hip(const char* function, const char* release) {
  if (is_news(__builtin_return_address(0))) needs_hip(caller(), function, release);
}
void ke_meaning_differs(const Site* site, const char* kind) {
  if (is_news(site)) meaning_differs(site, kind);
}
void __ke_meaning_differs(const char* kind) {
  if (is_news(__builtin_return_address(0))) meaning_differs(caller(), kind);
}

void ke_undefined(const char* function) {
  fault({"does_not_compile", {}, "give every source file of the program"},
        "it does not link, as nothing defines %.300s for the device", function);
}

void ke_trap(const Site* site) { fault({"crash", site}, "%s crashed: it trapped", this_thread()); }
void ke_debugtrap(const Site* site) { ke_trap(site); }
void ke_assert_fail(const Site* site, const char* condition) {
  fault({"crash", site}, "%s crashed: its assertion `%.*s` failed", this_thread(),
        int(std::min(std::strcspn(condition, "\t\n"), size_t(300))), condition);
}

// clang calls this for -fsanitize=return. Its record of the function's place begins as a Site does.
void __ubsan_handle_missing_return(const Site* function) {
  fault({"missing_return", function, "return a value, or make the function void", function},
        "the function ends without returning a value, and clang compiles that as code that cannot "
        "be reached");
}

}  // extern "C"
}  // namespace ke_cpu
