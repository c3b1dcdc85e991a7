// cuRAND's generators for the host's API. With its names changed, this is hipRAND too.
//
// Every kind is Philox, whose nth number depends only on the seed and on n. The distributions are
// those of NVIDIA's header.
#include <cmath>

#define QUALIFIERS static inline
#include <curand_kernel.h>

#include "calls.h"

using namespace ke_cpu;

struct curandGenerator_st {
  bool is_for_the_host;
  Bits seed, first, offset;  // a new seed starts again from `first`
  hipStream_t stream;
};

namespace {

using Status = curandStatus_t;
using Generator = curandGenerator_t;
constexpr Status success = CURAND_STATUS_SUCCESS, no_generator = CURAND_STATUS_NOT_INITIALIZED;

enum class Distribution : long { bits, uniform, normal, log_normal, poisson };

struct Draws {
  void* to;
  Element element;
  Distribution distribution;
  Bits count, seed, offset;
  double mean, deviation;
};

double drawn(const Draws& draws, Bits position) {
  if (draws.distribution == Distribution::poisson) {
    curandStatePhilox4_32_10_t state;
    curand_init(draws.seed, position, 0, &state);
    return curand_poisson(&state, draws.mean);
  }
  const uint4 bits = curand_Philox4x32_10(make_uint4(unsigned(position), unsigned(position >> 32), 0, 0),
                                          make_uint2(unsigned(draws.seed), unsigned(draws.seed >> 32)));
  const bool is_double = draws.element == Element::float64;
  if (draws.distribution == Distribution::bits) return bits.x;
  if (draws.distribution == Distribution::uniform)
    return is_double ? _curand_uniform_double_hq(bits.x, bits.y) : _curand_uniform(unsigned(bits.x));
  const double standard = is_double ? _curand_box_muller_double(bits.x, bits.y, bits.z, bits.w).x : _curand_box_muller(bits.x, bits.y).x;
  const double normal = draws.mean + draws.deviation * standard;
  return draws.distribution == Distribution::normal ? normal : std::exp(normal);
}

void draw(const Draws& draws) {
  for (Bits i = 0; i < draws.count; ++i) {
    const double value = drawn(draws, draws.offset + i);
    if (draws.element == Element::float32) static_cast<float*>(draws.to)[i] = float(value);
    if (draws.element == Element::float64) static_cast<double*>(draws.to)[i] = value;
    if (draws.element == Element::uint32) static_cast<unsigned*>(draws.to)[i] = unsigned(value);
  }
}

void draw_on_the_device(const char* const* arguments) {
  const Draws& draws = *reinterpret_cast<const Draws*>(*arguments);
  will_write(static_cast<char*>(draws.to), draws.count * bytes_of(draws.element));
  draw(draws);
}

Status generate(const char* name, Generator generator, void* to, Element element, size_t count, Distribution distribution,
                double mean = 0, double deviation = 0) {
  if (!generator) return no_generator;
  const bool is_in_pairs = distribution == Distribution::normal || distribution == Distribution::log_normal;
  if (is_in_pairs && count % 2) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
  const Draws draws = {to, element, distribution, count, generator->seed, generator->offset, mean, deviation};
  generator->offset += count;
  if (generator->is_for_the_host || !count) return draw(draws), success;
  const hipError_t error = issue_call(name, count, draw_on_the_device, &draws, sizeof draws, {{"output", &draws.to, element}}, generator->stream);
  return error ? CURAND_STATUS_LAUNCH_FAILURE : success;
}

Status create(Generator* generator, curandRngType_t kind, bool is_for_the_host) {
  if (kind >= CURAND_RNG_QUASI_DEFAULT) unsupported("a quasirandom generator", caller());
  return *generator = new curandGenerator_st{is_for_the_host}, success;
}

}  // namespace

Status curandCreateGenerator(Generator* generator, curandRngType_t kind) { return create(generator, kind, false); }
Status curandCreateGeneratorHost(Generator* generator, curandRngType_t kind) { return create(generator, kind, true); }
Status curandDestroyGenerator(Generator g) { return g ? (delete g, success) : no_generator; }
Status curandGetVersion(int* version) { return *version = CURAND_VERSION, success; }
Status curandSetStream(Generator g, hipStream_t stream) { return g ? (g->stream = stream, success) : no_generator; }
Status curandSetPseudoRandomGeneratorSeed(Generator g, Bits seed) { return g ? (g->seed = seed, g->offset = g->first, success) : no_generator; }
Status curandSetGeneratorOffset(Generator g, Bits offset) { return g ? (g->offset = g->first = offset, success) : no_generator; }
Status curandSetGeneratorOrdering(Generator g, curandOrdering_t) { return g ? success : no_generator; }
Status curandGenerateSeeds(Generator g) { return g ? success : no_generator; }

Status curandGenerate(Generator g, unsigned* to, size_t count) {
  return generate(__func__, g, to, Element::uint32, count, Distribution::bits);
}
Status curandGeneratePoisson(Generator g, unsigned* to, size_t count, double mean) {
  return generate(__func__, g, to, Element::uint32, count, Distribution::poisson, mean);
}

#define KE_DISTRIBUTIONS(Suffix, T, element)                                                       \
  Status curandGenerateUniform##Suffix(Generator g, T* to, size_t count) {                         \
    return generate(__func__, g, to, element, count, Distribution::uniform);                       \
  }                                                                                                \
  Status curandGenerateNormal##Suffix(Generator g, T* to, size_t count, T mean, T deviation) {     \
    return generate(__func__, g, to, element, count, Distribution::normal, mean, deviation);       \
  }                                                                                                \
  Status curandGenerateLogNormal##Suffix(Generator g, T* to, size_t count, T mean, T deviation) {  \
    return generate(__func__, g, to, element, count, Distribution::log_normal, mean, deviation);   \
  }
KE_DISTRIBUTIONS(, float, Element::float32)
KE_DISTRIBUTIONS(Double, double, Element::float64)
