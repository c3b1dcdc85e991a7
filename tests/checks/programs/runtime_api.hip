// What HIP's runtime API answers. The first expectation that fails ends the program with its line.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <thread>
#include <vector>

#define EXPECT(condition) \
  if (!(condition)) printf("line %d: %s\n", __LINE__, #condition), exit(1)
#define OK(call) EXPECT((call) == hipSuccess)
#define FAILS(call, error) EXPECT((call) == error && hipGetLastError() == error)

__constant__ int table[4];
__global__ void __launch_bounds__(256) add(int* to, int amount) { to[threadIdx.x] += amount + table[1]; }

const int n = 64, bytes = n * sizeof(int);

int* zeros() {
  int* buffer;
  OK(hipMalloc(&buffer, bytes));
  OK(hipMemset(buffer, 0, bytes));
  return buffer;
}
int* const early = zeros();

int value_at(const int* address) {
  int value;
  OK(hipDeviceSynchronize());
  OK(hipMemcpy(&value, address, 4, hipMemcpyDeviceToHost));
  return value;
}

void errors() {
  add<<<0, n>>>(early, 1);
  EXPECT(hipPeekAtLastError() == hipErrorInvalidConfiguration);
  std::thread([] { OK(hipGetLastError()); }).join();
  EXPECT(hipGetLastError() == hipErrorInvalidConfiguration);
  OK(hipGetLastError());
  EXPECT(!strcmp(hipGetErrorName(hipErrorInvalidValue), "hipErrorInvalidValue"));
  int host[2];
  void* pointer;
  FAILS(hipFree(host), hipErrorInvalidValue);
  FAILS(hipFree(early + 1), hipErrorInvalidValue);
  FAILS(hipMalloc(&pointer, size_t(1) << 50), hipErrorOutOfMemory);
  FAILS(hipMemset(host, 0, 4), hipErrorInvalidValue);
  FAILS(hipMemcpy(host, host + 1, 4, hipMemcpyHostToDevice), hipErrorInvalidValue);
  FAILS(hipGetSymbolAddress(&pointer, host), hipErrorInvalidSymbol);
  FAILS(hipHostUnregister(host), hipErrorHostMemoryNotRegistered);
  FAILS(hipSetDevice(1), hipErrorInvalidDevice);
  hipEvent_t untimed;
  float milliseconds;
  OK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
  OK(hipEventRecord(untimed));
  FAILS(hipEventElapsedTime(&milliseconds, untimed, untimed), hipErrorInvalidHandle);
}

void device() {
  hipDeviceProp_t properties;
  int width, grid, block;
  OK(hipGetDeviceProperties(&properties, 0));
  OK(hipDeviceGetAttribute(&width, hipDeviceAttributeWarpSize, 0));
  EXPECT(width == properties.warpSize);
  EXPECT(width == 32 || (properties.major == 9 && properties.minor == 4 && properties.sharedMemPerBlock == 65536));
  OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, add));
  EXPECT(block == 256 && grid * block == properties.multiProcessorCount * properties.maxThreadsPerMultiProcessor);
}

void memory() {
  int rows[2][3] = {{1, 2, 3}, {4, 5, 6}}, back[2][3] = {}, *pitched;
  size_t pitch;
  OK(hipMallocPitch((void**)&pitched, &pitch, 12, 2));
  OK(hipMemcpy2D(pitched, pitch, rows, 12, 12, 2, hipMemcpyHostToDevice));
  OK(hipMemsetD32(pitched + 1, 70000, 2));
  hipMemcpy3DParms copy = {};
  copy.srcPtr = {pitched, pitch, 12, 2}, copy.srcPos = {4, 0, 0}, copy.dstPtr = {back, 12, 12, 2};
  copy.extent = {8, 2, 1}, copy.kind = hipMemcpyDeviceToHost;
  OK(hipMemcpy3D(&copy));
  EXPECT(back[0][1] == 70000 && back[0][2] == 0 && back[1][0] == 5 && back[1][1] == 6);

  std::vector<int> registered(n);
  int* mapped;
  hipPointerAttribute_t attributes;
  OK(hipHostRegister(registered.data(), bytes, 0));
  OK(hipHostGetDevicePointer((void**)&mapped, registered.data(), 0));
  OK(hipMemcpyToSymbol(table, &rows[1][1], 4, 4));
  add<<<1, n>>>(mapped, 1);
  OK(hipPointerGetAttributes(&attributes, mapped + 1));
  EXPECT(attributes.type == hipMemoryTypeHost);
  OK(hipHostUnregister(registered.data()));
  EXPECT(registered[n - 1] == 6);
  OK(hipPointerGetAttributes(&attributes, mapped));
  EXPECT(attributes.type == hipMemoryTypeUnregistered);
  OK(hipMemcpyToSymbol(table, &back[0][2], 4, 4));
}

