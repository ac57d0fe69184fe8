#pragma once

#include "onnxray/json.h"
#include "onnxray/session.h"

namespace onnxray::tools {

/// Runs the model once, and gives the time of each node in the Trace Event format that Perfetto opens.
ONNXRAY_API Json trace(const Session& session, const Inputs& inputs);

struct Latency {
  size_t runs;
  double median_ms;
  double fastest_ms;
  double slowest_ms;
};

/// Times `runs` runs; or, for 0, as many as take a second, and at least three.
ONNXRAY_API Latency measure_latency(const Session& session, const Inputs& inputs, size_t runs = 0);

/// The share of one operator in a run. Its nodes that ran by their reference kernel have an entry of their own.
struct OperatorTime {
  std::string op_type;  ///< after the backend's fusions
  bool is_reference;
  int64_t calls;
  double ms;  ///< without that of the nodes in its subgraphs
};

/// The mean over `runs` runs, the slowest operator first; or, for 0, over as many as take half a second.
ONNXRAY_API std::vector<OperatorTime> time_operators(const Session& session, const Inputs& inputs, size_t runs = 0);

/// A clock for short spans, in milliseconds.
ONNXRAY_API double now_ms();

}  // namespace onnxray::tools
