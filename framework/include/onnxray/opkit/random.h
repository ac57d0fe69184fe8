#pragma once

#include <optional>
#include <random>

#include "onnxray/kernel_context.h"

namespace onnxray::ops {

/// The generator for one call of a kernel. With a seed, each call gets other numbers, and each session the same.
inline std::mt19937_64 generator_for(const KernelContext& node, std::optional<uint64_t> seed) {
  if (!seed) return std::mt19937_64(std::random_device()());
  std::seed_seq words{*seed, *seed >> 32U, node.draw(), node.draw() >> 32U};
  return std::mt19937_64(words);
}

}  // namespace onnxray::ops
