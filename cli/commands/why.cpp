#include "commands.h"
#include "output.h"
#include "why_text.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

Json explanation_json(const Shapes& shapes, const Explanation& explanation) {
  const auto& [chain, gaps] = explanation;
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
  const Value& value = explanation.value();
  return Json::object()
      .add("value", value.name())
      .add("type", shapes.type(value).to_string())
      .add("steps", std::move(steps))
      .add("unknown", std::move(unknowns));
}

int run_why(const Arguments& arguments) {
  const auto& [registry, pipeline, model] = open_workspace(arguments);
  Analyses& analyses = keep(Analyses(registry, model, pipeline.settings));
  const std::vector<Explanation> explanations = explain_shapes(analyses, arguments.text("VALUE"));
  const auto& shapes = analyses.get<Shapes>();
  print_warnings(analyses.warnings());
  if (arguments.has("--json")) {
    Json list = Json::array();
    for (const Explanation& explanation : explanations) list.push(explanation_json(shapes, explanation));
    print_findings(Json::object().add("values", std::move(list)));
  } else if (arguments.has("--all")) {
    print_in_full(shapes, explanations);
  } else {
    print_briefly(shapes, explanations);
  }
  return 0;
}

}  // namespace

Command why_command() {
  return {"why",
          "Explain how a value got its shape, or where knowledge of it was lost",
          Command::Takes::Model,
          {positional("VALUE", "The name of a value in any graph, or of a node"),
           flag("--all", "Show every step and name in full, however long"),
           flag("--json", "Print the explanation as JSON")},
          run_why};
}

}  // namespace onnxray::cli
