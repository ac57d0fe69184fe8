#include "onnxray/operator_body.h"

#include <algorithm>

#include "execution/step_loop.h"
#include "inference/inferrer.h"
#include "onnxray/execution/interpreter.h"
#include "onnxray/rewrite/decomposition.h"

namespace onnxray {
namespace {

/// Bodies that use operators with bodies are entered by recursion, which must fit the stack.
class BodyEntry {
 public:
  explicit BodyEntry(const NodeContext& node) {
    if (depth_ == ModelLimits().call_depth) node.fail("the bodies of operators are nested too deeply");
    ++depth_;
  }
  BodyEntry(const BodyEntry&) = delete;
  BodyEntry& operator=(const BodyEntry&) = delete;
  ~BodyEntry() { --depth_; }

 private:
  static inline thread_local size_t depth_ = 0;
};

struct RunnableBody {
  RunnableBody(const Registry& registry, Model expansion) : model(std::move(expansion)), interpreter(registry, model) {}

  Model model;
  execution::Interpreter interpreter;
};

/// While a model runs, no inference is under way, so the body gets one of its own.
void infer_alone(const Registry& registry, Model& body, ShapeContext& node) {
  constexpr int64_t longest_list_of_sizes = 64;
  Graph& graph = body.graph();
  const std::vector<const Value*> inputs(graph.inputs().begin(), graph.inputs().end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!node.has_input(i)) continue;
    const Inferred& given = node.input(i).inferred();
    body.edit(*inputs[i]).declare_type(given.type);
    if (!given.content || given.content->size() > longest_list_of_sizes) continue;
    body.edit(*inputs[i]).set_initializer(given.content);
    graph.fix_initializer(*inputs[i]);
  }
  ShapeInference shapes(registry, body,
                        {.unknown_operators = InferenceOptions::UnknownOperators::Warn,
                         .premises = InferenceOptions::Premises::Checkable});
  try {
    shapes.infer_model();
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostic();
    throw Error({node.node().place(), cause.message, cause.notes}).with_note("in the function, at " + cause.place);
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) node.set_output(i, shapes.type(*graph.outputs()[i]));
}

}  // namespace

struct OperatorBodies::State {
  /// What holds of all nodes of a function, and of those that it calls.
  struct Nature {
    bool is_deterministic = true;
    bool has_subgraphs = false;
  };

  Nature nature_of(const Function& function) {
    if (const auto known = natures.find(&function); known != natures.end()) return known->second;
    Nature nature;
    for (const Graph* graph : function.body->graphs()) {
      for (const Node* node : graph->nodes()) {
        const Function* called = library.find_function(*node);
        const Nature own = called != nullptr ? nature_of(*called) : Nature{is_deterministic(*node)};
        nature.is_deterministic &= own.is_deterministic;
        nature.has_subgraphs |= own.has_subgraphs || node->has_subgraphs();
      }
    }
    return natures[&function] = nature;
  }

  [[nodiscard]] bool is_deterministic(const Node& node) const try {
    const Operator* definition = registry.find_operator(node.domain(), node.op_type(), node.opset());
    return definition != nullptr && definition->is_deterministic(node);
  } catch (const Error&) {
    return false;  // it depends on an attribute of the call
  }

  void decompose(rewrites::NodeEditor& edit) const {
    Model body = library.expand(edit.node);
    const auto is_replaced = [&](const Node* node) {
      const Operator* then = registry.find_operator(node->domain(), node->op_type(), node->opset());
      const Operator* now = edit.registry().find_operator(node->domain(), node->op_type(), node->opset());
      return then != nullptr && (now == nullptr || now->plugin != then->plugin);
    };
    rewrites::require(!rewrites::has_node(body, is_replaced), "an operator of its body has been redefined");
    edit.replace(edit.make_copy(std::move(body), {edit.node.inputs().begin(), edit.node.inputs().end()}));
  }

  Registry registry;
  Model library;
  std::map<const Function*, Nature> natures = {};
};

OperatorBodies::OperatorBodies(const Registry& registry, std::vector<Function> functions) {
  const auto state = std::make_shared<State>(State{registry.clone(), Model()});
  state->library.set_functions(std::move(functions));
  for (const Function& function : state->library.functions()) state->nature_of(function);
  state_ = state;
}

const std::vector<Function>& OperatorBodies::functions() const { return state_->library.functions(); }

OperatorBuilder OperatorBodies::define(OperatorBuilder op, const Function& function) const {
  op.inputs(0, function.body->graph().inputs().size()).outputs(0, function.body->graph().outputs().size());
  for (const Attribute& attribute : function.attributes) op.attribute(attribute.name, attribute.value);
  const auto is_overload = [&](const Function& other) {
    return other.domain == function.domain && other.name == function.name;
  };
  if (std::ranges::all_of(functions(), [&](const Function& other) {
        return !is_overload(other) || state_->natures.at(&other).is_deterministic;
      })) {
    op.deterministic();
  }
  op.with<rewrites::Decomposition>([state = state_](rewrites::NodeEditor& edit) { state->decompose(edit); });
  op.shape([bodies = *this](ShapeContext& node) { bodies.infer(node); });
  return op.kernel([state = state_](KernelContext& node) {
    const BodyEntry entry(node);
    const auto& body = node.state_of(
        {}, [&] { return std::make_shared<const RunnableBody>(state->registry, state->library.expand(node.node())); });
    std::vector<Datum> inputs(body->model.graph().inputs().size());
    for (size_t i = 0; i < std::min(inputs.size(), node.input_count()); ++i) inputs[i] = node.input_datum(i);
    std::vector<Datum> outputs = execution::in_call(node.node(), [&] { return body->interpreter.run(inputs); });
    // One output may be an input, over which another is then written.
    const bool may_overwrite = !node.definition().overwritable.empty();
    for (size_t i = 0; i < outputs.size(); ++i) node.set_output(i, may_overwrite ? outputs[i].clone() : outputs[i]);
  });
}

void OperatorBodies::infer(ShapeContext& node) const {
  const BodyEntry entry(node);
  if (node.node().has_subgraphs()) node.fail("an operator with a body cannot be given a graph");
  Model body = state_->library.expand(node.node());
  if (state_->natures.at(state_->library.find_function(node.node())).has_subgraphs)
    node.dispute("its body may take any time");
  inference::RuleCall& call = inference::RuleCall::behind(node);
  if (call.inferrer == nullptr) return infer_alone(state_->registry, body, node);
  call.inferrer->infer_body(call, body.graph(), state_->registry);
}

}  // namespace onnxray
