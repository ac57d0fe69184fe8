#pragma once

#include <map>

#include "onnxray/read_context.h"
#include "onnxray/registry.h"

namespace onnxray::free_sizes {

/// Which axes of a node's inputs run along which of its outputs', as the trait `Reads` says at the frozen sizes.
class Alignment final : public ReadContext {
 public:
  Alignment(const Node& node, const Operator& definition, const ShapeInference& frozen);

  struct Link {
    size_t axis;      ///< of the output
    bool is_direct;   ///< each position reads its own, and no other
    bool broadcasts;  ///< the input's axis has size 1, and would serve an output of any size
  };
  /// Nothing if each element may read all of that axis of the input.
  [[nodiscard]] std::optional<Link> link(size_t output, size_t input, size_t axis) const;
  [[nodiscard]] bool is_ignored(size_t output, size_t input) const;

  [[nodiscard]] const Dim& position() const override { return position_; }
  [[nodiscard]] AxisRead indexed_by(size_t /*input*/, const Dim& /*size*/, std::optional<int64_t> /*column*/) override {
    return {};
  }
  [[nodiscard]] AxisRead nonzero_part(const Value& /*value*/, size_t /*axis*/) override { return {}; }
  [[nodiscard]] AxisRead visible_part(const Value& /*mask*/, size_t /*axis*/) override { return {}; }
  void reads(size_t output, size_t input, AxisReads axes) override;
  void reshapes(size_t output, size_t input) override;
  void ignores(size_t output, size_t input) override { reads_[{output, input}] = std::nullopt; }
  void takes_branch() override {}

 private:
  Dim position_ = Dim::symbol("position on the axis");
  /// By output and input; nothing for an input that is ignored.
  std::map<std::pair<size_t, size_t>, std::optional<AxisReads>> reads_;
};

}  // namespace onnxray::free_sizes
