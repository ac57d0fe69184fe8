#pragma once

#include "why/chain.h"
#include "why/gaps.h"

namespace onnxray::cli {

/// All that `why` says of one value, which is the last in the chain.
struct Explanation {
  std::vector<Link> chain;
  std::vector<Gap> gaps;
};

/// Prints what fits on one screen of the terminal, and says so if that leaves something out.
void print_briefly(const Shapes& shapes, std::span<const Explanation> explanations);
/// Prints every step, with nothing shortened or wrapped.
void print_in_full(const Shapes& shapes, std::span<const Explanation> explanations);

}  // namespace onnxray::cli
