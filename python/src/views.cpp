#include "views.h"

#include "onnxray/flow/walk.h"
#include "onnxray/results/shapes.h"
#include "onnxray/rewrite/matching.h"
#include "traits.h"

namespace onnxray::python {
namespace {

void require_open(const Pass& pass) {
  if (pass.analysis == nullptr && pass.rewrite == nullptr)
    throw Error("the parts of a model can be used only until the analysis or rewrite returns");
}

template <class Part> nb::class_<View<Part>> view_class(nb::module_& module, const char* name) {
  return nb::class_<View<Part>>(module, name)
      .def_prop_ro("name", [](const View<Part>& view) { return view->name(); })
      .def_prop_ro("metadata",
                   [](const View<Part>& view) {
                     nb::dict entries;
                     for (const auto& [key, value] : view->metadata().entries())
                       entries[to_python(std::string(key))] = std::string(value);
                     return entries;
                   })
      .def(
          "__eq__", [](const View<Part>& a, const View<Part>& b) { return a.part == b.part; }, nb::is_operator())
      .def("__hash__", [](const View<Part>& view) { return std::hash<const Part*>()(view.part) >> 4U; });
}

nb::object decoded(const nb::object& data) { return nb::module_::import_("onnxray._data").attr("decode")(data); }

void bind_value(nb::module_& module) {
  using Self = const View<Value>&;
  const auto content = [](Self value) {
    const Tensor* tensor = rewrites::try_load(value.pass->inferred(*value).content);
    return tensor != nullptr ? decoded(to_python(Datum(tensor->clone()))) : nb::none();
  };
  const auto readers = [](Self value) {
    std::vector<const Node*> nodes;
    for (const Use& use : value->uses()) nodes.push_back(use.node);
    std::ranges::sort(nodes, {}, &Node::id);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return views_of(value.pass, nodes);
  };
  view_class<Value>(module, "ValueView")
      .def_prop_ro("type", [](Self value) { return value.pass->inferred(*value).type; })
      .def_prop_ro("shape",
                   [](Self value) { return nb::getattr(to_python(value.pass->inferred(*value).type), "shape"); })
      .def_prop_ro("content", content)
      .def_prop_ro("graph", [](Self value) { return view_of(value.pass, &value->graph()); })
      .def_prop_ro("producer", [](Self value) { return view_of(value.pass, value->producer()); })
      .def_prop_ro("readers", readers)
      .def_prop_ro("is_model_input", [](Self value) { return is_model_input(*value); })
      .def_prop_ro("is_output", [](Self value) { return value->is_output(); })
      .def_prop_ro("is_initializer", [](Self value) { return value->is_fixed_initializer(); })
      .def("__repr__", [](Self value) { return "<value " + in_quotes(value->name()) + '>'; });
}

void bind_node(nb::module_& module) {
  using Self = const View<Node>&;
  const auto attributes = [](Self node) {
    const Operator* definition = node.pass->registry().find_operator(*node);
    nb::dict values;
    for (const auto [name, value] : attributes_of(*node, definition)) values[name] = decoded(nb::borrow(value));
    return values;
  };
  // The bodies of calls do not outlast an edit.
  const auto regions = [](Self node) {
    return views_of(node.pass, node.pass->rewrite != nullptr ? node->subgraphs() : regions_of(*node));
  };
  view_class<Node>(module, "NodeView")
      .def_prop_ro("op_type", [](Self node) { return node->op_type(); })
      .def_prop_ro("domain", [](Self node) { return node->domain(); })
      .def_prop_ro("opset", [](Self node) { return node->opset(); })
      .def_prop_ro("place", [](Self node) { return node->place(); })
      .def_prop_ro("graph", [](Self node) { return view_of(node.pass, &node->graph()); })
      .def_prop_ro("inputs", [](Self node) { return views_of(node.pass, node->inputs()); })
      .def_prop_ro("outputs", [](Self node) { return views_of(node.pass, node->outputs()); })
      .def_prop_ro("captures", [](Self node) { return views_of(node.pass, node->captures()); })
      .def_prop_ro("attributes", attributes)
      .def_prop_ro("regions", regions)
      .def_prop_ro("is_removed", [](Self node) { return node->is_removed(); })
      .def("trait", [](Self node, const std::string& name) { return trait_of(node.pass->registry(), *node, name); })
      .def("__repr__", [](Self node) { return '<' + node->place() + '>'; });
}

}  // namespace

const Registry& Pass::registry() const {
  require_open(*this);
  return analysis != nullptr ? analysis->registry() : rewrite->registry();
}

const Model& Pass::model() const {
  require_open(*this);
  return analysis != nullptr ? analysis->model() : rewrite->model();
}

const Inferred& Pass::inferred(const Value& value) const {
  require_open(*this);
  return analysis != nullptr ? analysis->get<Shapes>()[value] : (*rewrite)[value];
}

const Facts& Pass::facts(const Graph& graph) const {
  require_open(*this);
  return analysis != nullptr ? analysis->get<Shapes>().facts(graph) : rewrite->shapes().facts(graph);
}

void bind_views(nb::module_& module) {
  using Self = const View<Graph>&;
  bind_value(module);
  bind_node(module);
  const auto proves = [](Self graph, nb::handle condition) {
    if (!nb::isinstance<nb::bool_>(condition) && !nb::isinstance<Condition>(condition))
      throw nb::type_error("a condition compares sizes, as value.shape[0] > 1");
    return nb::isinstance<nb::bool_>(condition) ? nb::cast<bool>(condition)
                                                : graph.pass->facts(*graph).proves(nb::cast<Condition>(condition));
  };
  view_class<Graph>(module, "GraphView")
      .def_prop_ro("nodes", [](Self graph) { return views_of(graph.pass, graph->nodes()); })
      .def_prop_ro("inputs", [](Self graph) { return views_of(graph.pass, graph->inputs()); })
      .def_prop_ro("outputs", [](Self graph) { return views_of(graph.pass, graph->outputs()); })
      .def_prop_ro("initializers", [](Self graph) { return views_of(graph.pass, graph->initializers()); })
      .def_prop_ro("owner", [](Self graph) { return view_of(graph.pass, owner_of(*graph)); })
      .def("proves", proves);
}

}  // namespace onnxray::python
