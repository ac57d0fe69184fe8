#pragma once

#include "onnxray/inference.h"
#include "onnxray/node_context.h"

namespace onnxray {

class CostContext;

/// The trait of an operator that counts a node's arithmetic, for the `cost` analysis. A view needs none.
struct Costs {
  static constexpr std::string_view name = "costs";
  using Value = std::function<void(CostContext&)>;
};

/// What a cost rule sees and sets. A size that is not known is `Dim::unknown()`, and so is all that is computed from
/// it, so a rule needs no tests for that.
///
///     .with<Costs>([](CostContext& node) { node.macs(node.output_elements(0) * node.input_size(0, -1)); })
class ONNXRAY_API CostContext : public NodeContext {
 public:
  /// How often a subgraph runs.
  struct Entry {
    const Graph* graph;
    Dim least;
    Dim most;
  };
  /// What the calls below have said.
  struct Said {
    Dim macs = 0;
    Dim other_ops = 0;
    bool is_upper_bound = false;
    std::optional<Dim> bytes_moved = {};
    std::map<size_t, Dim> packed = {};
    std::vector<Entry> entries = {};
    bool enters_one = false;
  };

  CostContext(const Node& node, const Operator& definition, const ShapeInference& shapes)
      : NodeContext(node, definition), shapes_(&shapes) {}

  [[nodiscard]] const ShapeInference& shapes() const { return *shapes_; }
  /// Nothing is known of an omitted one.
  [[nodiscard]] const Inferred& input(size_t index) const;
  [[nodiscard]] const Inferred& output(size_t index) const;
  /// Whether the input is known to have this rank.
  [[nodiscard]] bool has_rank(size_t input, size_t rank) const;
  /// A negative axis counts from the end.
  [[nodiscard]] Dim input_size(size_t index, int64_t axis) const;
  [[nodiscard]] Dim output_size(size_t index, int64_t axis) const;
  /// The product of the sizes from axis `first` on. An omitted input or output has no elements and no bytes.
  [[nodiscard]] Dim input_elements(size_t index, size_t first = 0) const;
  [[nodiscard]] Dim output_elements(size_t index, size_t first = 0) const;
  [[nodiscard]] Dim input_bytes(size_t index) const;
  [[nodiscard]] Dim output_bytes(size_t index) const;
  /// The only element of an integer or bool input.
  [[nodiscard]] Dim integer(size_t index) const;

  /// Adds multiply-accumulates: one for each term of each sum of products.
  void macs(const Dim& count) { said_.macs += count; }
  /// Adds other arithmetic: one for each operation, comparison or function of an element.
  void other_ops(const Dim& count) { said_.other_ops += count; }
  /// The two are the most that the node takes, as the data decide.
  void at_most() { said_.is_upper_bound = true; }
  /// By default, it reads each input and writes each output once, but for views and inputs whose shape alone counts.
  void bytes_moved(const Dim& count) { said_.bytes_moved = count; }
  /// The input's elements stand for this many parameters, as when a byte holds two.
  void packs(size_t input, const Dim& parameters) { said_.packed[input] = parameters; }
  /// A subgraph that no call names may run any number of times.
  void runs(Entry entry) { said_.entries.push_back(std::move(entry)); }
  /// Exactly one of the subgraphs that `runs` names does run, once.
  void runs_one() { said_.enters_one = true; }

  [[nodiscard]] const Said& said() const { return said_; }

 private:
  const ShapeInference* shapes_;
  Said said_;
};

}  // namespace onnxray
