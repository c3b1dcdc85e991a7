// The numbers that a buffer may hold. The small floats are done in software, as a CPU lacks them.
#include <algorithm>
#include <cmath>

#include "internals.h"

namespace ke_cpu {
namespace {

enum class Specials { ieee, nan_only, unsigned_zero };
struct Format {
  int exponent_bits, mantissa_bits, bias;
  Specials specials;
};

Format format_of(Element element) {
  switch (element) {
    case Element::half: return {5, 10, 15, Specials::ieee};
    case Element::bfloat: return {8, 7, 127, Specials::ieee};
    case Element::e4m3: return {4, 3, 7, Specials::nan_only};
    case Element::e5m2: return {5, 2, 15, Specials::ieee};
    case Element::e4m3_fnuz: return {4, 3, 8, Specials::unsigned_zero};
    default: return {5, 2, 16, Specials::unsigned_zero};
  }
}

unsigned sign_bit(Format format) { return 1u << (format.exponent_bits + format.mantissa_bits); }

unsigned largest_finite(Format format) {
  const unsigned all = sign_bit(format) - 1;
  if (format.specials == Specials::ieee) return all - (1u << format.mantissa_bits);
  return format.specials == Specials::nan_only ? all - 1 : all;
}

unsigned not_a_number(Format format) {
  return format.specials == Specials::unsigned_zero ? sign_bit(format) : sign_bit(format) - 1;
}

float decode(unsigned bits, Format format) {
  const unsigned rest = bits & (sign_bit(format) - 1), largest = largest_finite(format);
  if (bits == not_a_number(format)) return NAN;
  float size = format.specials == Specials::ieee && rest == largest + 1 ? INFINITY : NAN;
  if (rest <= largest) {
    // Laid out as a float it is too small by a power of two, subnormals included.
    const uint32_t moved = rest << (23 - format.mantissa_bits), scale = (254u - format.bias) << 23;
    float factor;
    std::memcpy(&size, &moved, sizeof size), std::memcpy(&factor, &scale, sizeof factor);
    size *= factor;
  }
  return bits & sign_bit(format) ? -size : size;
}

template <class T>
T read(const void* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

}  // namespace

size_t bytes_of(Element element) {
  constexpr size_t bytes[] = {4, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 1, 1};
  return bytes[size_t(element)];
}

double value_of(const void* data, Element element) {
  switch (element) {
    case Element::int8: return read<int8_t>(data);
    case Element::uint8: return read<uint8_t>(data);
    case Element::int16: return read<int16_t>(data);
    case Element::uint16: return read<uint16_t>(data);
    case Element::unknown:
    case Element::int32: return read<int32_t>(data);
    case Element::uint32: return read<uint32_t>(data);
    case Element::int64: return double(read<int64_t>(data));
    case Element::uint64: return double(read<uint64_t>(data));
    case Element::float32: return read<float>(data);
    case Element::float64: return read<double>(data);
    case Element::half:
    case Element::bfloat: return decode(read<uint16_t>(data), format_of(element));
    default: return decode(read<uint8_t>(data), format_of(element));
  }
}

unsigned small_float(double value, Element element) {
  const Format format = format_of(element);
  if (std::isnan(value)) return not_a_number(format);
  const double size = std::fabs(value);
  const unsigned largest = largest_finite(format);
  double bits = largest + 1.0;
  if (std::isfinite(size)) {
    const int exponent = size == 0 ? 1 - format.bias : std::max(std::ilogb(size), 1 - format.bias);
    bits = std::ldexp(exponent + format.bias - 1, format.mantissa_bits);
    bits += std::nearbyint(std::ldexp(size, format.mantissa_bits - exponent));
  }
  if (bits > largest && format.specials != Specials::ieee) return not_a_number(format);
  const unsigned rest = unsigned(std::min(bits, largest + 1.0));
  const bool is_signed = std::signbit(value) && (rest || format.specials != Specials::unsigned_zero);
  return rest | (is_signed ? sign_bit(format) : 0);
}

// LLVM calls these for conversions that the CPU lacks, and older C libraries do not have them. The
// result travels in the low bits of a float's register.
extern "C" {
float __truncdfbf2(double value) {
  const uint32_t bits = small_float(value, Element::bfloat);
  return read<float>(&bits);
}
float __truncsfbf2(float value) { return __truncdfbf2(value); }
}

}  // namespace ke_cpu
