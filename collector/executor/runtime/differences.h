// Whether two versions of a buffer differ by more than rounding.
#pragma once
#include <algorithm>
#include <cmath>
#include <string>

#include "internals.h"

namespace ke_cpu {

struct Difference {
  size_t count = 0, first = 0, end = 0;  // `first` and `end` are offsets in bytes
  const char* member = "";
  std::string actual, expected;
};

inline Element sole_element(const Region& region) {
  const bool has_one = region.layout && region.layout->fields.count == 1;
  return has_one ? region.layout->fields.items->element : Element::unknown;
}

// NVIDIA's 8-bit floats and gfx942's have other bits for the same values.
inline void convert_fp8(char* data, size_t bytes, Element from, Element to) {
  if (from == to || from < Element::e4m3 || to < Element::e4m3) return;
  for (size_t at = 0; at < bytes; ++at) data[at] = char(small_float(value_of(data + at, from), to));
}

class Comparer {
 public:
  explicit Comparer(const Region& region) {
    if (region.layout && region.layout->fields.count) {
      stride_ = region.layout->bytes;
      fields_.assign(region.layout->fields.begin(), region.layout->fields.end());
    } else {
      fields_ = {{"", 0, region.bytes % 4 ? Element::uint8 : Element::unknown}};
      stride_ = bytes_of(fields_[0].element);
    }
  }

  Difference compare(const char* actual, const char* expected, size_t bytes) const {
    Difference found;
    if (std::memcmp(actual, expected, bytes))
      for (const Field& field : fields_) compare_field(field, actual, expected, bytes, found);
    return found;
  }

  bool holds_the_same_values(const char* actual, const char* expected, size_t bytes) const {
    const size_t width = std::min(stride_ & -stride_, size_t(8));
    const auto sorted = [&](const char* data) {
      std::vector<uint64_t> values(bytes / width);
      for (size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], data + i * width, width);
      std::sort(values.begin(), values.end());
      return values;
    };
    return sorted(actual) == sorted(expected);
  }

 private:
  void compare_field(const Field& field, const char* actual, const char* expected, size_t bytes,
                     Difference& found) const {
    const size_t width = bytes_of(field.element);
    // The tolerance is wide, to allow long sums in another order. A wrong width gives far larger errors.
    const double share = width == 1 ? 0.3 : width == 2 ? 4e-2 : width == 8 ? 1e-5 : 2e-3;
    double floor = -1;
    for (size_t at = field.offset; at + width <= bytes; at += stride_) {
      if (!std::memcmp(actual + at, expected + at, width)) continue;
      const Element element = std::min(guessed(actual + at, field), guessed(expected + at, field));
      if (element >= Element::half) {
        if (floor < 0) floor = share * mean_size(field, expected, bytes);
        const double a = value_of(actual + at, element), b = value_of(expected + at, element);
        if (std::fabs(a - b) <= floor + share * std::fabs(b) || (a != a && b != b)) continue;
      }
      if (field.element == Element::unknown && is_low_half_of_a_double(actual, expected, at, bytes)) continue;
      if (!found.count++ || at < found.first) {
        found.first = at, found.member = field.name;
        found.actual = printed(actual + at, element), found.expected = printed(expected + at, element);
      }
      found.end = std::max(found.end, at + width);
    }
  }

  // A word of unknown type is taken for a float where it has a likely size as one.
  static Element guessed(const char* at, const Field& field) {
    if (field.element != Element::unknown) return field.element;
    const double size = std::fabs(value_of(at, Element::float32));
    return size == 0 || (size > 1e-20 && size < 1e20) ? Element::float32 : Element::int32;
  }

  static bool is_low_half_of_a_double(const char* actual, const char* expected, size_t at, size_t bytes) {
    if (at % 8 || at + 8 > bytes) return false;
    const double a = value_of(actual + at, Element::float64), b = value_of(expected + at, Element::float64);
    return std::fabs(b) > 1e-30 && std::fabs(b) < 1e30 && std::fabs(a - b) < 1e-10 * std::fabs(b);
  }

  static std::string printed(const char* at, Element element) {
    char text[32];
    unsigned long long bits = 0;
    std::memcpy(&bits, at, bytes_of(element));
    if (element == Element::int64 || element == Element::uint64)
      std::snprintf(text, sizeof text, element == Element::int64 ? "%lld" : "%llu", bits);
    else
      std::snprintf(text, sizeof text, element >= Element::half ? "%.8g" : "%.0f", value_of(at, element));
    return text;
  }

  // Extremes such as FLT_MAX mark "no value", and would excuse any difference.
  double mean_size(const Field& field, const char* data, size_t bytes) const {
    double total = 0, count = 0;
    for (size_t at = field.offset; at + bytes_of(field.element) <= bytes; at += stride_) {
      const Element element = guessed(data + at, field);
      const double size = element >= Element::half ? std::fabs(value_of(data + at, element)) : 0;
      if (size > 0 && size < 1e20) total += size, ++count;
    }
    return count ? total / count : 0;
  }

  std::vector<Field> fields_;
  size_t stride_;
};

}  // namespace ke_cpu
