// Streams, events and graphs, as HIP's handles point to them.
#pragma once
#include <ctime>

#include "work.h"

namespace ke_cpu {
using Nodes = std::vector<hipGraphNode_t>;
struct Capture;
}  // namespace ke_cpu

struct ihipStream_t {
  unsigned flags = 0;
  int priority = 0;
  ke_cpu::Clock clock;
  ke_cpu::Capture* capture = nullptr;
  ke_cpu::Nodes last_nodes;  // what the next work that it captures depends on
};

struct ihipEvent_t {
  unsigned flags = 0;
  bool is_recorded = false;
  timespec time = {};
  ke_cpu::Clock clock;
  ke_cpu::Bits capture_id = 0;  // if it was last recorded in a capture
  ke_cpu::Nodes last_nodes;
};

struct hipGraphNode {
  ke_cpu::Work work;
  hipGraph_t graph;
  ke_cpu::Nodes dependencies;
  hipGraphNode_t original = nullptr;  // in a clone
  bool is_enabled = true;
  std::vector<void*> argument_addresses = {};  // as last given to the program
  // While its graph is put in order, and run.
  bool is_placed = false;
  ke_cpu::Clock clock = {};
};

struct ihipGraph {
  ke_cpu::Nodes nodes;

  hipGraphNode_t clone_of(hipGraphNode_t original) const {
    for (const hipGraphNode_t node : nodes)
      if (original && node->original == original) return node;
    return nullptr;
  }
};

struct hipGraphExec {
  hipGraph_t graph;
  ke_cpu::Clock last_launch = {};
  bool is_destroyed = false;
};

namespace ke_cpu {

// streams.cpp. Null for a handle that is no stream's.
ihipStream_t* stream_of(hipStream_t handle);
const std::vector<hipStream_t>& created_streams();

// capture.cpp
hipError_t capture_work(const Work& work, ihipStream_t& stream);
bool is_captured(const ihipEvent_t& event);
void capture_record(ihipEvent_t& event, const ihipStream_t& stream);
hipError_t capture_wait(ihipStream_t& stream, const ihipEvent_t& event);
hipError_t spoil_capture(const ihipStream_t& stream);

// graphs.cpp
void set_work(hipGraphNode& node, const Work& work);
hipGraphNode_t add_node(ihipGraph& graph, const Work& work, const Nodes& dependencies);
hipGraph_t clone(const ihipGraph& graph);
void run_graph(const ihipGraph& graph, Clock& clock);

}  // namespace ke_cpu