void threads() {
  std::vector<std::thread> workers;
  for (int amount : {1, 2, 3})
    workers.emplace_back([amount] {
      int* own = zeros();
      OK(hipMemsetD32(own, amount, n));
      EXPECT(value_at(own) == amount);
      OK(hipFree(own));
    });
  for (std::thread& worker : workers) worker.join();
}

hipGraph_t captured(hipStream_t stream, int* buffer, int amount) {
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add<<<1, n, 0, stream>>>(buffer, amount);
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

void graphs(hipStream_t stream) {
  int* buffer = zeros();
  hipGraphExec_t executable;
  const hipGraph_t child = captured(stream, buffer, 1);
  EXPECT(value_at(buffer) == 0);
  OK(hipGraphInstantiate(&executable, child, nullptr, nullptr, 0));
  OK(hipGraphLaunch(executable, stream));
  hipGraphNode_t kernel, nested, host;
  hipGraphExecUpdateResult result;
  OK(hipGraphExecUpdate(executable, captured(stream, buffer, 10), &kernel, &result));
  OK(hipGraphLaunch(executable, stream));
  EXPECT(value_at(buffer) == 11);

  // The host node is added first, and must still run last.
  static int seen, *pinned;
  OK(hipHostMalloc(&pinned, 4));
  hipGraph_t graph;
  hipGraphNode_t copy;
  int amount = 100;
  void* arguments[] = {&buffer, &amount};
  hipKernelNodeParams launch = {};
  launch.func = (void*)add, launch.blockDim = n, launch.gridDim = 1, launch.kernelParams = arguments;
  const hipHostNodeParams function = {[](void*) { seen = *pinned; }, nullptr};
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddHostNode(&host, graph, nullptr, 0, &function));
  OK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(hipGraphAddChildGraphNode(&nested, graph, &kernel, 1, child));
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &nested, 1, pinned, buffer, 4, hipMemcpyDeviceToHost));
  OK(hipGraphAddDependencies(graph, &copy, &host, 1));
  OK(hipGraphDestroy(child));
  EXPECT(hipGraphExecUpdate(executable, graph, &copy, &result) == hipErrorGraphExecUpdateFailure);
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  amount = 1000;
  OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(seen == 112);
  OK(hipGraphExecKernelNodeSetParams(executable, kernel, &launch));
  OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(seen == 1113);
  OK(hipGraphAddDependencies(graph, &host, &kernel, 1));
  FAILS(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0), hipErrorInvalidValue);
}

void capture_errors(hipStream_t stream) {
  hipGraph_t graph;
  void* pointer;
  FAILS(hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal), hipErrorStreamCaptureUnsupported);
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  FAILS(hipMalloc(&pointer, 4), hipErrorStreamCaptureUnsupported);
  FAILS(hipMemset(early, 0, 4), hipErrorStreamCaptureImplicit);
  FAILS(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureInvalidated);

  hipStream_t fork;
  hipEvent_t event;
  OK(hipStreamCreate(&fork));
  OK(hipEventCreate(&event));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  OK(hipMalloc(&pointer, 4));
  OK(hipEventRecord(event, stream));
  OK(hipStreamWaitEvent(fork, event));
  add<<<1, n, 0, fork>>>(early, 1);
  FAILS(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureUnjoined);
  EXPECT(value_at(early) == 0);
}

int main() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  errors(), device(), memory(), graphs(stream), capture_errors(stream);
  threads();
}
