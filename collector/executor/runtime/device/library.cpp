// A kernel's printf and malloc, which on a GPU call the host.
#include <string>

#include "../internals.h"

namespace ke_cpu {
namespace {

// The format comes first, and then the arguments. No other thread runs between them.
struct Argument {
  std::string text;
  Bits bits;
};
std::vector<Argument> arguments;

template <class... Values>
std::string formatted(const std::string& format, Values... values) {
  std::string text(size_t(std::max(std::snprintf(nullptr, 0, format.c_str(), values...), 0)), ' ');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), values...);
  return text;
}

std::string converted(const std::string& format, const Argument& argument) {
  if (format.back() == 's') return formatted(format, argument.text.c_str());
  if (std::strchr("aAeEfFgG", format.back())) return formatted(format, value_of(&argument.bits, Element::float64));
  return format.back() == 'n' ? "" : formatted(format, argument.bits);
}

void print() {
  const std::string format = arguments[0].text;
  std::string line;
  for (size_t at = 0, next = 1; at < format.size(); ++at) {
    const size_t end = format.find_first_of("%diouxXaAeEfFgGcspn", at + 1);
    if (format[at] != '%' || end == format.npos) {
      line += format[at];
      continue;
    }
    std::string one = format.substr(at, end + 1 - at);
    for (size_t star; (star = one.find('*')) != one.npos && next < arguments.size();)
      one.replace(star, 1, std::to_string(int(arguments[next++].bits)));
    line += one.back() == '%' ? "%" : next < arguments.size() ? converted(one, arguments[next++]) : "";
    at = end;
  }
  std::fputs(line.c_str(), stdout);
}

constexpr size_t heap_bytes = 64 << 20;
size_t heap_used, live_allocations;

}  // namespace

extern "C" {

Bits ke_ockl_printf_begin() { return arguments.clear(), 0; }

Bits ke_ockl_printf_append_string_n(const Site*, Bits, const char* text, Bits, int is_last) {
  arguments.push_back({text ? text : "(null)", Bits(text)});
  if (is_last) print();
  return 0;
}

Bits ke_ockl_printf_append_args(const Site*, Bits, int count, Bits a, Bits b, Bits c, Bits d, Bits e,
                                Bits f, Bits g, int is_last) {
  const Bits values[] = {a, b, c, d, e, f, g};
  for (int i = 0; i < count; ++i) arguments.push_back({"", values[i]});
  if (is_last) print();
  return 0;
}

// The heap's space is used again only once all of it has been freed.
char* ke_ockl_dm_alloc(const Site* site, size_t bytes) {
  static Region& heap = allocate(heap_bytes, Memory::device, {});
  note_written(heap, heap.data, heap.bytes);
  bytes = (bytes + 15) & ~size_t(15);
  if (bytes > heap_bytes - heap_used) unsupported("more than 64 MiB from malloc in kernels", site);
  ++live_allocations, heap_used += bytes;
  return heap.data + heap_used - bytes;
}

void ke_ockl_dm_dealloc(const Site*, char* data) {
  if (data && !--live_allocations) heap_used = 0;
}

}  // extern "C"
}  // namespace ke_cpu
