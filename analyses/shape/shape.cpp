// The `shape` analysis: runs symbolic inference, and presents what it proved.

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/json.h"
#include "onnxray/plugin.h"
#include "onnxray/results/shapes.h"

namespace onnxray {
namespace {

enum class Knowledge { Exact, Partial, None };

/// Exact: in terms of the input dimensions alone. Partial: at least the rank.
Knowledge knowledge_of(const Type& type) {
  if (type.inner) return knowledge_of(*type.inner);
  if (!type.shape) return Knowledge::None;
  const bool exact = std::all_of(type.shape->begin(), type.shape->end(), [](const Dim& dim) {
    return dim.is_integer() || (!dim.is_unknown() && dim.is_exact());
  });
  return exact ? Knowledge::Exact : Knowledge::Partial;
}

Json shape_json(const Shape& shape) {
  Json dims = Json::array();
  for (const Dim& dim : shape) {
    dims.push(dim.is_integer() ? Json(dim.integer()) : dim.is_unknown() ? Json() : Json(dim.to_string()));
  }
  return dims;
}

/// ` = [batch, 12, -1]` for a short integer tensor that is followed through shape arithmetic, or nothing.
std::string elements_text(const Inferred& value) {
  constexpr size_t most_shown = 8;
  const Type& type = value.type;
  if (value.elements.empty() || value.elements.size() > most_shown || !is_integer(type.element_type)) return {};
  Shape elements;
  for (const Fraction& element : value.elements) elements.push_back(element.numerator);
  return " = " + (type.shape && type.shape->empty() ? elements.front().to_string() : to_string(elements));
}

/// A name in braces cannot hold a closing brace.
bool can_be_read_back(const Condition& condition) {
  return std::ranges::all_of(condition.alternatives(), [](const Comparison& comparison) {
    return std::ranges::none_of(comparison.difference.symbols(),
                                [](const Dim& symbol) { return symbol.to_string().find('}') != std::string::npos; });
  });
}

class ShapesReport final : public Shapes {
 public:
  ShapesReport(ShapeInference inference, const Model& model) : Shapes(std::move(inference)), graphs_(model.graphs()) {}

  void annotate(Model& model) const override {
    inference().declare(model, [](const Value& value) {
      return !value.is_fixed_initializer() || value.is_output() || value.declared_type().kind != Type::Kind::Unknown;
    });
  }

  [[nodiscard]] std::string describe(const Node& node) const override {
    std::vector<std::string> types;
    for (const Value* output : node.outputs()) {
      if (output != nullptr) types.push_back(type(*output).to_string() + elements_text((*this)[*output]));
    }
    return fmt::to_string(fmt::join(types, ", "));
  }

  [[nodiscard]] std::vector<std::string> summary() const override {
    std::vector<std::string> lines = {census()};
    const std::vector<std::string> assumed = inference().assumptions().texts();
    if (!assumed.empty()) lines.push_back(fmt::format("assumes {}", fmt::join(assumed, ", ")));
    for (const Requirement& requirement : inference().requirements()) {
      lines.push_back(fmt::format("requires {}, for {}", requirement.condition.to_string(), requirement.node->place()));
    }
    return lines;
  }

  void model_json(Json& object) const override {
    Json requirements = Json::array();
    for (const auto& [condition, node, reason] : inference().requirements()) {
      if (!can_be_read_back(condition)) continue;
      requirements.push(Json::object()
                            .add("condition", condition.to_string())
                            .add("node", node->name().empty() ? node->place() : node->name())
                            .add("place", node->place())
                            .add("reason", reason));
    }
    object.add("assumes", inference().assumptions().texts()).add("requirements", std::move(requirements));
  }

  void value_json(const Value& value, Json& object) const override {
    const Type& found = type(value);
    object.add("type", found.to_string());
    if (!found.is_tensor()) return;
    object.add("element_type", found.element_type == ElementType::Unknown ? Json() : name_of(found.element_type));
    object.add("shape", found.shape ? shape_json(*found.shape) : Json());
  }

 private:
  /// `40 of 43 values exact, 2 with a size that is not, 1 of unknown rank`
  [[nodiscard]] std::string census() const {
    size_t total = 0;
    size_t partial = 0;
    size_t rankless = 0;
    for (const Graph* graph : graphs_) {
      for (const Node* node : graph->nodes()) {
        for (const Value* output : node->outputs()) {
          if (output == nullptr) continue;
          const Knowledge known = knowledge_of(type(*output));
          ++total;
          partial += known == Knowledge::Partial ? 1 : 0;
          rankless += known == Knowledge::None ? 1 : 0;
        }
      }
    }
    std::string line = fmt::format("{} of {} values exact", total - partial - rankless, total);
    if (partial > 0) line += fmt::format(", {} with an unknown size", partial);
    if (rankless > 0) line += fmt::format(", {} of unknown rank", rankless);
    return line;
  }

  std::vector<const Graph*> graphs_;
};

std::unique_ptr<AnalysisResult> infer_shapes(AnalysisContext& context) {
  ShapeInference inference(context.registry(), context.model(), inference_options(context.settings()));
  inference.infer_model();
  for (const Diagnostic& warning : inference.warnings()) context.warn(warning);
  return std::make_unique<ShapesReport>(std::move(inference), context.model());
}

}  // namespace
}  // namespace onnxray

ONNXRAY_PLUGIN("shape", registry) {
  const onnxray::InferenceLimits limits;
  registry.analysis(onnxray::Shapes::name)
      .description("The type and symbolic shape of every value, and the input sizes that the model requires")
      .choice("unknown_operators", {"error", "warn"},
              "For a node without a shape rule: fail, or go on with what the model declares, as the command does")
      .choice("declared_shapes", {"replace", "error", "trust"},
              "For a declared shape that contradicts a proof: warn and replace it, fail, or believe the file")
      .choice("premises", {"usual", "checkable", "strict"},
              "What may be taken for granted: strict leaves axes of one name unrelated, as `prepare` does")
      .option("visits_per_node", limits.visits_per_node,
              "How often nested loops and calls may have a node inferred, on average")
      .option("folded_bytes", limits.folded_bytes,
              "Past this many bytes of computed constants, only short ones are computed")
      .option("expression_size", limits.expression_size,
              "A size with a larger expression gets a fresh name; at most 400")
      .option("proof_steps_per_node", limits.proof_steps_per_node, "The work that proofs may take for one node")
      .option("proof_steps", limits.proof_steps, "The same for the whole model, plus 1/500 of that for each node")
      .run(onnxray::infer_shapes);
}
