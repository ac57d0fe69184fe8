#pragma once

#include <map>
#include <set>

#include "free_sizes/alignment.h"
#include "free_sizes/edits.h"
#include "onnxray/rewrite.h"

namespace onnxray::free_sizes {

/// What the freed sizes mean for one value.
struct Trace {
  Layout layout = {};
  /// If it is made of sizes and constants alone: the freed sizes that its elements are computed from.
  Shape counts = {};
  bool is_data = false;
  /// The frozen sizes of the axes that have been summed away on the way to it.
  std::set<int64_t> summed = {};
  /// It lies behind a node that could not be followed. Its layout is assumed, only to find the other obstacles.
  bool is_lost = false;

  [[nodiscard]] bool varies() const { return !layout.empty() || !counts.empty(); }
};

/// Follows the freed sizes through the main graph, which it does not change, and finds what has to.
class Tracer {
 public:
  /// `inputs` has the layout of each graph input that gets a free axis.
  Tracer(const RewriteContext& context, const std::map<const Value*, Layout>& inputs);

  [[nodiscard]] const Trace& operator[](const Value& value) const { return traces_[value]; }
  [[nodiscard]] const std::vector<Edit>& edits() const { return edits_; }
  [[nodiscard]] const std::vector<Diagnostic>& obstacles() const { return obstacles_; }

 private:
  /// Thrown where a node would rest on a place that is in doubt.
  struct Doubt {
    Factor factor;
  };

  // tracer.cpp
  void visit(const Node& node);
  void follow(const Node& node, const Operator& definition);
  /// For a node that could not be followed: an output has the factors of a source as far as their shapes begin alike.
  void assume_layouts(const Node& node, const std::vector<const Value*>& sources);
  void inherit(const Node& node, const Operator* definition);
  [[nodiscard]] bool reads_lost_value(const Node& node) const;
  void check_output(const Value& output);
  void object(const Node& node, std::string reason);
  void object_to_doubt(const Factor& factor);
  /// Gives the value this layout, and the shape that follows from it.
  void place(const Value& value, Layout layout);
  void seed(const Value& value, const Layout& layout);
  /// Infers the node as it is written. Each axis of an output that then varies becomes a factor.
  void infer(const Node& node);
  void start_inference();
  [[nodiscard]] const Shape& frozen_shape(const Value& value) const;
  /// The same in numbers. A size that the model leaves free stands in as a prime.
  [[nodiscard]] Sizes frozen_sizes(const Value& value);
  /// Null unless it is the same for all sizes and inputs.
  [[nodiscard]] const Tensor* constant(const Value* value) const;
  [[nodiscard]] bool is(const Node& node, std::initializer_list<const char*> ops) const;

  // reshaping.cpp
  bool follow_reshaping(const Node& node, const Operator& definition);
  void follow_reshape(const Node& node, bool has_target);
  void follow_view(const Node& node);
  bool follow_size_list(const Node& node);
  [[nodiscard]] bool gathers_from_first_axis(const Node& node) const;
  [[nodiscard]] bool gathers_in_order(const Node& node);
  bool follow_gather_in_rows(const Node& node);

  // rows.cpp
  void follow_rows(const Node& node, const Operator& definition);
  void check_pairing(const Node& node, const Layout& output);
  [[nodiscard]] bool picks_by_number(const Node& node, size_t input, size_t axis) const;

  /// Fits an input that lacks the factors of its axes. Returns those of them along which it is then repeated.
  Layout stretch(const Node& node, size_t input, const Alignment& alignment, const std::vector<Layout>& outputs);

  // numbers.cpp
  void check_mixing(const Node& node, const Operator& definition, size_t input, const Factor& factor);
  void add_suspects(const Layout& input);
  void check_numbers(const Node& node);
  void check_made_sizes(const Node& node);
  void suspect_number(const Node& node, double number, int64_t size);

  const RewriteContext& context_;
  const Model& model_;
  Layout freed_;
  /// The frozen sizes, and the numbers that models usually compute from them, each with such a size.
  std::map<double, int64_t> suspects_;
  ShapeInference frozen_;
  /// The model as it will be. It is given the outputs of each node that is to change.
  std::optional<ShapeInference> shapes_;
  std::vector<std::function<void()>> history_;
  Bindings stand_ins_;
  ValueMap<Trace> traces_;
  std::vector<Edit> edits_;
  std::vector<Diagnostic> obstacles_;
};

/// For this plugin's inferences.
InferenceOptions inference_as_written();
/// `batch, of size 1`
std::string describe(const Factor& factor);

}  // namespace onnxray::free_sizes
