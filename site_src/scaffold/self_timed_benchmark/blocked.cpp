// Applies a small basis matrix, or its transpose, to N elements, NB of them at a time.
// Each matrix entry is loaded once for a whole block, and the block's sums are independent.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

struct Shape {
  int p, q, n, components, transposed;
  int points() const { return q * components; }
  int inputs() const { return transposed ? points() : p; }
  int outputs() const { return transposed ? p : points(); }
  int entry(int output, int input) const {
    return transposed ? input * p + output : output * p + input;
  }
};
using Values = std::vector<double>;

template <int Block>
int apply(const Shape& s, const Values& basis, const Values& in, Values& out, int first) {
  for (; first + Block <= s.n; first += Block)
    for (int row = 0; row < s.outputs(); ++row) {
      double sums[Block] = {};
      for (int k = 0; k < s.inputs(); ++k)
        for (int j = 0; j < Block; ++j) sums[j] += basis[s.entry(row, k)] * in[k * s.n + first + j];
      std::copy(sums, sums + Block, &out[row * s.n + first]);
    }
  return first;
}

// Small whole numbers, so that every order of summing gives exactly the same answer.
Values pattern(int count) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = i * 7 % 11 - 5;
  return values;
}

int main(int argc, char**) {
  const bool checking = argc > 1;
  std::printf("Blocked basis product, NB = %d\nP Q N Q_COMP TRANS MFLOPS\n", NB);
  for (int p : {3, 10})
    for (int n : {21, 1000})
      for (int transposed : {0, 1}) {
        const Shape s = {p, p + 2, n, 3, transposed};
        const Values basis = pattern(s.points() * p), in = pattern(s.inputs() * n);
        Values out(s.outputs() * n), plain(out);
        const auto blocked = [&] { apply<1>(s, basis, in, out, apply<NB>(s, basis, in, out, 0)); };
        blocked();
        if (!checking) {
          const int calls = 1 + 2000000 / (p * s.points() * n);
          const auto start = std::chrono::steady_clock::now();
          for (int call = 0; call < calls; ++call) blocked();
          const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
          std::printf("%d %d %d %d %d %.1f\n", p, s.q, n, s.components, transposed,
                      2e-6 * p * s.points() * n * calls / took.count());
        }
        for (int row = 0; row < s.outputs(); ++row)
          for (int k = 0; k < s.inputs(); ++k)
            for (int j = 0; j < n; ++j) plain[row * n + j] += basis[s.entry(row, k)] * in[k * n + j];
        if (out != plain) return 1;
      }
  return 0;
}
