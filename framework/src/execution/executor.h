#pragma once

#include "execution/schedule.h"

namespace onnxray::execution {

/// One run of a program, on any backend. `inputs` are those of its graph. The results own their memory.
std::vector<Datum> execute(const Schedule& schedule, std::span<const Datum> inputs, RunObserver* observer,
                           std::span<const KeptValue> kept);

}  // namespace onnxray::execution
