// Backends that compile whole parts of a model. Each part becomes one node, whose kernel is what the backend made of
// it, and the `cpu` backend runs the model that results.

#include "execution/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "onnxray/execution/program.h"
#include "onnxray/flow/partition.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite.h"
#include "onnxray/rounding.h"
#include "onnxray/shape_context.h"
#include "pipeline/option_checks.h"
#include "support/exceptions.h"

namespace onnxray::execution {
namespace {

constexpr std::string_view parts_domain = "onnxray.parts";

AnalysisSettings with_premises(std::string premises, AnalysisSettings settings) {
  settings.options["shape"]["unknown_operators"] = std::string("warn");
  settings.options["shape"]["premises"] = std::move(premises);
  return settings;
}

/// Some nodes as a model of their own. Its constants are initializers, and input axes that are proved equal share a
/// name.
struct Part {
  Part(const Program& program, const std::vector<const Node*>& nodes)
      : model(program.model().opsets(), std::max<int64_t>(program.model().ir_version(), 4)) {
    const std::unordered_set<const Node*> members(nodes.begin(), nodes.end());
    for (const Node* node : nodes) {
      std::vector<ValueRef> operands;
      for (const Value* input : node->inputs())
        operands.emplace_back(input != nullptr ? import(program, *input) : nullptr);
      std::vector<std::string> names;
      for (const Value* output : node->outputs())
        names.push_back(output != nullptr ? model.fresh_name(output->name()) : "");
      Node& copy = model.graph().add_node({node->domain(), node->op_type(), node->overload()}, operands, names,
                                          {node->attributes().begin(), node->attributes().end()});
      copy.set_name(node->name());
      for_each_present(node->outputs(), [&](const Value& output) {
        copies_[&output] = copy.output(output.output_index());
        const auto is_outside = [&](const Use& use) { return !members.contains(use.node); };
        if (!output.is_output() && std::ranges::none_of(output.uses(), is_outside)) return;
        model.graph().add_output(copies_[&output]);
        outputs.push_back(&output);
      });
    }
    shapes.emplace(program.registry(), model, inference_options(with_premises("checkable", {})));
    shapes->infer_model();
    for_each_defined(model.graph(), [&](const Value& value) { model.edit(value).declare_type(shapes->type(value)); });
  }

  Model model;
  std::optional<ShapeInference> shapes;
  /// The values of the whole model that stand for its inputs and outputs.
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;

 private:
  const Value* import(const Program& program, const Value& value) {
    const Value*& copy = copies_[&value];
    if (copy != nullptr) return copy;
    Type type = program.shapes().type(value);
    const std::string name = model.fresh_name(value.name());
    if (program.stage(value) == Stage::Constant && type.is_tensor()) {
      const TensorPtr& stored = value.initializer();
      return copy = &model.graph().add_initializer(
                 name, stored ? stored : StoredTensor::of(program.compute_constant(value).tensor()));
    }
    for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
      Dim& dim = (*type.shape)[axis];
      if (!dim.is_integer())
        dim = names_.try_emplace(dim, Dim::symbol(fmt::format("n{}", names_.size()))).first->second;
    }
    inputs.push_back(&value);
    return copy = &model.graph().add_input(name, std::move(type));
  }

  std::unordered_map<const Value*, const Value*> copies_;
  std::unordered_map<Dim, Dim> names_;
};

/// What the part's own inference proved, in terms of the node's inputs.
void infer_part(const Part& part, const std::vector<Requirement>& requirements, ShapeContext& node) {
  const Graph& graph = part.model.graph();
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Type& type = part.shapes->type(*graph.outputs()[i]);
    if (type.is_tensor()) node.set_type(i, type.element_type);
  }
  std::unordered_map<Dim, Dim> sizes;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Type& type = part.shapes->type(*graph.inputs()[i]);
    if (!type.is_tensor() || !type.shape) continue;
    const Shape given = node.input(i).with_rank(type.shape->size()).shape();
    for (size_t axis = 0; axis < given.size(); ++axis) {
      const Dim& own = (*type.shape)[axis];
      node.require_equal(own.is_integer() ? own : sizes.try_emplace(own, given[axis]).first->second, given[axis],
                         "the sizes that the part was compiled for and those of its inputs");
    }
  }
  const auto outside = [&](const Dim& dim) {
    return dim.substitute([&](const Dim& symbol) {
      const auto found = sizes.find(symbol);
      return found != sizes.end() ? found->second : sizes[symbol] = node.data_dependent();
    });
  };
  for (const auto& [condition, demander, reason] : requirements) {
    Condition same(false);
    for (const auto& [kind, difference] : condition.alternatives()) same |= Condition({kind, outside(difference)});
    node.require(same, demander->op_type() + ": " + reason);
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    Type type = part.shapes->type(*graph.outputs()[i]);
    if (type.inner) continue;
    if (type.shape) std::ranges::transform(*type.shape, type.shape->begin(), outside);
    node.set_output(i, std::move(type));
  }
}

