// Takes a model to another opset, one version at a time.

#include "conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onnxray/flow/walk.h"
#include "onnxray/stop.h"
#include "onnxray/tools/target.h"
#include "schemas.h"

namespace onnxray::opsets {
namespace {

/// `float`, `seq(int64)`
std::string type_text(const Type& type) {
  if (!type.inner) return std::string(name_of(type.element_type));
  return (type.kind == Type::Kind::Optional ? "optional(" : "seq(") + type_text(*type.inner) + ")";
}

int64_t first_ir_version_with(const Type& type) {
  constexpr std::pair<ElementType, int64_t> firsts[] = {{ElementType::Float6E2M3, 14}, {ElementType::UInt2, 13},
                                                        {ElementType::Float8E8M0, 12}, {ElementType::Float4E2M1, 11},
                                                        {ElementType::UInt4, 10},      {ElementType::Float8E4M3FN, 9}};
  const auto* first = std::ranges::find_if(firsts, [&](const auto& one) { return type.element_type >= one.first; });
  const bool is_of_8 = type.kind == Type::Kind::Optional || type.kind == Type::Kind::SparseTensor;
  return std::max({first != std::end(firsts) ? first->second : 0, int64_t{is_of_8 ? 8 : 0},
                   type.inner ? first_ir_version_with(*type.inner) : 0});
}

struct Trial {
  /// By the id of the node in the way.
  std::map<size_t, std::string> obstacles;
  /// The last opset in which each node had a form, if any.
  int last_good = 0;
  int64_t ir_version = 0;
};

class Conversion {
 public:
  explicit Conversion(Draft& draft) : draft_(draft), model_(draft.model) {}

  /// Goes on past a node that is in the way, so as to find them all. The model is then of no use. After a `rehearsal`
  /// on a clone, what that has checked is not checked again.
  void run(int goal, const Trial* rehearsal = nullptr) {
    draft_.begin_sweep();
    for (const Node* node : rewrites::all_nodes(model_)) places_[node] = node->place();
    trial.last_good = goal;
    for (const Node* node : rewrites::all_nodes(model_)) {
      if (model_.find_function(*node) != nullptr) refuse(*node, "it calls a function that was not inlined", 0);
    }
    model_.set_functions({});
    const int start = model_.opsets().contains("") ? draft_.opset() : goal;
    for (int from = start; from != goal;) {
      const int to = from < goal ? from + 1 : from - 1;
      draft_.begin_sweep();
      for (const Node* node : rewrites::all_nodes(model_)) {
        if (node->is_removed() || !node->domain().empty()) continue;
        check_stop();
        if (const auto reason = cross(*node, to)) refuse(*node, fmt::format("in opset {}, {}", to, *reason), from);
      }
      model_.set_opset("", from = to);
      if (rehearsal == nullptr) check_parts(to, start < goal ? to - 1 : to + 1);
    }
    model_.set_opset("", goal);
    drop_unused_weights_after(ir_version_of(goal));
    trial.ir_version = rehearsal != nullptr ? rehearsal->ir_version : needed_ir_version(draft_);
    rewrites::allow_initializers(model_);
    model_.set_ir_version(goal < start ? trial.ir_version : std::max(trial.ir_version, model_.ir_version()));
  }

  /// ONNX Runtime lacks kernels for some versions and types. A model that it loaded must still load.
  void check_kernels(const Model& original) {
    constexpr const char* runtime = "onnxruntime";
    if (!tools::Target::is_installed(runtime)) return;
    const auto profile = tools::Target::load(runtime);
    const auto refusals_of = [&](const Model& model) {
      Analyses analyses(draft_.registry, model, draft_.settings);
      return profile.refusals_with_nodes(analyses);
    };
    const auto refusals = refusals_of(model_);
    if (refusals.empty() || !refusals_of(original).empty()) return;
    for (const auto& [node, diagnostic] : refusals) {
      if (node != nullptr) note(*node, "ONNX Runtime would no longer load it: " + diagnostic.message);
    }
  }

  Trial trial;

