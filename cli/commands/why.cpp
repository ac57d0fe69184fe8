#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "graph_text.h"
#include "output.h"
#include "why/chain.h"
#include "why/gaps.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// Sibling subgraphs may each have a value of that name. A node's name stands for its outputs.
std::vector<const Value*> values_named(const Model& model, const std::string& name) {
  std::vector<const Value*> values;
  std::vector<const Value*> outputs;
  std::vector<std::string> names;
  for (const Graph* graph : model.graphs()) {
    for (const Value* value : defined_values(*graph)) {
      if (value->name() == name) values.push_back(value);
      if (!name.empty() && value->producer() != nullptr && value->producer()->name() == name) outputs.push_back(value);
      names.push_back(value->name());
    }
  }
  if (values.empty() && outputs.empty())
    throw Error("the model has no value " + in_quotes(name) + did_you_mean(name, names));
  return values.empty() ? outputs : values;
}

/// A short list of integers by its content, a weight with its shape, and anything else by its name.
std::string operand_text(const Shapes& shapes, const Value* value) {
  constexpr int64_t most_shown = 8;
  if (value == nullptr) return "_";
  const TensorPtr& content = shapes[*value].content;
  if (content && is_integer(content->element_type()) && content->size() <= most_shown && content->shape().size() <= 1) {
    try {
      const std::string items = fmt::to_string(fmt::join(content->load().to_vector<int64_t>(), ", "));
      return content->shape().empty() ? items : '[' + items + ']';
    } catch (const Error&) {  // its external data is absent
      return value->name();
    }
  }
  const std::optional<Shape>& shape = shapes.type(*value).shape;
  return value->initializer() && shape ? value->name() + to_string(*shape) : value->name();
}

/// `Y = Conv(X, W[8, 3, 3, 3], strides=[2, 2])`
std::string call_text(const Shapes& shapes, const Node& node) {
  constexpr size_t longest_shown = 24;
  std::vector<std::string> words;
  for (const Value* input : node.inputs()) words.push_back(operand_text(shapes, input));
  for (const Attribute& attribute : node.attributes()) {
    std::string text;
    if (const auto* integer = std::get_if<int64_t>(&attribute.value)) text = std::to_string(*integer);
    if (const auto* list = std::get_if<Sizes>(&attribute.value)) text = fmt::format("[{}]", fmt::join(*list, ", "));
    if (const auto* word = std::get_if<std::string>(&attribute.value)) text = *word;
    if (!text.empty() && text.size() <= longest_shown) words.push_back(attribute.name + '=' + text);
  }
  return fmt::format("{} = {}({})", name_list(node.outputs()), operator_name(node), fmt::join(words, ", "));
}

std::string unchanged_text(const Link& link) {
  constexpr size_t most_shown = 5;
  std::vector<std::string> kinds;
  for (auto node = link.run.rbegin(); node != link.run.rend() && kinds.size() <= most_shown; ++node) {
    const std::string kind = operator_name(**node);
    if (std::find(kinds.begin(), kinds.end(), kind) == kinds.end())
      kinds.push_back(kinds.size() == most_shown ? "..." : kind);
  }
  return fmt::format("{} has the {} of {}, through {}", link.value->name(), link.about_elements ? "elements" : "shape",
                     link.same_as->name(), fmt::join(kinds, ", "));
}

/// Where the step is, what it gives, and how.
std::vector<std::string> link_cells(const Shapes& shapes, const Link& link) {
  const Value& value = *link.value;
  const Node* parent = value.graph().parent();
  const std::string inside =
      parent == nullptr ? "" : fmt::format(" in {} {}", parent->op_type(), parent->index_in_file());
  const Node* node = value.producer();
  if (node == nullptr)
    return {(value.is_input() ? "input" : "initializer") + inside, shapes.type(value).to_string(), value.name()};
  const std::string where = link.run.size() > 1 ? count_of(static_cast<int64_t>(link.run.size()), "node")
                                                : fmt::format("node {}", node->index_in_file());
  return {where + inside, shapes.describe(*node), link.run.empty() ? call_text(shapes, *node) : unchanged_text(link)};
}

void print_explanation(const Shapes& shapes, const std::vector<Link>& chain, const std::vector<Gap>& gaps, bool all) {
  constexpr size_t most_steps = 20;
  const Value& value = *chain.back().value;
  print_line(styled(printable(value.name()), Style::Bold) + " is " +
             styled(printable(shapes.type(value).to_string()), Style::Cyan));
  for (const Gap& gap : gaps) {
    print_line(printable(fmt::format("{} is unknown from {} on: {}", gap.what, gap.place, gap.reason)));
    if (!gap.remedy.empty()) print_line("  to restore it, " + printable(gap.remedy));
  }
  print_line("");
  const size_t hidden = all || chain.size() <= most_steps ? 0 : chain.size() - most_steps;
  if (hidden > 0)
    print_line(styled(fmt::format("  (--all shows {})", count_of(static_cast<int64_t>(hidden), "earlier step")),
                      Style::Faint));
  Table table({Style::Faint, Style::Cyan});
  for (const Link& link : std::span(chain).subspan(hidden)) {
    std::vector<std::string> cells = link_cells(shapes, link);
    for (std::string& cell : cells) cell = printable(cell);
    table.add(std::move(cells));
  }
  table.print("  ");
}

Json explanation_json(const Shapes& shapes, const std::vector<Link>& chain, const std::vector<Gap>& gaps) {
  Json steps = Json::array();
  for (const Link& link : chain) {
    const Node* node = link.value->producer();
    steps.push(Json::object()
                   .add("value", link.value->name())
                   .add("type", shapes.type(*link.value).to_string())
                   .add("place", node == nullptr ? Json() : Json(node->place()))
                   .add("same_as", link.same_as == nullptr ? Json() : Json(link.same_as->name())));
  }
  Json unknowns = Json::array();
  for (const auto& [what, place, reason, remedy] : gaps) {
    unknowns.push(Json::object().add("what", what).add("place", place).add("reason", reason).add("remedy", remedy));
  }
  const Value& value = *chain.back().value;
  return Json::object()
      .add("value", value.name())
      .add("type", shapes.type(value).to_string())
      .add("steps", std::move(steps))
      .add("unknown", std::move(unknowns));
}

int run_why(const Arguments& arguments) {
  const auto& [registry, pipeline, model] = open_workspace(arguments);
  const std::vector<const Value*> values = values_named(model, arguments.text("VALUE"));
  Analyses& analyses = keep(Analyses(registry, model, pipeline.settings));
  const auto& shapes = analyses.get<Shapes>();
  print_warnings(analyses.warnings());

  Json explanations = Json::array();
  for (const Value* value : values) {
    const std::vector<Link> chain = shape_chain(registry, shapes, *value);
    const std::vector<Gap> gaps = shape_gaps(registry, shapes, *value);
    if (arguments.has("--json")) {
      explanations.push(explanation_json(shapes, chain, gaps));
    } else {
      if (value != values.front()) print_line("");
      print_explanation(shapes, chain, gaps, arguments.has("--all"));
    }
  }
  if (arguments.has("--json")) print_json(Json::object().add("values", std::move(explanations)));
  return 0;
}

}  // namespace

Command why_command() {
  return {"why",
          "Explain how a value got its shape, or where knowledge of it was lost",
          Command::Takes::Model,
          {positional("VALUE", "The name of a value in any graph, or of a node"),
           flag("--all", "Show all of a long chain"), flag("--json", "Print the explanation as JSON")},
          run_why};
}

}  // namespace onnxray::cli
