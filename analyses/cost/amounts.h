#pragma once

// Arithmetic on amounts.

#include <array>

#include "onnxray/cost_context.h"
#include "onnxray/results/cost.h"

namespace onnxray::analyses {

inline constexpr std::array amounts_of_tally = {&Tally::macs, &Tally::other_ops, &Tally::bytes_moved};

void add(Amount& sum, const Amount& term);
void add(Tally& sum, const Tally& term);

/// That of running the entry's graph as often as it says, where each run takes `once`. Its weights count once.
Tally repeated(const Tally& once, const CostContext::Entry& entry, const ShapeInference& shapes);
/// That of doing one or the other. The weights of both count.
Tally either(const Tally& one, const Tally& other);

}  // namespace onnxray::analyses