 private:
  /// Gives the node the form of the neighbouring opset `to`, or says why it has none.
  std::optional<std::string> cross(const Node& node, int to) {
    if (is_deprecated(draft_.registry, node)) return NodeEditor(draft_, node, to).attempt(cross_deprecated);
    const Operator* before = draft_.registry.find_operator("", node.op_type(), node.opset());
    const Operator* after = draft_.registry.find_operator("", node.op_type(), to);
    const Schema* old_schema = find_schema(node.op_type(), node.opset());
    const Schema* new_schema = find_schema(node.op_type(), to);
    if (before == nullptr) return "nothing is known of its operator";
    if (old_schema == nullptr || !rewrites::is_standard(*before) ||
        (after != nullptr && rewrites::is_redefined(*after))) {
      if (before == after && (!rewrites::is_standard(*before) || new_schema == nullptr)) return std::nullopt;
      return decompose(node, to, "its operator does not have this definition");
    }
    if (old_schema == new_schema) return std::nullopt;
    if (new_schema == nullptr) return decompose(node, to, "there is no " + node.op_type());
    if (new_schema->change == Change::Deprecated) return decompose(node, to, "it is deprecated");

    const bool goes_up = to > node.opset();
    const Schema& newer = goes_up ? *new_schema : *old_schema;
    if (newer.change != Change::Types) {
      const VersionStep* step = find_step(node.op_type(), newer.since);
      if (step == nullptr)
        return decompose(node, to, "its operator is defined otherwise, and there is no rule for that");
      if (auto reason = NodeEditor(draft_, node, to).attempt(goes_up ? step->up : step->down))
        return decompose(node, to, *reason);
    }
    const auto fault = node.is_removed() ? std::nullopt : schema_fault(draft_, node, to);
    return fault ? decompose(node, to, *fault) : std::nullopt;
  }

  std::optional<std::string> decompose(const Node& node, int to, const std::string& why) {
    const Rule* rule = rewrites::find_decomposition(draft_.registry, node);
    if (rule == nullptr) return why;
    const auto obstacle = NodeEditor(draft_, node, to).attempt(*rule);
    return obstacle ? std::optional(why + (*obstacle == why || obstacle->empty() ? "" : "; and " + *obstacle))
                    : std::nullopt;
  }

  /// Weights that a rule has stored in an older type must not keep the IR version up.
  void drop_unused_weights_after(int64_t ir_version) {
    for (const Graph* graph : model_.graphs()) {
      for (const Value* weights : Values(graph->initializers().begin(), graph->initializers().end())) {
        const Type type = Type::tensor(weights->initializer()->element_type());
        if (!weights->is_used() && !weights->is_input() && first_ir_version_with(type) > ir_version)
          model_.edit(*graph).remove(*weights);
      }
    }
  }

  /// Rules make nodes without asking whether the opset has them for these types.
  void check_parts(int opset, int previous) {
    draft_.begin_sweep();
    for (const Node* node : rewrites::all_nodes(model_)) {
      if (node->is_removed() || places_.contains(node) || !checked_.insert(node).second) continue;
      if (const auto fault = schema_fault(draft_, *node, opset))
        refuse(*node, fmt::format("in opset {}, {}", opset, *fault), previous);
    }
  }

  void note(const Node& node, const std::string& reason) {
    const Node& origin = draft_.origin(node);
    const std::string part = &origin == &node ? "" : "it needs " + node.op_type() + ", but ";
    trial.obstacles.emplace(origin.id(), places_.at(&origin) + ": " + part + reason);
  }

  /// Notes the obstacle, and has new inputs of the model stand for the node's outputs.
  void refuse(const Node& node, const std::string& reason, int reached) {
    if (trial.obstacles.empty()) trial.last_good = reached;
    note(node, reason);
    Graph& graph = model_.edit(node.graph());
    for (const Value* output : Values(node.outputs().begin(), node.outputs().end())) {
      if (output == nullptr) continue;
      const Inferred known = draft_.known(*output);
      const std::string name = model_.fresh_name(output->name());
      const Value& stand_in = known.content ? graph.add_initializer(name, known.content)
                                            : model_.graph().add_input(name, with_plain_sizes(known.type));
      model_.edit(*output).replace_uses_with(stand_in);
      for (const Graph* scope : model_.graphs()) {
        for (size_t index = 0; index < scope->outputs().size(); ++index) {
          if (scope->outputs()[index] == output) model_.edit(*scope).set_output(index, stand_in);
        }
      }
    }
    graph.remove(node);
    draft_.note_change();
  }

