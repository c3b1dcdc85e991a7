// A graph's nodes, kind by kind: adding one, and reading or changing what it does.
#include "streams.h"

using namespace ke_cpu;

namespace {

// A node's work, or the error that HIP gives for it.
struct Plan {
  Work work;
  hipError_t error = hipSuccess;

  explicit Plan(hipGraphNodeType kind, bool is_valid = true) : work{kind, caller()} {
    if (!is_valid) error = failure(hipErrorInvalidValue);
  }
};

Plan planned(const hipKernelNodeParams* launch) {
  const Lock lock;
  Plan plan(hipGraphNodeTypeKernel, launch);
  if (launch) plan.error = plan_launch(plan.work, *launch);
  return plan;
}

Plan planned(const hipMemcpy3DParms* copy) {
  const Lock lock;
  Plan plan(hipGraphNodeTypeMemcpy, copy);
  if (copy) plan.error = plan_copy(plan.work, *copy);
  return plan;
}

Plan planned(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  const Lock lock;
  Plan plan(hipGraphNodeTypeMemcpy);
  plan.error = plan_copy(plan.work, to, from, bytes, kind);
  return plan;
}

Plan planned(const hipMemsetParams* fill) {
  const Lock lock;
  Plan plan(hipGraphNodeTypeMemset, fill && fill->width && fill->height);
  if (!plan.error) plan.error = plan_fill(plan.work, *fill);
  return plan;
}

Plan planned(const hipHostNodeParams* host) {
  Plan plan(hipGraphNodeTypeHost, host && host->fn);
  if (host) plan.work.host = *host;
  return plan;
}

Plan planned(hipGraph_t child) {
  Plan plan(hipGraphNodeTypeGraph, child);
  plan.work.child = child;
  return plan;
}

Plan planned(hipGraphNodeType kind, hipEvent_t event) {
  Plan plan(kind, event);
  plan.work.event = event;
  return plan;
}

hipError_t add(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count, const Plan& plan) {
  const Lock lock;
  if (plan.error) return plan.error;
  if (!node || !graph || (count && !after)) return failure(hipErrorInvalidValue);
  const Nodes dependencies(after, after + count);
  for (const hipGraphNode_t dependency : dependencies)
    if (!holds(graph->nodes, dependency)) return failure(hipErrorInvalidValue);
  return give(node, add_node(*graph, plan.work, dependencies));
}

hipError_t change(hipGraphNode_t node, const Plan& plan) {
  const Lock lock;
  if (plan.error) return plan.error;
  if (!node || node->work.kind != plan.work.kind) return failure(hipErrorInvalidValue);
  set_work(*node, plan.work);
  return hipSuccess;
}

hipGraphNode_t node_in(hipGraphExec_t executable, hipGraphNode_t original) {
  return executable ? executable->graph->clone_of(original) : nullptr;
}

template <class T>
hipError_t give_member(T* answer, hipGraphNode_t node, hipGraphNodeType kind, T Work::*member) {
  return node && node->work.kind == kind ? give(answer, node->work.*member) : failure(hipErrorInvalidValue);
}

}  // namespace

// Every function that adds a node begins with these.
#define KE_WHERE hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *after, size_t count

hipError_t hipGraphAddEmptyNode(KE_WHERE) { return add(node, graph, after, count, Plan(hipGraphNodeTypeEmpty)); }
hipError_t hipGraphAddKernelNode(KE_WHERE, const hipKernelNodeParams* launch) {
  return add(node, graph, after, count, planned(launch));
}
hipError_t hipGraphAddMemcpyNode(KE_WHERE, const hipMemcpy3DParms* copy) {
  return add(node, graph, after, count, planned(copy));
}
hipError_t hipGraphAddMemcpyNode1D(KE_WHERE, void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return add(node, graph, after, count, planned(to, from, bytes, kind));
}
hipError_t hipGraphAddMemcpyNodeToSymbol(KE_WHERE, const void* symbol, const void* from, size_t bytes, size_t offset,
                                         hipMemcpyKind kind) {
  char* to;
  if (const hipError_t error = find_symbol(to, symbol, bytes, offset, caller())) return error;
  return add(node, graph, after, count, planned(to, from, bytes, kind));
}
hipError_t hipGraphAddMemcpyNodeFromSymbol(KE_WHERE, void* to, const void* symbol, size_t bytes, size_t offset,
                                           hipMemcpyKind kind) {
  char* from;
  if (const hipError_t error = find_symbol(from, symbol, bytes, offset, caller())) return error;
  return add(node, graph, after, count, planned(to, from, bytes, kind));
}
hipError_t hipGraphAddMemsetNode(KE_WHERE, const hipMemsetParams* fill) {
  return add(node, graph, after, count, planned(fill));
}
hipError_t hipGraphAddHostNode(KE_WHERE, const hipHostNodeParams* host) {
  return add(node, graph, after, count, planned(host));
}
hipError_t hipGraphAddChildGraphNode(KE_WHERE, hipGraph_t child) { return add(node, graph, after, count, planned(child)); }
hipError_t hipGraphAddEventRecordNode(KE_WHERE, hipEvent_t event) {
  return add(node, graph, after, count, planned(hipGraphNodeTypeEventRecord, event));
}
hipError_t hipGraphAddEventWaitNode(KE_WHERE, hipEvent_t event) {
  return add(node, graph, after, count, planned(hipGraphNodeTypeWaitEvent, event));
}

