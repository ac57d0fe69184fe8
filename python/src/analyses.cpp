// Models, and what pipelines do with them.

#include "bindings.h"
#include "onnxray/flow/walk.h"
#include "onnxray/lookup.h"
#include "onnxray/pipeline.h"
#include "onnxray/registry.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"
#include "onnxray/rewrite.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/draft.h"

namespace onnxray::python {
namespace {

/// Copies a graph, with what the results say of it, into tuples and dicts.
struct GraphCopier {
  const Analyses* analyses = nullptr;

  template <class Hook, class... Subject> nb::object findings(Hook hook, const Subject&... subject) const {
    Json object = Json::object();
    if (analyses == nullptr) return nb::dict();
    for (const Analyses::Named& named : analyses->results()) (named.result->*hook)(subject..., object);
    return json_object(object);
  }

  [[nodiscard]] nb::tuple copy(const Node& node) const {
    nb::list subgraphs;
    for (const Graph* subgraph : node.subgraphs()) subgraphs.append(copy(*subgraph));
    return nb::make_tuple(node.name(), node.domain(), node.op_type(), names_of(node.inputs()), names_of(node.outputs()),
                          subgraphs, findings(&AnalysisResult::node_json, node));
  }

  [[nodiscard]] nb::tuple copy(const Graph& graph) const {
    nb::dict values;
    for_each_defined(graph, [&](const Value& value) {
      const Type& type = analyses != nullptr ? tools::best_known_type(*analyses, value) : value.declared_type();
      values[to_python(value.name())] = nb::make_tuple(plain_type(type), findings(&AnalysisResult::value_json, value));
    });
    nb::list nodes;
    for (const Node* node : graph.nodes()) nodes.append(copy(*node));
    return nb::make_tuple(graph.name(), names_of(graph.inputs()), names_of(graph.outputs()), nodes, values);
  }
};

/// The name, the declared type, and whether it has a default, of each input that a caller may pass, or each output.
nb::list ports_of(const Model& model, bool inputs) {
  nb::list ports;
  for (const Value* value : inputs ? model.graph().inputs() : model.graph().outputs()) {
    if (inputs && value->is_fixed_initializer()) continue;
    ports.append(nb::make_tuple(value->name(), plain_type(value->declared_type()), value->initializer() != nullptr));
  }
  return ports;
}

/// From the numbers that `Pipeline.limits` gives.
ModelLimits limits_from(const std::vector<size_t>& numbers) {
  return {
      .nesting = numbers.at(0), .call_depth = numbers.at(1), .expanded_nodes = numbers.at(2), .rank = numbers.at(3)};
}

std::vector<size_t> limits_of(const Pipeline& pipeline) {
  const auto& [nesting, call_depth, expanded_nodes, rank] = pipeline.limits;
  return {nesting, call_depth, expanded_nodes, rank};
}

/// The memory plan's order, by each node's place in its graph as that is now.
std::vector<size_t> planned_order(Analyses& analyses) {
  std::vector<size_t> indices;
  for (const Node* node : analyses.get<MemoryPlan>().order) indices.push_back(node->index());
  return indices;
}

std::vector<std::pair<std::string, Diagnostic>> as_pairs(const std::vector<Gate::Failure>& failures) {
  std::vector<std::pair<std::string, Diagnostic>> pairs;
  pairs.reserve(failures.size());
  for (const auto& [requirement, cause] : failures) pairs.emplace_back(requirement, cause);
  return pairs;
}

void bind_model(nb::module_& module) {
  const auto from_bytes = [](const nb::bytes& data, const std::vector<size_t>& limits) {
    const std::string_view bytes(data.c_str(), data.size());
    const nb::gil_scoped_release released;
    return Model::from_bytes(bytes, limits_from(limits));
  };
  const auto to_bytes = [](const Model& model) {
    const std::string bytes = model.to_bytes();
    return nb::bytes(bytes.data(), bytes.size());
  };
  const auto load = [](const std::string& path, const std::vector<size_t>& limits) {
    return Model::load(path, limits_from(limits));
  };
  const auto save = [](const Model& model, const std::string& path) { model.save(path); };
  nb::class_<Model>(module, "Model")
      .def_static("load", load, WithoutGil())
      .def_static("from_bytes", from_bytes)
      .def("save", save, WithoutGil())
      .def("to_bytes", to_bytes)
      .def("clone", &Model::clone, WithoutGil())
      .def("fix_initializers", [](Model& model) { model.graph().fix_initializers(); })
      .def("ports", ports_of)
      .def("graph", [](const Model& model) { return GraphCopier().copy(model.graph()); })
      .def("warnings", &Model::warnings);
}

void bind_pipeline(nb::module_& module) {
  const auto set_dim = [](Pipeline& pipeline, const std::string& name, const std::string& range) {
    pipeline.settings.dims[name] = parse_dim_range(range);
  };
  const auto set_shape = [](Pipeline& pipeline, const std::string& input, const std::string& sizes) {
    pipeline.settings.shapes[input] = parse_input_shape(sizes);
  };
  const auto set_value = [](Pipeline& pipeline, const std::string& input, const std::string& value) {
    pipeline.settings.values[input] = parse_input_value(value);
  };
  const auto set_options = [](Pipeline& pipeline, const std::string& pass, const nb::dict& given, bool overrides) {
    Options& options = pipeline.settings.options[pass];
    for (const auto& [name, value] : options_from(given)) {
      const auto [own, is_new] = options.try_emplace(name, value);
      if (is_new || !overrides) continue;
      const OptionValue before = std::exchange(own->second, value);
      auto* entries = std::get_if<TextMap>(&own->second);
      const auto* earlier = std::get_if<TextMap>(&before);
      if (entries != nullptr && earlier != nullptr) entries->insert(earlier->begin(), earlier->end());
    }
  };
  const auto retarget = [](Pipeline& pipeline, const std::map<std::string, std::string>& free_axes, bool float16,
                           std::optional<int64_t> opset, const std::optional<std::string>& target,
                           bool ignore_discontinuities) {
    pipeline.retarget({{free_axes.begin(), free_axes.end()}, float16, opset, target, ignore_discontinuities});
  };
  const auto failures = [](const Pipeline& pipeline, const Analyses& analyses) {
    return as_pairs(pipeline.gate.failures(analyses));
  };
  const auto failures_of_prepared = [](const Pipeline& pipeline, const Registry& registry, const Model& model,
                                       const RewriteReport& report) {
    return as_pairs(pipeline.failures_of_prepared(registry, model, report));
  };
  nb::class_<Pipeline>(module, "Pipeline")
      .def("failures", failures, WithoutGil())
      .def("failures_of_prepared", failures_of_prepared, WithoutGil())
      .def(nb::init<>())
      .def_static("load", &Pipeline::load)
      .def_rw("passes", &Pipeline::passes)
      .def("retarget", retarget, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("limits", limits_of)
      .def_rw("constant_weights", &Pipeline::constant_weights)
      .def("set_dim", set_dim)
      .def("set_shape", set_shape)
      .def("set_value", set_value)
      .def("set_options", set_options)
      .def("rewrites", &Pipeline::rewrites)
      .def("analyze", &Pipeline::analyze, nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>(), WithoutGil());

  nb::class_<Analyses>(module, "Analyses")
      .def("graph", [](const Analyses& all) { return GraphCopier{&all}.copy(all.model().graph()); })
      .def("findings", [](const Analyses& all) { return GraphCopier{&all}.findings(&AnalysisResult::model_json); })
      .def("planned_order", planned_order)
      .def("draft_operator_file", tools::draft_operator_file, WithoutGil())
      .def("annotate", &Analyses::annotate, WithoutGil())
      .def("warnings", &Analyses::warnings);
}

void bind_rewrites(nb::module_& module) {
  const auto prepare = [](const Pipeline& pipeline, const Registry& registry, Model& model,
                          const std::vector<std::string>& skip, const std::vector<std::string>& explain) {
    return pipeline.prepare(registry, model, {skip, explain});
  };
  const auto lines = [](const RewriteReport& report) {
    nb::list list;
    for (const auto& line : report.lines)
      list.append(nb::make_tuple(line.rewrite, line.changes, line.nodes_removed, line.misses));
    return list;
  };
  nb::class_<RewriteReport>(module, "RewriteReport")
      .def("lines", lines)
      .def_prop_ro("assumptions", [](const RewriteReport& report) { return report.assumptions.texts(); })
      .def_ro("warnings", &RewriteReport::warnings);
  module.def("prepare", prepare, WithoutGil());
}

void bind_inference(nb::module_& module) {
  const auto start = [](const Registry& registry, const Model& model, const Pipeline& pipeline) {
    InferenceOptions options = inference_options(pipeline.settings);
    options.unknown_operators = InferenceOptions().unknown_operators;
    return ShapeInference(registry, model, std::move(options));
  };
  const auto seed = [](ShapeInference& shapes, const Model& model, const std::string& name, const Type& type) {
    shapes.seed(main_value_named(model, name), type);
  };
  const auto infer = [](ShapeInference& shapes, const Model& model, size_t index) {
    if (index >= model.graph().nodes().size()) throw nb::index_error("there is no such node");
    shapes.infer(*model.graph().nodes()[index]);
  };
  const auto type = [](const ShapeInference& shapes, const Model& model, const std::string& name) {
    return plain_type(shapes.type(main_value_named(model, name)));
  };
  nb::class_<ShapeInference>(module, "ShapeInference")
      .def_static("start", start, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>())
      .def("seed", seed)
      .def("infer", infer)
      .def("type", type)
      .def("warnings", &ShapeInference::warnings);
}

}  // namespace

void bind_analyses(nb::module_& module) {
  bind_model(module);
  bind_pipeline(module);
  bind_rewrites(module);
  bind_inference(module);
}

}  // namespace onnxray::python
