#pragma once

#include "depends/element_finder.h"
#include "depends/reach.h"

namespace onnxray::analyses {

/// An axis of a model's input. An input with no axis to tell positions apart has one source without an axis.
struct Source {
  const Value* input;
  std::optional<size_t> axis;
};

/// How a value depends on one source.
struct Trace {
  static constexpr size_t never = SIZE_MAX;

  size_t source;
  std::shared_ptr<const Reach> reach;  ///< null for everything
  /// The steps at which an element may first have come to depend on several positions, and on all.
  size_t mixed_at = never;
  size_t spread_at = never;
};

/// Follows each axis of each input forward through the model.
class Tracer {
 public:
  struct Step {
    const Node* node;
    bool lacks_rule;
  };

  Tracer(const Registry& registry, const Model& model, SizeKnowledge& sizes, const StatedRanges& stated,
         double largest_score);

  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }
  /// Those of a model's output, sorted by source. It does not depend on a source that has none.
  [[nodiscard]] const std::vector<Trace>& traces(const Value& value) const { return traces_[value]; }
  [[nodiscard]] const Step& step(size_t number) const { return steps_[number]; }
  [[nodiscard]] const ElementFinder& elements() const { return elements_; }

 private:
  class Call;
  /// What one value contributes to another.
  struct Route {
    const Value* from;
    Passage passage;
  };

  void seed(const Value& input);
  void walk(const Graph& graph);
  void visit(const Node& node);
  void enter(const Node& node, size_t step);
  void gather(const Value& value, const std::vector<Route>& routes, size_t step);
  [[nodiscard]] Route whole(const Value& from, const Value& to) const;
  [[nodiscard]] Route unchanged(const Value& from, const Value& to) const;
  [[nodiscard]] bool has_sized_shape(const Value& value) const;

  const Registry& registry_;
  SizeKnowledge& sizes_;
  ElementFinder elements_;
  std::vector<Source> sources_;
  std::vector<std::shared_ptr<const Reach>> seeds_;
  ValueMap<std::vector<Trace>> traces_;
  ValueMap<size_t> reads_;  ///< a value's traces go after its last use
  std::vector<Step> steps_;
};

}  // namespace onnxray::analyses
