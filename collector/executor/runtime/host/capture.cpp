// Stream capture: a stream's work becomes a graph's nodes, and events fork and join other streams.
#include <pthread.h>

#include "streams.h"

using namespace ke_cpu;

struct ke_cpu::Capture {
  Bits id;
  hipStreamCaptureMode mode;
  pthread_t thread;
  hipStream_t origin;
  hipGraph_t graph;
  bool is_spoiled;
};

namespace {

struct Captures {
  std::vector<Capture*> open;
  Bits count = 0;
};
__thread hipStreamCaptureMode this_threads_mode;

Capture* capture_of(const ihipEvent_t& event) {
  for (Capture* capture : the<Captures>().open)
    if (capture->id == event.capture_id) return capture;
  return nullptr;
}

bool is_this_threads(const Capture& capture) { return pthread_equal(capture.thread, pthread_self()); }

void add_last_nodes(ihipStream_t& stream, const Nodes& nodes) {
  for (const hipGraphNode_t node : nodes)
    if (!holds(stream.last_nodes, node)) stream.last_nodes.push_back(node);
}

// Whether the stream that began it has waited for all that it forked.
bool is_joined(const Capture& capture) {
  Nodes ends = capture.graph->nodes;
  for (const hipGraphNode_t node : capture.graph->nodes)
    for (const hipGraphNode_t dependency : node->dependencies) drop(ends, dependency);
  for (const hipStream_t stream : created_streams())
    if (stream->capture == &capture)
      for (const hipGraphNode_t node : stream->last_nodes)
        if (holds(ends, node) && !holds(capture.origin->last_nodes, node)) return false;
  return true;
}

}  // namespace

// Another thread's call might have come before or after the capture, so only this thread's count.
hipError_t ke_cpu::check_no_capture(hipError_t error) {
  for (Capture* capture : the<Captures>().open)
    if (is_this_threads(*capture)) {
      capture->is_spoiled = true;
      return failure(error);
    }
  return hipSuccess;
}

hipError_t ke_cpu::check_allocation_in_capture() {
  if (this_threads_mode == hipStreamCaptureModeRelaxed) return hipSuccess;
  for (const Capture* capture : the<Captures>().open)
    if (is_this_threads(*capture) && capture->mode != hipStreamCaptureModeRelaxed) return spoil_capture(*capture->origin);
  return hipSuccess;
}

hipError_t ke_cpu::spoil_capture(const ihipStream_t& stream) {
  stream.capture->is_spoiled = true;
  return failure(hipErrorStreamCaptureUnsupported);
}

hipError_t ke_cpu::capture_work(const Work& work, ihipStream_t& stream) {
  if (stream.capture->is_spoiled) return failure(hipErrorStreamCaptureInvalidated);
  stream.last_nodes = {add_node(*stream.capture->graph, work, stream.last_nodes)};
  return hipSuccess;
}

bool ke_cpu::is_captured(const ihipEvent_t& event) { return capture_of(event); }

void ke_cpu::capture_record(ihipEvent_t& event, const ihipStream_t& stream) {
  event.capture_id = stream.capture->id, event.last_nodes = stream.last_nodes;
}

hipError_t ke_cpu::capture_wait(ihipStream_t& stream, const ihipEvent_t& event) {
  Capture* capture = capture_of(event);
  if (&stream == stream_of(nullptr)) return failure(hipErrorInvalidHandle);
  if (stream.capture && stream.capture != capture) return failure(hipErrorStreamCaptureMerge);
  stream.capture = capture;
  add_last_nodes(stream, event.last_nodes);
  return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
  const Call call;
  ihipStream_t* stream = stream_of(handle);
  if (!stream) return failure(hipErrorContextIsDestroyed);
  if (stream == stream_of(nullptr)) return failure(hipErrorStreamCaptureUnsupported);
  if (stream->capture) return failure(hipErrorIllegalState);
  stream->capture = new Capture{++the<Captures>().count, mode, pthread_self(), stream, new ihipGraph, false};
  the<Captures>().open.push_back(stream->capture);
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* graph) {
  const Call call;
  const ihipStream_t* stream = stream_of(handle);
  if (!stream) return failure(hipErrorContextIsDestroyed);
  if (const hipError_t error = give(graph, nullptr)) return error;
  Capture* capture = stream->capture;
  if (!capture) return failure(hipErrorIllegalState);
  if (capture->origin != stream) return failure(hipErrorStreamCaptureUnmatched);
  if (capture->mode != hipStreamCaptureModeRelaxed && !is_this_threads(*capture))
    return failure(hipErrorStreamCaptureWrongThread);
  const hipError_t result = capture->is_spoiled    ? failure(hipErrorStreamCaptureInvalidated)
                            : !is_joined(*capture) ? failure(hipErrorStreamCaptureUnjoined)
                                                   : give(graph, capture->graph);
  for (const hipStream_t member : created_streams())
    if (member->capture == capture) member->capture = nullptr, member->last_nodes.clear();
  drop(the<Captures>().open, capture);
  delete capture;
  return result;
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t handle, hipStreamCaptureStatus* status, unsigned long long* id,
                                      hipGraph_t* graph, const hipGraphNode_t** last_nodes, size_t* count) {
  const Lock lock;
  const ihipStream_t* stream = stream_of(handle);
  if (!stream) return failure(hipErrorContextIsDestroyed);
  const Capture* capture = stream->capture;
  if (!capture) return give(status, hipStreamCaptureStatusNone);
  if (id) *id = capture->id;
  if (graph) *graph = capture->graph;
  if (last_nodes) *last_nodes = stream->last_nodes.data();
  if (count) *count = stream->last_nodes.size();
  return give(status, capture->is_spoiled ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive);
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status, unsigned long long* id) {
  return hipStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t handle, hipGraphNode_t* nodes, size_t count, unsigned flags) {
  const Lock lock;
  ihipStream_t* stream = stream_of(handle);
  if (!stream || !stream->capture) return failure(hipErrorIllegalState);
  const Nodes given(nodes, nodes + count);
  if (flags == hipStreamSetCaptureDependencies) stream->last_nodes.clear();
  add_last_nodes(*stream, given);
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  if (!mode) return failure(hipErrorInvalidValue);
  const hipStreamCaptureMode old = this_threads_mode;
  this_threads_mode = *mode;
  return give(mode, old);
}
