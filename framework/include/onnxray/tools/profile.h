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

/// A clock for short spans, in milliseconds.
ONNXRAY_API double now_ms();

}  // namespace onnxray::tools
