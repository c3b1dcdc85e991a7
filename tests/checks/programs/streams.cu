// Each case is right as it stands, and has one fault when the argument names it.
// A comment marks the line that is that fault's cause.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <thread>

__global__ void put(int* to, int value) { to[threadIdx.x] = value; }
__global__ void add(int* to, const int* from) {
  to[threadIdx.x] += from[threadIdx.x];  // symptom
}
__global__ void count(int* total) { atomicAdd(total, 1); }
__global__ void every_other(char* to, int first) { to[2 * threadIdx.x + first] = 7 + first; }
__global__ void publish(int* data, int* flag) { *data = 9, __threadfence(), atomicExch(flag, 1); }
__global__ void await(int* to, const int* data, int* flag) {
  while (!atomicAdd(flag, 0)) {}
  *to = *data;
}

const int n = 64, bytes = n * sizeof(int);
int *a, *b, *c, *pinned, pageable[n];
cudaStream_t one, two, three, blocking;
cudaEvent_t event;
const char* faulty;
bool right;

bool begin(const char* name) {
  if (faulty && strcmp(name, faulty)) return false;
  cudaDeviceSynchronize();
  for (int* buffer : {a, b, c}) cudaMemset(buffer, 0, bytes);
  cudaDeviceSynchronize();
  return true;
}

void order(cudaStream_t first, cudaStream_t second) {
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event, 0);
}

void launch(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
  cudaGraphLaunch(executable, one);
  cudaGraphLaunch(executable, one);
}

void callback(void*) {
  cudaGetErrorString(cudaGetLastError());
  if (!right) cudaStreamSynchronize(one);  // callback
}

void faults() {
  if (begin("event")) {
    put<<<1, n, 0, one>>>(a, 1);
    if (right) order(one, two);
    add<<<1, n, 0, two>>>(b, a);  // event
  }
  if (begin("early_event")) {
    if (!right) order(one, two);
    put<<<1, n, 0, one>>>(a, 1);
    if (right) order(one, three), order(three, two);
    add<<<1, n, 0, two>>>(b, a);  // early_event
  }
  if (begin("null_stream")) {
    put<<<1, n, 0, right ? blocking : one>>>(a, 1);
    cudaMemcpy(pageable, a, bytes, cudaMemcpyDeviceToHost);  // null_stream
  }
  if (begin("memset")) {
    cudaMemset(a, 0, bytes);
    count<<<1, n, 0, right ? blocking : one>>>(a);  // memset
  }
  if (begin("pinned")) {
    cudaMemcpyAsync(a, right ? pageable : pinned, bytes, cudaMemcpyHostToDevice, one);
    put<<<1, n, 0, two>>>(a, 5);  // pinned
  }
  if (begin("first_reader")) {
    add<<<1, n, 0, one>>>(b, a);
    add<<<1, n, 0, two>>>(c, a);
    order(two, three);
    if (right) cudaStreamQuery(one);
    put<<<1, n, 0, three>>>(a, 3);  // first_reader
  }
  if (begin("bytes")) {
    every_other<<<1, n, 0, one>>>((char*)a, 0);
    every_other<<<1, n, 0, two>>>((char*)a + !right, 1);  // bytes
  }
  if (begin("atomics")) {
    count<<<1, n, 0, one>>>(a);
    count<<<1, n, 0, two>>>(a);
    if (right) cudaEventRecord(event, one), cudaEventSynchronize(event);
    cudaMemcpyAsync(pinned, a, 4, cudaMemcpyDeviceToHost, two);  // atomics
  }
  if (begin("per_thread")) {
    std::thread([] { cudaMemsetAsync(a, 1, bytes, right ? nullptr : cudaStreamPerThread); }).join();
    add<<<1, n, 0, cudaStreamPerThread>>>(b, a);  // per_thread
  }
  int* lent;
  if (begin("malloc_async")) {
    cudaMallocAsync(&lent, bytes, one);
    if (right) order(one, two);
    put<<<1, n, 0, two>>>(lent, 1);  // malloc_async
    cudaFreeAsync(lent, two);
  }
  if (begin("free_async")) {
    cudaMallocAsync(&lent, bytes, one);
    put<<<1, n, 0, one>>>(lent, 1);
    order(one, two);
    add<<<1, n, 0, two>>>(b, lent);
    if (right) order(two, one);
    cudaFreeAsync(lent, one);  // free_async
  }
  cudaGraph_t graph;
  if (begin("capture")) {
    cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
    if (!right) order(one, two);
    put<<<1, n, 0, one>>>(a, 1);
    if (right) order(one, two);
    add<<<1, n, 0, two>>>(b, a);  // capture
    order(two, one);
    cudaStreamEndCapture(one, &graph);
    launch(graph);
  }
  if (begin("nodes")) {
    cudaGraphNode_t first, second;
    cudaGraphCreate(&graph, 0);
    cudaMemsetParams fill = {};
    fill.dst = a, fill.value = 3, fill.elementSize = 4, fill.width = n, fill.height = 1;
    cudaGraphAddMemsetNode(&first, graph, nullptr, 0, &fill);
    cudaGraphAddMemcpyNode1D(&second, graph, &first, right, b, a, bytes, cudaMemcpyDefault);  // nodes
    launch(graph);
  }
  if (begin("callback")) {
    put<<<1, n, 0, one>>>(a, 1);
    cudaLaunchHostFunc(one, callback, nullptr);
    add<<<1, n, 0, two>>>(b, a);
  }
  if (begin("second_free")) {
    cudaMalloc(&lent, bytes);
    put<<<1, n, 0, one>>>(a, 1);
    cudaFree(lent);  // second_free
    if (!right) cudaFree(lent);
    add<<<1, n, 0, two>>>(b, a);
  }
  if (begin("opt_in")) {
    const int asked = right ? 65536 : 65537;
    cudaFuncSetAttribute(put, cudaFuncAttributeMaxDynamicSharedMemorySize, asked);  // opt_in
    put<<<1, n>>>(a, 1);
  }
  if (begin("texture") && !right) {
    cudaArray_t array;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMallocArray(&array, &format, n, n);  // texture
  }
}

void harmless() {
  begin("a timing loop that writes the same in each stream");
  for (cudaStream_t stream : {one, one, one, two, three, one, two}) {
    put<<<1, n, 0, stream>>>(a, 4);
    cudaMemcpyAsync(pinned, a, bytes, cudaMemcpyDeviceToHost, stream);
  }
  begin("kernels that wait for each other by a flag");
  publish<<<1, 1, 0, one>>>(a, b);
  await<<<1, 1, 0, two>>>(c, a, b);
  add<<<1, 1, 0, two>>>(c, a);
}

int main(int argc, char** argv) {
  faulty = argc > 1 ? argv[1] : nullptr, right = !faulty;
  for (int** buffer : {&a, &b, &c}) cudaMalloc(buffer, bytes);
  cudaMallocHost(&pinned, bytes);
  for (cudaStream_t* stream : {&one, &two, &three}) cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
  cudaStreamCreate(&blocking);
  cudaEventCreate(&event);
  faults();
  if (right) harmless();
  cudaDeviceSynchronize();
  return cudaGetLastError();
}
