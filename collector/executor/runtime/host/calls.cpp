// The way into the runtime, and errors.
#include "calls.h"

#include <pthread.h>

using namespace ke_cpu;

namespace {

pthread_mutex_t runtime_mutex = PTHREAD_MUTEX_INITIALIZER;
__thread int locks_held;
__thread bool is_in_callback;
__thread hipError_t last_error;

struct ErrorText {
  hipError_t error;
  const char *name, *text;
};

// Those that the executor returns, and those that programs commonly name themselves.
#define KE_ERROR(name, text) {name, #name, text}
constexpr ErrorText error_texts[] = {
    KE_ERROR(hipSuccess, "no error"),
    KE_ERROR(hipErrorInvalidValue, "invalid argument"),
    KE_ERROR(hipErrorOutOfMemory, "out of memory"),
    KE_ERROR(hipErrorNotInitialized, "initialization error"),
    KE_ERROR(hipErrorInvalidConfiguration, "invalid configuration argument"),
    KE_ERROR(hipErrorInvalidPitchValue, "invalid pitch argument"),
    KE_ERROR(hipErrorInvalidSymbol, "invalid device symbol"),
    KE_ERROR(hipErrorInvalidDevicePointer, "invalid device pointer"),
    KE_ERROR(hipErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    KE_ERROR(hipErrorMissingConfiguration, "__global__ function call is not configured"),
    KE_ERROR(hipErrorInvalidDeviceFunction, "invalid device function"),
    KE_ERROR(hipErrorNoDevice, "no ROCm-capable device is detected"),
    KE_ERROR(hipErrorInvalidDevice, "invalid device ordinal"),
    KE_ERROR(hipErrorUnsupportedLimit, "limit is not supported on this architecture"),
    KE_ERROR(hipErrorInvalidHandle, "invalid resource handle"),
    KE_ERROR(hipErrorIllegalState, "the operation cannot be performed in the present state"),
    KE_ERROR(hipErrorNotReady, "device not ready"),
    KE_ERROR(hipErrorIllegalAddress, "an illegal memory access was encountered"),
    KE_ERROR(hipErrorLaunchOutOfResources, "too many resources requested for launch"),
    KE_ERROR(hipErrorPeerAccessNotEnabled, "peer access has not been enabled"),
    KE_ERROR(hipErrorContextIsDestroyed, "context is destroyed"),
    KE_ERROR(hipErrorHostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped"),
    KE_ERROR(hipErrorHostMemoryNotRegistered, "pointer does not correspond to a registered memory region"),
    KE_ERROR(hipErrorLaunchFailure, "unspecified launch failure"),
    KE_ERROR(hipErrorNotSupported, "operation not supported"),
    KE_ERROR(hipErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    KE_ERROR(hipErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"),
    KE_ERROR(hipErrorStreamCaptureMerge, "operation would result in a merge of separate capture sequences"),
    KE_ERROR(hipErrorStreamCaptureUnmatched, "capture was not ended in the same stream as it began"),
    KE_ERROR(hipErrorStreamCaptureUnjoined, "capturing stream has unjoined work"),
    KE_ERROR(hipErrorStreamCaptureImplicit, "operation would make the legacy stream depend on a capturing blocking stream"),
    KE_ERROR(hipErrorCapturedEvent, "operation not permitted on an event last recorded in a capturing stream"),
    KE_ERROR(hipErrorStreamCaptureWrongThread, "attempt to terminate a thread-local capture sequence from another thread"),
    KE_ERROR(hipErrorGraphExecUpdateFailure, "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update"),
};

ErrorText text_of(hipError_t error) {
  for (const ErrorText& known : error_texts)
    if (known.error == error) return known;
  return KE_ERROR(hipErrorUnknown, "unknown error");
}

}  // namespace

Lock::Lock() {
  if (!locks_held++) pthread_mutex_lock(&runtime_mutex);
}

Lock::~Lock() {
  if (!--locks_held) pthread_mutex_unlock(&runtime_mutex);
}

Call::Call(const char* name) {
  if (!is_in_callback) return;
  const Place place = caller();
  fault({"call_in_callback", place, "set a flag in the callback, and make the call from a thread of the program's own", place},
        "a stream's callback calls %s; that is forbidden, and can deadlock, since the stream waits "
        "for the callback", name);
}

void ke_cpu::call_back(hipHostFn_t function, void* data) {
  const int held = locks_held;
  locks_held = 0, is_in_callback = true;
  pthread_mutex_unlock(&runtime_mutex);
  function(data);
  pthread_mutex_lock(&runtime_mutex);
  locks_held = held, is_in_callback = false;
}

hipError_t ke_cpu::failure(hipError_t error) { return last_error = error; }

hipError_t hipPeekAtLastError() { return last_error; }

hipError_t hipGetLastError() {
  const hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}

hipError_t hipExtGetLastError() { return hipGetLastError(); }
const char* hipGetErrorName(hipError_t error) { return text_of(error).name; }
const char* hipGetErrorString(hipError_t error) { return text_of(error).text; }
