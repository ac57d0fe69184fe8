// An analysis that is a Python function.

#include <unordered_map>

#include "onnxray/flow/dataflow.h"
#include "views.h"

namespace onnxray::python {
namespace {

struct Finding {
  Json data;
  std::string text;
};

/// Holds no Python object, so it may be read and dropped anywhere.
struct Findings : AnalysisResult {
  void annotate(Model& model) const override {
    if (annotation_key.empty()) return;
    const auto write = [&](const auto& found) {
      for (const auto& [part, finding] : found) {
        if (&part->graph().model() == &model) model.edit(*part).metadata().set(annotation_key, finding.text);
      }
    };
    write(of_nodes);
    write(of_values);
    if (of_model) model.graph().metadata().set(annotation_key, of_model->text);
  }

  [[nodiscard]] std::string describe(const Node& node) const override {
    const auto own = of_nodes.find(&node);
    std::string text = own != of_nodes.end() ? own->second.text : "";
    for (const Value* output : node.outputs()) {
      if (const auto found = of_values.find(output); found != of_values.end())
        text += (text.empty() ? "" : ", ") + found->second.text;
    }
    return printable(text);
  }

  [[nodiscard]] std::vector<std::string> summary() const override {
    return of_model ? std::vector{printable(of_model->text)} : std::vector<std::string>();
  }
  void model_json(Json& object) const override {
    if (of_model) object.add(analysis, of_model->data);
  }
  void node_json(const Node& node, Json& object) const override {
    if (const auto found = of_nodes.find(&node); found != of_nodes.end()) object.add(analysis, found->second.data);
  }
  void value_json(const Value& value, Json& object) const override {
    if (const auto found = of_values.find(&value); found != of_values.end()) object.add(analysis, found->second.data);
  }

  std::string analysis;
  std::string annotation_key;
  std::optional<Finding> of_model;
  std::unordered_map<const Node*, Finding> of_nodes;
  std::unordered_map<const Value*, Finding> of_values;
};

Json json_from(nb::handle data) {
  if (data.is_none()) return {};
  if (nb::isinstance<nb::list>(data) || nb::isinstance<nb::dict>(data)) {
    const bool is_list = nb::isinstance<nb::list>(data);
    Json all = is_list ? Json::array() : Json::object();
    for (const nb::handle item : data)
      is_list ? all.push(json_from(item)) : all.add(nb::cast<std::string>(item), json_from(data[item]));
    return all;
  }
  if (nb::isinstance<nb::bool_>(data)) return nb::cast<bool>(data);
  if (nb::isinstance<nb::int_>(data)) return nb::cast<int64_t>(data);
  return nb::isinstance<nb::float_>(data) ? Json(nb::cast<double>(data)) : Json(nb::cast<std::string>(data));
}

struct State {
  nb::object object;
  bool operator==(const State& other) const { return object.is(other.object) || object.equal(other.object); }
};

struct AnalysisCall {
  std::shared_ptr<Pass> pass;
  Findings* findings;

  [[nodiscard]] AnalysisContext& context() const {
    static_cast<void>(pass->model());
    return *pass->analysis;
  }

  void report(nb::handle subject, nb::handle data, const std::string& text) const {
    static_cast<void>(context());
    Finding finding{json_from(data), text};
    if (subject.is_none()) {
      findings->of_model = std::move(finding);
    } else if (nb::isinstance<View<Node>>(subject)) {
      findings->of_nodes[&nb::cast<View<Node>>(subject).in(*pass)] = std::move(finding);
    } else {
      findings->of_values[&nb::cast<View<Value>>(subject).in(*pass)] = std::move(finding);
    }
  }

  [[nodiscard]] nb::object result(const std::string& analysis, nb::handle subject) const {
    const auto& found = context().get<AnalysisResult>(analysis);
    Json object = Json::object();
    if (subject.is_none()) {
      found.model_json(object);
    } else if (nb::isinstance<View<Node>>(subject)) {
      found.node_json(nb::cast<View<Node>>(subject).in(*pass), object);
    } else {
      found.value_json(nb::cast<View<Value>>(subject).in(*pass), object);
    }
    return json_object(object);
  }

  /// `transfer` gets a node and the states on one side of it, and gives those for the other side.
  [[nodiscard]] nb::dict solve(bool is_forward, nb::handle join, const nb::object& bottom, nb::handle seed,
                               nb::handle transfer, bool control_edges, nb::handle widen) const {
    const auto binary = [](nb::handle function) {
      return [function](const State& a, const State& b) { return State{function(a.object, b.object)}; };
    };
    Dataflow<State> problem{is_forward ? Direction::Forward : Direction::Backward, binary(join), {bottom}};
    problem.control_edges = control_edges;
    if (!widen.is_none()) problem.widen = binary(widen);
    if (!seed.is_none()) problem.seed = [&](const Value& value) { return State{seed(view_of(pass, &value))}; };
    if (!transfer.is_none()) {
      problem.transfer = [&](Flow<State>& flow) {
        nb::list known;
        for (size_t i = 0; i < (is_forward ? flow.node().inputs() : flow.node().outputs()).size(); ++i)
          known.append((is_forward ? flow.input(i) : flow.output(i)).object);
        size_t i = 0;
        for (const nb::handle state : transfer(view_of(pass, &flow.node()), known))
          is_forward ? flow.set_output(i++, {nb::borrow(state)}) : flow.set_input(i++, {nb::borrow(state)});
      };
    }
    const ValueMap<State> states = problem.solve(pass->registry(), pass->model());
    nb::dict by_value;
    for (const Graph* graph : all_graphs(pass->model()))
      for_each_defined(*graph, [&](const Value& value) { by_value[view_of(pass, &value)] = states[value].object; });
    return by_value;
  }
};

void add_analysis(Registry& registry, const std::string& name, const std::string& description,
                  const std::vector<std::string>& needs, const nb::dict& options, const std::string& annotation_key,
                  nb::handle run) {
  AnalysisBuilder builder = registry.analysis(name).description(description);
  for (const std::string& need : needs) builder.needs(need);
  for (const auto& [option, fallback] : options_from(options)) builder.option(option, fallback, "");
  if (!annotation_key.empty()) builder.annotation_keys({annotation_key});
  builder.run([name, annotation_key, callback = Callback(run)](AnalysisContext& context) {
    auto findings = std::make_unique<Findings>();
    findings->analysis = name;
    findings->annotation_key = annotation_key;
    callback.with([&](nb::handle function) {
      const OpenPass open({.analysis = &context});
      function(AnalysisCall{open.pass, findings.get()},
               options_of(context, context.registry().find_analysis(name)->options));
    });
    return findings;
  });
}

}  // namespace

void bind_analysis_call(nb::module_& module) {
  using Self = const AnalysisCall&;
  module.def("add_analysis", add_analysis);
  nb::class_<AnalysisCall>(module, "AnalysisCall")
      .def("graphs", [](Self call) { return views_of(call.pass, all_graphs(call.pass->model())); })
      .def("warn",
           [](Self call, const std::string& place, const std::string& message) {
             call.context().warn({place, message});
           })
      .def("report", &AnalysisCall::report, nb::arg().none(), nb::arg().none(), nb::arg())
      .def("result", &AnalysisCall::result, nb::arg(), nb::arg().none())
      .def("solve", &AnalysisCall::solve, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg(), nb::arg().none());
}

}  // namespace onnxray::python