  static Type with_plain_sizes(Type type) {
    if (type.inner) type.inner = std::make_shared<const Type>(with_plain_sizes(*type.inner));
    if (!type.shape) return type;
    for (Dim& size : *type.shape) {
      if (!size.is_integer()) size = Dim::unknown();
    }
    return type;
  }

  Draft& draft_;
  Model& model_;
  std::map<const Node*, std::string> places_;
  std::set<const Node*> checked_;
};

Trial try_conversion(const Draft& original, int opset) {
  Model copy = original.model.clone();
  Draft draft(original, copy);
  Conversion conversion(draft);
  conversion.run(opset);
  conversion.check_kernels(original.model);
  return std::move(conversion.trial);
}

}  // namespace

std::optional<std::string> schema_fault(const Draft& draft, const Node& node, int opset) {
  if (!node.domain().empty()) return std::nullopt;
  const Schema* schema = find_schema(node.op_type(), opset);
  if (schema == nullptr) return "there is no " + node.op_type();
  for (const Attribute& attribute : node.attributes()) {
    if (!schema->has_attribute(attribute.name) && !attribute.name.starts_with("__"))
      return "it has no attribute " + in_quotes(attribute.name);
  }
  std::map<char, ElementType> variables;
  for (const bool is_input : {true, false}) {
    const std::span values = is_input ? node.inputs() : node.outputs();
    for (size_t index = 0; index < values.size(); ++index) {
      const std::optional<Port> port = is_input ? schema->input(index) : schema->output(index);
      if (!port) return fmt::format("it has no {} {}", is_input ? "input" : "output", index);
      if (values[index] == nullptr) continue;
      const Type type = draft.known(*values[index]).type;
      const bool is_tied = port->variable != '_' && type.element_type != ElementType::Unknown;
      if (!port->takes(type) ||
          (is_tied && variables.emplace(port->variable, type.element_type).first->second != type.element_type))
        return fmt::format("its {} {} cannot be {}", is_input ? "input" : "output", index, type_text(type));
    }
  }
  return std::nullopt;
}

int64_t needed_ir_version(Draft& draft) {
  draft.begin_sweep();
  const Model& model = draft.model;
  int64_t version = model.functions().empty() ? 4 : model.ir_version();
  for (const auto& [domain, opset] : model.opsets()) {
    if (domain.empty()) version = std::max<int64_t>(version, ir_version_of(opset));
    if (domain == "ai.onnx.ml" && opset > 1) version = std::max<int64_t>(version, opset == 2 ? 6 : opset + 5);
  }
  const auto add = [&](const Value& value) {
    version = std::max(version, first_ir_version_with(draft.known(value).type));
  };
  for (const Graph* graph : model.graphs()) for_each_defined(*graph, add);
  return version;
}

std::optional<Diagnostic> convert(Draft& draft, int opset) {
  const int start = draft.model.opsets().contains("") ? draft.opset() : opset;
  Diagnostic refusal{"", fmt::format("the model cannot be converted from opset {} to {}", start, opset)};
  if (start < 1 || start > newest_known_opset() || opset < oldest_target_opset || opset > newest_known_opset()) {
    refusal.notes = {fmt::format("models of opsets 1 to {0} can be converted, to opsets {1} to {0}",
                                 newest_known_opset(), oldest_target_opset)};
    return refusal;
  }
  if (rewrites::refers_to_its_graph(draft.model)) {
    refusal.notes = {"a Gradient refers to its nodes as they are"};
    return refusal;
  }
  const Trial trial = try_conversion(draft, opset);
  if (trial.obstacles.empty()) {
    Conversion(draft).run(opset, &trial);
    return std::nullopt;
  }
  for (const auto& [id, note] : trial.obstacles) refusal.notes.push_back(note);
  const int back = opset < start ? 1 : -1;
  int nearest = trial.last_good == opset ? opset + back : trial.last_good;
  while (nearest >= oldest_target_opset && nearest != start && !try_conversion(draft, nearest).obstacles.empty())
    nearest += back;
  if (nearest >= oldest_target_opset)
    refusal.message += fmt::format("; the {} that works is {}", opset < start ? "lowest" : "highest", nearest);
  return refusal;
}

}  // namespace onnxray::opsets