hipError_t hipGraphAddMemAllocNode(KE_WHERE, hipMemAllocNodeParams* allocation) {
  const Lock lock;
  Plan plan(hipGraphNodeTypeMemAlloc, allocation && allocation->bytesize);
  if (plan.error) return plan.error;
  plan.work.buffer = &allocate(allocation->bytesize, Memory::device, plan.work.place);
  allocation->dptr = plan.work.buffer->data;
  return add(node, graph, after, count, plan);
}
hipError_t hipGraphAddMemFreeNode(KE_WHERE, void* pointer) {
  const Lock lock;
  Plan plan(hipGraphNodeTypeMemFree, live_region(pointer));
  plan.work.buffer = live_region(pointer);
  return add(node, graph, after, count, plan);
}

hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams* launch) {
  return change(node, planned(launch));
}
hipError_t hipGraphMemcpyNodeSetParams(hipGraphNode_t node, const hipMemcpy3DParms* copy) { return change(node, planned(copy)); }
hipError_t hipGraphMemcpyNodeSetParams1D(hipGraphNode_t node, void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return change(node, planned(to, from, bytes, kind));
}
hipError_t hipGraphMemsetNodeSetParams(hipGraphNode_t node, const hipMemsetParams* fill) { return change(node, planned(fill)); }
hipError_t hipGraphHostNodeSetParams(hipGraphNode_t node, const hipHostNodeParams* host) { return change(node, planned(host)); }
hipError_t hipGraphEventRecordNodeSetEvent(hipGraphNode_t node, hipEvent_t event) {
  return change(node, planned(hipGraphNodeTypeEventRecord, event));
}
hipError_t hipGraphEventWaitNodeSetEvent(hipGraphNode_t node, hipEvent_t event) {
  return change(node, planned(hipGraphNodeTypeWaitEvent, event));
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node, const hipKernelNodeParams* launch) {
  return change(node_in(executable, node), planned(launch));
}
hipError_t hipGraphExecMemcpyNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node, hipMemcpy3DParms* copy) {
  return change(node_in(executable, node), planned(copy));
}
hipError_t hipGraphExecMemcpyNodeSetParams1D(hipGraphExec_t executable, hipGraphNode_t node, void* to, const void* from,
                                             size_t bytes, hipMemcpyKind kind) {
  return change(node_in(executable, node), planned(to, from, bytes, kind));
}
hipError_t hipGraphExecMemsetNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node, const hipMemsetParams* fill) {
  return change(node_in(executable, node), planned(fill));
}
hipError_t hipGraphExecHostNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node, const hipHostNodeParams* host) {
  return change(node_in(executable, node), planned(host));
}
hipError_t hipGraphExecChildGraphNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node, hipGraph_t child) {
  return change(node_in(executable, node), planned(child));
}
hipError_t hipGraphExecEventRecordNodeSetEvent(hipGraphExec_t executable, hipGraphNode_t node, hipEvent_t event) {
  return hipGraphEventRecordNodeSetEvent(node_in(executable, node), event);
}
hipError_t hipGraphExecEventWaitNodeSetEvent(hipGraphExec_t executable, hipGraphNode_t node, hipEvent_t event) {
  return hipGraphEventWaitNodeSetEvent(node_in(executable, node), event);
}

hipError_t hipGraphNodeSetEnabled(hipGraphExec_t executable, hipGraphNode_t original, unsigned is_enabled) {
  const hipGraphNode_t node = node_in(executable, original);
  return node ? give(&node->is_enabled, is_enabled) : failure(hipErrorInvalidValue);
}
hipError_t hipGraphNodeGetEnabled(hipGraphExec_t executable, hipGraphNode_t original, unsigned* is_enabled) {
  const hipGraphNode_t node = node_in(executable, original);
  return node ? give(is_enabled, node->is_enabled) : failure(hipErrorInvalidValue);
}

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType* kind) {
  return node ? give(kind, node->work.kind) : failure(hipErrorInvalidValue);
}

// The arguments are the node's own, which the program may pass back.
hipError_t hipGraphKernelNodeGetParams(hipGraphNode_t node, hipKernelNodeParams* answer) {
  if (!node || node->work.kind != hipGraphNodeTypeKernel) return failure(hipErrorInvalidValue);
  Launch& launch = node->work.launch;
  hipKernelNodeParams found = {};
  found.func = const_cast<void*>(node->work.host_stub), found.sharedMemBytes = unsigned(launch.shared_bytes);
  found.gridDim = {launch.grid.x, launch.grid.y, launch.grid.z};
  found.blockDim = {launch.block.x, launch.block.y, launch.block.z};
  node->argument_addresses.clear();
  for (std::vector<char>& argument : launch.arguments) node->argument_addresses.push_back(argument.data());
  found.kernelParams = node->argument_addresses.data();
  return give(answer, found);
}
hipError_t hipGraphMemcpyNodeGetParams(hipGraphNode_t node, hipMemcpy3DParms* copy) {
  return give_member(copy, node, hipGraphNodeTypeMemcpy, &Work::copy);
}
hipError_t hipGraphMemsetNodeGetParams(hipGraphNode_t node, hipMemsetParams* fill) {
  return give_member(fill, node, hipGraphNodeTypeMemset, &Work::fill);
}
hipError_t hipGraphHostNodeGetParams(hipGraphNode_t node, hipHostNodeParams* host) {
  return give_member(host, node, hipGraphNodeTypeHost, &Work::host);
}
hipError_t hipGraphChildGraphNodeGetGraph(hipGraphNode_t node, hipGraph_t* child) {
  return give_member(child, node, hipGraphNodeTypeGraph, &Work::child);
}
hipError_t hipGraphEventRecordNodeGetEvent(hipGraphNode_t node, hipEvent_t* event) {
  return give_member(event, node, hipGraphNodeTypeEventRecord, &Work::event);
}
hipError_t hipGraphEventWaitNodeGetEvent(hipGraphNode_t node, hipEvent_t* event) {
  return give_member(event, node, hipGraphNodeTypeWaitEvent, &Work::event);
}