class PartitionedModel final : public Executable {
 public:
  PartitionedModel(const Backend& backend, BackendContext& context)
      : registry_(context.registry().clone()), model_(context.model().clone()) {
    SessionOptions options = context.options();
    // The names of the sizes that depend on data count nodes, and those in parts will be gone.
    for (const InputSignature stated(model_, inference_options(options.analysis));
         const auto& [name, bound] : stated.inner_dims())
      options.analysis.dims.erase(name);
    if (!model_.functions().empty() && registry_.find_rewrite("inline_functions") != nullptr)
      rewrite_model(registry_, model_, {"inline_functions"}, with_premises("strict", {}));
    const auto given = context.model().graph().inputs();
    for (const Value* input : model_.graph().inputs())
      positions_.push_back(std::ranges::find(given, input->name(), &Value::name) - given.begin());
    replace_parts(backend, context, options.analysis);

    const Backend& host = registry_.load_backend("cpu");
    options.backend = host.name;
    options.backend_options = complete_options(host.options, {});
    BackendContext& rest = rest_context_.emplace(registry_, model_, std::move(options), context.only_checks());
    rest_ = host.load(rest);
    for (const Diagnostic& refusal : rest.refusals()) context.refuse(refusal);
    for (const Diagnostic& warning : rest.warnings()) context.warn(warning);
  }

  [[nodiscard]] std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const override {
    std::vector<Datum> own;
    for (const size_t position : positions_) own.push_back(position < inputs.size() ? inputs[position] : Datum());
    return rest_->run(own, observer);
  }

 private:
  void replace_parts(const Backend& backend, const BackendContext& context, const AnalysisSettings& settings) {
    const Program program(registry_, model_.clone(), with_premises("strict", settings));
    const auto is_taken = [&](const Node& node) {
      const auto is_data = [&](const Value* output) {
        return output != nullptr && program.stage(*output) == Stage::Data;
      };
      return std::ranges::any_of(node.outputs(), is_data) && !program.interpreter().is_compound(node) &&
             backend.takes(node, program.shapes());
    };
    NodeMap<const Node*> own_nodes(model_);
    ValueMap<const Value*> own_values(model_);
    for (const Graph* graph : model_.graphs()) {
      for (const Node* node : graph->nodes()) own_nodes[*node] = node;
      for_each_defined(*graph, [&](const Value& value) { own_values[value] = &value; });
    }
    model_.set_opset(parts_domain, 1);
    for (const Graph* analyzed : program.graphs()) {
      if (&analyzed->model() != &program.model() || analyzed->nodes().empty()) continue;
      Graph& graph = model_.edit(own_nodes[*analyzed->nodes()[0]]->graph());
      for (const std::vector<const Node*>& nodes : partition(*analyzed, is_taken)) {
        const Part& part = *parts_.emplace_back(std::make_unique<Part>(program, nodes));
        const std::string name = fmt::format("Part{}", parts_.size() - 1);
        define_operator(name, part, context.only_checks() ? PartKernel() : compile(backend, context, part, *nodes[0]));
        std::vector<ValueRef> inputs;
        for (const Value* input : part.inputs) inputs.emplace_back(own_values[*input]);
        Node& node = graph.add_node({parts_domain, name}, inputs, {});
        node.set_name(fmt::format("{}: from {}", backend.name, nodes[0]->place()));
        for (size_t i = 0; i < part.outputs.size(); ++i) node.take_output(i, *own_values[*part.outputs[i]]);
        std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* member) { graph.remove(*own_nodes[*member]); });
      }
      graph.sort();
    }
  }

  static PartKernel compile(const Backend& backend, const BackendContext& context, const Part& part,
                            const Node& first) {
    try {
      if (PartKernel kernel = backend.compile(part.model, context)) return kernel;
      throw Error("the backend " + in_quotes(backend.name) + " gave no kernel for the part that starts here");
    } catch (...) {
      throw current_error().at(first.place());
    }
  }

  void define_operator(const std::string& name, const Part& part, PartKernel kernel) {
    const RoundingReach rounding(registry_, part.model,
                                 [&](const Value& value) -> const Type& { return part.shapes->type(value); });
    Positions continuous;
    for (size_t i = 0; i < std::min<size_t>(part.inputs.size(), Positions::apart); ++i) {
      if (!rounding.reaches_discontinuity(*part.model.graph().inputs()[i])) continuous.insert(i);
    }
    registry_.op(parts_domain, name)
        .continuous(continuous)
        .shape([&part, needs = part.shapes->requirements()](ShapeContext& node) { infer_part(part, needs, node); })
        .kernel([kernel = std::move(kernel)](KernelContext& node) {
          std::vector<Datum> inputs;
          for (size_t i = 0; i < node.input_count(); ++i) inputs.push_back(node.input_datum(i));
          std::vector<Datum> outputs = kernel(inputs);
          if (outputs.size() != node.output_count())
            node.fail(fmt::format("the backend gave {} outputs for {}", outputs.size(), node.output_count()));
          for (size_t i = 0; i < outputs.size(); ++i) node.set_output(i, std::move(outputs[i]));
        });
  }

  std::vector<std::unique_ptr<Part>> parts_;
  Registry registry_;
  Model model_;
  std::vector<size_t> positions_;  ///< of its inputs among those of the session's model
  std::optional<BackendContext> rest_context_;
  std::unique_ptr<Executable> rest_;
};

}  // namespace

std::unique_ptr<Executable> load_in_parts(const Backend& backend, BackendContext& context) {
  return std::make_unique<PartitionedModel>(backend, context);
}

}  // namespace onnxray::execution
