// Graphs: their shape, instantiation and launch. nodes.cpp has what each kind of node does.
#include "streams.h"

using namespace ke_cpu;

namespace {

size_t index_of(const Nodes& nodes, hipGraphNode_t node) {
  size_t index = 0;
  while (nodes[index] != node) ++index;
  return index;
}

// Each node after those that it depends on. Shorter than the graph if that has a cycle.
Nodes in_order(const ihipGraph& graph) {
  Nodes ordered;
  for (const hipGraphNode_t node : graph.nodes) node->is_placed = false;
  for (size_t placed = size_t(-1); placed != ordered.size();) {
    placed = ordered.size();
    for (const hipGraphNode_t node : graph.nodes) {
      bool is_ready = !node->is_placed;
      for (const hipGraphNode_t dependency : node->dependencies) is_ready &= dependency->is_placed;
      if (is_ready) node->is_placed = true, ordered.push_back(node);
    }
  }
  return ordered;
}

bool is_one_chain(const Nodes& ordered) {
  for (size_t i = 1; i < ordered.size(); ++i)
    if (!holds(ordered[i]->dependencies, ordered[i - 1])) return false;
  return true;
}

// With no array, only the count. Spare places are cleared.
hipError_t give_nodes(hipGraphNode_t* answer, size_t* count, const Nodes& nodes) {
  if (!count) return failure(hipErrorInvalidValue);
  for (size_t i = 0; answer && i < *count; ++i) answer[i] = i < nodes.size() ? nodes[i] : nullptr;
  if (!answer || nodes.size() < *count) *count = nodes.size();
  return hipSuccess;
}

hipGraphExecUpdateResult compare_shapes(const ihipGraph& old, const ihipGraph& fresh) {
  if (old.nodes.size() != fresh.nodes.size()) return hipGraphExecUpdateErrorTopologyChanged;
  for (size_t i = 0; i < old.nodes.size(); ++i) {
    const hipGraphNode &before = *old.nodes[i], &after = *fresh.nodes[i];
    if (before.work.kind != after.work.kind) return hipGraphExecUpdateErrorNodeTypeChanged;
    if (before.dependencies.size() != after.dependencies.size()) return hipGraphExecUpdateErrorTopologyChanged;
  }
  return hipGraphExecUpdateSuccess;
}

}  // namespace

void ke_cpu::set_work(hipGraphNode& node, const Work& work) {
  node.work = work;
  if (work.child) node.work.child = clone(*work.child);
  if (work.buffer) keep_for_a_graph(*work.buffer);
}

hipGraphNode_t ke_cpu::add_node(ihipGraph& graph, const Work& work, const Nodes& dependencies) {
  const hipGraphNode_t node = new hipGraphNode{{}, &graph, dependencies};
  set_work(*node, work);
  graph.nodes.push_back(node);
  return node;
}

hipGraph_t ke_cpu::clone(const ihipGraph& graph) {
  const hipGraph_t twin = new ihipGraph;
  for (const hipGraphNode_t node : graph.nodes) add_node(*twin, node->work, node->dependencies)->original = node;
  for (const hipGraphNode_t node : twin->nodes)
    for (hipGraphNode_t& dependency : node->dependencies) dependency = twin->nodes[index_of(graph.nodes, dependency)];
  return twin;
}

void ke_cpu::run_graph(const ihipGraph& graph, Clock& clock) {
  const Nodes ordered = in_order(graph);
  if (!is_one_chain(ordered)) watches_order = true;
  const Clock start = clock;
  for (const hipGraphNode_t node : ordered) {
    node->clock = start;
    for (const hipGraphNode_t dependency : node->dependencies) node->clock.join(dependency->clock);
    if (node->is_enabled) perform(node->work, node->clock);
    clock.join(node->clock);
  }
}

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  return flags ? failure(hipErrorInvalidValue) : give(graph, new ihipGraph);
}

hipError_t hipGraphClone(hipGraph_t* twin, hipGraph_t graph) {
  const Lock lock;
  return graph ? give(twin, clone(*graph)) : failure(hipErrorInvalidValue);
}

// The nodes' handles stay taken, since a graph that was instantiated from it knows them.
hipError_t hipGraphDestroy(hipGraph_t graph) {
  const Lock lock;
  if (!graph) return failure(hipErrorInvalidValue);
  for (const hipGraphNode_t node : graph->nodes) node->work = {hipGraphNodeTypeEmpty};
  graph->nodes.clear();
  return hipSuccess;
}

hipError_t hipGraphDestroyNode(hipGraphNode_t node) {
  const Lock lock;
  if (!node) return failure(hipErrorInvalidValue);
  drop(node->graph->nodes, node);
  for (const hipGraphNode_t other : node->graph->nodes) drop(other->dependencies, node);
  return hipSuccess;
}

hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to, size_t count) {
  const Lock lock;
  if (!graph || (count && !(from && to))) return failure(hipErrorInvalidValue);
  for (size_t i = 0; i < count; ++i) {
    if (!holds(graph->nodes, from[i]) || !holds(graph->nodes, to[i]) || from[i] == to[i] || holds(to[i]->dependencies, from[i]))
      return failure(hipErrorInvalidValue);
    to[i]->dependencies.push_back(from[i]);
  }
  return hipSuccess;
}

hipError_t hipGraphRemoveDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to, size_t count) {
  const Lock lock;
  if (!graph || (count && !(from && to))) return failure(hipErrorInvalidValue);
  for (size_t i = 0; i < count; ++i) {
    if (!holds(graph->nodes, to[i]) || !holds(to[i]->dependencies, from[i])) return failure(hipErrorInvalidValue);
    drop(to[i]->dependencies, from[i]);
  }
  return hipSuccess;
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
  return graph ? give_nodes(nodes, count, graph->nodes) : failure(hipErrorInvalidValue);
}

hipError_t hipGraphGetRootNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
  if (!graph) return failure(hipErrorInvalidValue);
  Nodes roots;
  for (const hipGraphNode_t node : graph->nodes)
    if (node->dependencies.empty()) roots.push_back(node);
  return give_nodes(nodes, count, roots);
}

hipError_t hipGraphGetEdges(hipGraph_t graph, hipGraphNode_t* from, hipGraphNode_t* to, size_t* count) {
  if (!graph || !count || !from != !to) return failure(hipErrorInvalidValue);
  Nodes starts, ends;
  for (const hipGraphNode_t node : graph->nodes)
    for (const hipGraphNode_t dependency : node->dependencies) starts.push_back(dependency), ends.push_back(node);
  size_t room = *count;
  if (const hipError_t error = give_nodes(from, &room, starts)) return error;
  return give_nodes(to, count, ends);
}

hipError_t hipGraphNodeGetDependencies(hipGraphNode_t node, hipGraphNode_t* nodes, size_t* count) {
  return node ? give_nodes(nodes, count, node->dependencies) : failure(hipErrorInvalidValue);
}

hipError_t hipGraphNodeGetDependentNodes(hipGraphNode_t node, hipGraphNode_t* nodes, size_t* count) {
  if (!node) return failure(hipErrorInvalidValue);
  Nodes dependents;
  for (const hipGraphNode_t other : node->graph->nodes)
    if (holds(other->dependencies, node)) dependents.push_back(other);
  return give_nodes(nodes, count, dependents);
}

hipError_t hipGraphNodeFindInClone(hipGraphNode_t* answer, hipGraphNode_t original, hipGraph_t twin) {
  const hipGraphNode_t node = twin ? twin->clone_of(original) : nullptr;
  return node ? give(answer, node) : failure(hipErrorInvalidValue);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long) {
  const Call call;
  if (!graph || in_order(*graph).size() != graph->nodes.size()) return failure(hipErrorInvalidValue);
  return give(executable, new hipGraphExec{clone(*graph)});
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t*, char*, size_t) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, hipGraphNode_t* error_node,
                              hipGraphExecUpdateResult* result) {
  const Lock lock;
  if (!executable || !graph || !result) return failure(hipErrorInvalidValue);
  if (error_node) *error_node = nullptr;
  *result = compare_shapes(*executable->graph, *graph);
  // Programs expect this one and instantiate anew, so it is not kept as the last error.
  if (*result != hipGraphExecUpdateSuccess) return hipErrorGraphExecUpdateFailure;
  for (size_t i = 0; i < graph->nodes.size(); ++i) set_work(*executable->graph->nodes[i], graph->nodes[i]->work);
  return hipSuccess;
}

// Launches of one executable graph follow each other, whatever their streams.
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t handle) {
  const Call call;
  ihipStream_t* stream = stream_of(handle);
  if (!executable || executable->is_destroyed) return failure(hipErrorInvalidValue);
  if (!stream) return failure(hipErrorContextIsDestroyed);
  Work work = {hipGraphNodeTypeGraph};
  work.child = executable->graph;
  if (!stream->capture) stream->clock.join(executable->last_launch);
  const hipError_t result = issue(work, handle);
  executable->last_launch.join(stream->clock);
  return result;
}

hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t) {
  return executable ? hipSuccess : failure(hipErrorInvalidValue);
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  const Lock lock;
  if (!executable || executable->is_destroyed) return failure(hipErrorInvalidValue);
  executable->is_destroyed = true;
  return hipGraphDestroy(executable->graph);
}
