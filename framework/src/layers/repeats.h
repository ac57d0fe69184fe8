#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace onnxray::layers {

/// From `begin` up to `end`, each item equals the one `period` before it.
struct Repeat {
  size_t begin;
  size_t end;
  size_t period;

  /// The items in whole periods.
  [[nodiscard]] size_t covered() const { return (end - begin) / period * period; }
};

/// The stretches of two periods or more, each as long as it goes and with its shortest period, those that cover most
/// first. It takes about n log n steps, as it compares hashes; a caller who must be sure compares the items.
std::vector<Repeat> find_repeats(std::span<const uint64_t> items);

}  // namespace onnxray::layers
