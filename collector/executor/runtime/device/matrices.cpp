// The MFMA instructions. Their layouts follow AMD's CDNA 3 instruction set guide.
#include "../internals.h"

namespace ke_cpu {
namespace {

void gather(const Site* site, const char* own, int items, Element element, double values[64][8]) {
  const size_t width = bytes_of(element);
  Bits bits = 0;
  std::memcpy(&bits, own, items * width);
  const Exchange& met = meet(site, bits);
  if (~met.active) unsupported("an MFMA that only some lanes reach", site);
  for (int i = 0; i < 64; ++i)
    for (int k = 0; k < items; ++k)
      values[i][k] = value_of(reinterpret_cast<const char*>(&met.values[i]) + k * width, element);
}

}  // namespace

// D = A B + C for several separate M x K by K x M products, spread over a wave's registers.
extern "C" void ke_multiply_matrices(const Site* site, const char* a, const char* b, const char* c,
                                     int cbsz, int abid, int blgp, unsigned a_element,
                                     unsigned b_element, unsigned sum_element, int M, int K,
                                     int sums, char* d) {
  const Element sum = Element(sum_element);
  const size_t width = bytes_of(sum);
  std::memcpy(d, c, sums * width);
  // A traced kernel's results are never read.
  if (is_tracing) return;
  if (wave_size() != 64) unsupported("a matrix core at 32 lanes", site);
  if (cbsz || abid || blgp) unsupported("an MFMA that broadcasts or swaps its inputs", site);
  const int blocks = 64 * sums / (M * M), items = K * M * blocks / 64;
  double of_a[64][8], of_b[64][8];
  gather(site, a, items, Element(a_element), of_a), gather(site, b, items, Element(b_element), of_b);
  // A lane holds `height` consecutive rows. Small blocks lie side by side, large ones one by one.
  const int height = width == 8 ? 1 : 4;
  const int abreast = (64 * height + M * M - 1) / (M * M), runs = 64 / abreast / M;
  const int groups = M / (height * runs), column = lane() % M, run = lane() / M % runs;
  for (int place = 0; place < sums; ++place, d += width) {
    const int row = place % height + height * (run + runs * (place / height % groups));
    const int block = lane() / (M * runs) + abreast * (place / (height * groups));
    double total = value_of(d, sum);
    for (int k = 0; k < K; ++k) {
      const int first_lane = M * (block + blocks * (k / items));
      total += of_a[first_lane + row][k % items] * of_b[first_lane + column][k % items];
    }
    if (sum == Element::float64) *reinterpret_cast<double*>(d) = total;
    if (sum == Element::float32) *reinterpret_cast<float*>(d) = float(total);
    if (sum == Element::int32) *reinterpret_cast<int*>(d) = int((long long)total);
  }
}

// For ke_wmma.h at 32 lanes. No lane leaves until all have copied.
extern "C" void ke_gather_lanes(const Site* site, const char* own, int bytes, char* all) {
  const Exchange& met = meet(site, Bits(own));
  if (__builtin_popcountll(met.active) != wave_size()) unsupported("an mma_sync that only some lanes reach", site);
  for (int i = 0; i < wave_size(); ++i) std::memcpy(all + i * bytes, reinterpret_cast<const char*>(met.values[i]), bytes);
  meet(site, 0);
}

}  // namespace ke_cpu
