// cub's device algorithms, against answers worked out by hand.
#include <cub/cub.cuh>  // which brings <vector>, as hipCUB does

int wrong;
cub::CachingDeviceAllocator allocator(true);
#define EXPECT(...) wrong += !(__VA_ARGS__) && printf("line %d is false\n", __LINE__)
#define RUN(algorithm, ...)                                  \
  {                                                          \
    void* storage = nullptr;                                 \
    size_t bytes = 0;                                        \
    CubDebugExit(cub::algorithm(storage, bytes, __VA_ARGS__)); \
    CubDebugExit(allocator.DeviceAllocate(&storage, bytes)); \
    CubDebugExit(cub::algorithm(storage, bytes, __VA_ARGS__)); \
    CubDebugExit(allocator.DeviceFree(storage));             \
  }

template <class T>
T* array(std::vector<T> items) {
  T* data;
  cudaMalloc(&data, items.size() * sizeof(T));
  cudaMemcpy(data, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice);
  return data;
}
template <class T>
bool begins(const T* data, std::vector<T> expected) {
  std::vector<T> found(expected.size());
  cudaMemcpy(found.data(), data, found.size() * sizeof(T), cudaMemcpyDeviceToHost);
  return found == expected;
}

struct IsOdd {
  __device__ bool operator()(int x) const { return x & 1; }
};

int main() {
  using Ints = std::vector<int>;
  int *x = array<int>({3, 3, -1, 8, 8, 8, 0}), *a = array(Ints(7)), *b = array(Ints(7)), *count = array(Ints(1));
  int* offsets = array<int>({0, 2, 2, 7});
  RUN(DeviceReduce::Sum, cub::CountingInputIterator<int>(1), a, 1000) EXPECT(begins(a, {500500}));
  RUN(DeviceReduce::Min, x, a, 7) EXPECT(begins(a, {-1}));
  RUN(DeviceReduce::Sum, cub::TransformInputIterator<int, IsOdd, int*>(x, IsOdd()), a, 7) EXPECT(begins(a, {3}));
  RUN(DeviceReduce::ArgMax, x, reinterpret_cast<cub::KeyValuePair<int, int>*>(a), 7) EXPECT(begins(a, {3, 8}));
  RUN(DeviceSegmentedReduce::Sum, x, a, 3, offsets, offsets + 1) EXPECT(begins(a, {6, 0, 23}));
  RUN(DeviceScan::ExclusiveSum, x, a, 7) EXPECT(begins(a, {0, 3, 6, 5, 13, 21, 29}));
  RUN(DeviceScan::InclusiveScan, x, a, cub::Min(), 4) EXPECT(begins(a, {3, 3, -1, -1}));
  RUN(DeviceSelect::If, x, a, count, 7, IsOdd()) EXPECT(begins(a, {3, 3, -1}) && begins(count, {3}));
  RUN(DeviceSelect::Flagged, x, offsets, a, count, 4) EXPECT(begins(a, {3, -1, 8}));
  RUN(DeviceSelect::Unique, x, cub::DiscardOutputIterator<>(), count, 7) EXPECT(begins(count, {4}));
  RUN(DeviceRunLengthEncode::Encode, x, a, b, count, 7) EXPECT(begins(a, {3, -1, 8, 0}) && begins(b, {2, 1, 3, 1}));
  RUN(DeviceRunLengthEncode::NonTrivialRuns, x, a, b, count, 7) EXPECT(begins(a, {0, 3}) && begins(b, {2, 3}));
  RUN(DeviceHistogram::HistogramEven, x, a, 3, 0, 8, 7) EXPECT(begins(a, {3, 0}));
  RUN(DeviceHistogram::HistogramRange, x, a, 4, offsets, 7) EXPECT(begins(a, {1, 0, 2}));
  RUN(DeviceRadixSort::SortKeysDescending, x, a, 7) EXPECT(begins(a, {8, 8, 8, 3, 3, 0, -1}));
  RUN(DeviceRadixSort::SortKeys, x, a, 7, 1, 3) EXPECT(begins(a, {8, 8, 8, 0, 3, 3, -1}));
  cub::DoubleBuffer<float> keys(array<float>({2.5, -1, 0, -7}), array<float>({0, 0, 0, 0}));
  cub::DoubleBuffer<int> values(x, a);
  RUN(DeviceRadixSort::SortPairs, keys, values, 4)
  EXPECT(begins(keys.Current(), {-7, -1, 0, 2.5}) && begins(values.Current(), {8, 3, -1, 3}));
  return wrong;
}
