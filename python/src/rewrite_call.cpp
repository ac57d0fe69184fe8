// Rewrites that are Python functions, and patterns with conditions in Python.

#include "onnxray/pattern.h"
#include "views.h"

namespace onnxray::python {
namespace {

using Values = std::vector<std::optional<View<Value>>>;

std::vector<Attribute> attributes_from(const nb::dict& given) {
  std::vector<Attribute> attributes;
  for (const auto [name, tagged] : given) attributes.push_back({nb::cast<std::string>(name), attribute_from(tagged)});
  return attributes;
}

struct RewriteCall {
  std::shared_ptr<Pass> pass;
  RewriteContext* rewrite;
  const rewrites::RoundingGuard* rounding;

  [[nodiscard]] RewriteContext& context() const {
    static_cast<void>(pass->model());
    return *rewrite;
  }

  /// The guard has to look at the model before it changes.
  [[nodiscard]] Node& edit(const View<Node>& node) const {
    if (node.in(*pass).is_removed()) throw Error(node->place(), "it was removed");
    static_cast<void>(rounding->allows(*node));
    return context().model().edit(*node);
  }

  [[nodiscard]] std::vector<const Value*> parts_of(const Values& values) const {
    std::vector<const Value*> parts;
    for (const auto& value : values) parts.push_back(value ? &value->in(*pass) : nullptr);
    return parts;
  }

  [[nodiscard]] OpName imported(const std::string& domain, const std::string& op_type) const {
    const OpName op(domain, op_type);
    if (!rewrites::can_write(context(), op)) throw Error("the model cannot have a node of " + in_quotes(op_type));
    if (!context().model().opsets().contains(domain))
      context().model().set_opset(domain, rewrites::opset_for(context(), op));
    return op;
  }

  [[nodiscard]] nb::object add_node(const View<Node>& before, const std::string& domain, const std::string& op_type,
                                    const Values& inputs, const nb::dict& attributes, uint16_t output_count) const {
    const Node& next = edit(before);
    Model& model = context().model();
    std::vector<std::string> outputs(output_count);
    for (std::string& name : outputs) name = model.fresh_name(op_type);
    const std::vector<const Value*> operands = parts_of(inputs);
    return view_of<Node>(pass, &model.edit(next.graph())
                                    .add_node(imported(domain, op_type), {operands.begin(), operands.end()}, outputs,
                                              attributes_from(attributes), &next));
  }

  [[nodiscard]] nb::object add_constant(const View<Node>& user, const Datum& content) const {
    Model& model = context().model();
    Graph& graph = model.edit(edit(user).graph());
    rewrites::allow_initializers(model);
    return view_of<Value>(pass, &graph.add_initializer(model.fresh_name("constant"), content.tensor().clone()));
  }

  void become(const View<Node>& node, const std::string& domain, const std::string& op_type, const Values& inputs,
              const nb::dict& attributes) const {
    const std::vector<const Value*> operands = parts_of(inputs);
    rewrites::become(context().model(), edit(node), imported(domain, op_type), {operands.begin(), operands.end()},
                     attributes_from(attributes));
    context().count_change();
  }

  [[nodiscard]] bool replace(const View<Node>& node, const Values& values) const {
    std::vector<const Value*> equals = parts_of(values);
    equals.resize(std::max<size_t>(edit(node).outputs().size(), 1));
    for (size_t i = 0; i < node->outputs().size(); ++i) {
      const bool is_needed = node->output(i) != nullptr && node->output(i)->is_used();
      if (is_needed && (equals[i] == nullptr || equals[i]->producer() == node.part))
        throw Error(node->place(), "another value must stand for output " + std::to_string(i));
    }
    const bool is_replaced = rewrites::bypass(context(), *node, std::move(equals));
    if (is_replaced) context().count_change();
    return is_replaced;
  }

  void set_input(const View<Node>& node, uint16_t index, const View<Value>& value) const {
    if (edit(node).input(index) == &value.in(*pass)) return;
    rewrites::redirect(context().model(), *node, index, *value);
    context().count_change();
  }
};

struct MatchCall {
  std::shared_ptr<Pass> pass;
  Match* match;

  Match* operator->() const {
    static_cast<void>(pass->model());
    return match;
  }
};

void add_rewrite(Registry& registry, const std::string& name, const std::string& description, const nb::dict& options,
                 bool is_default, nb::handle run) {
  RewriteBuilder builder = registry.rewrite(name).description(description);
  for (const auto& [option, fallback] : options_from(options)) builder.option(option, fallback, "");
  if (is_default) builder.by_default();
  builder.run([name, callback = Callback(run)](RewriteContext& context) {
    if (rewrites::refers_to_its_graph(context.model())) return;
    const rewrites::RoundingGuard rounding(context);
    callback.with([&](nb::handle function) {
      const OpenPass open({.rewrite = &context});
      function(RewriteCall{open.pass, &context, &rounding},
               options_of(context, context.registry().find_rewrite(name)->options));
    });
  });
}

void add_pattern(Registry& registry, const std::string& name, const std::string& match, const std::string& replacement,
                 const nb::list& conditions, bool is_exact, bool is_default) {
  PatternBuilder builder = registry.pattern(name, match, replacement);
  if (is_exact) builder.exact();
  if (is_default) builder.by_default();
  for (const nb::handle condition : conditions) {
    if (nb::isinstance<nb::str>(condition)) {
      builder.where(nb::cast<std::string>(condition));
      continue;
    }
    builder.where([callback = Callback(condition)](Match& found) {
      bool holds = false;
      callback.with([&](nb::handle function) {
        const OpenPass open({.rewrite = &found.context()});
        holds = nb::cast<bool>(function(MatchCall{open.pass, &found}));
      });
      return holds;
    });
  }
}

}  // namespace

void bind_rewrite_call(nb::module_& module) {
  using Call = const RewriteCall&;
  using Text = const std::string&;
  module.def("add_rewrite", add_rewrite);
  module.def("add_pattern", add_pattern);
  nb::class_<RewriteCall>(module, "RewriteCall")
      .def("graphs", [](Call call) { return views_of(call.pass, call.pass->model().graphs()); })
      .def("warn",
           [](Call call, Text place, Text message) {
             call.context().warn({place, message});
           })
      .def("is_op",
           [](Call call, const View<Node>& node, Text domain, Text op_type) {
             const Registry& registry = call.context().registry();
             if (registry.newest_opset(domain) && !registry.has_shape_rule(domain, op_type) &&
                 node->op_type() != op_type)
               Pattern((domain.empty() ? "" : domain + '.') + op_type + "(...)").check(registry);
             return rewrites::is_op(call.context(), &node.in(*call.pass), {domain, op_type});
           })
      .def("is_constant",
           [](Call call, const View<Value>& value) { return call.context().is_constant(value.in(*call.pass)); })
      .def("may_round", [](Call call, const View<Node>& node) { return call.rounding->allows(node.in(*call.pass)); })
      .def("add_node", &RewriteCall::add_node)
      .def("add_constant", &RewriteCall::add_constant)
      .def("become", &RewriteCall::become)
      .def("replace", &RewriteCall::replace)
      .def("set_input", &RewriteCall::set_input);

  using Found = const MatchCall&;
  nb::class_<MatchCall>(module, "MatchCall")
      .def("root", [](Found found) { return view_of(found.pass, &found->root()); })
      .def("value", [](Found found, Text name) { return view_of(found.pass, found->operator[](name)); })
      .def("give_value",
           [](Found found, Text name, const View<Value>& value) { found->give(name, &value.in(*found.pass)); })
      .def("give", [](Found found, Text name, nb::handle tagged) { found->give(name, attribute_from(tagged)); })
      .def("refuse", [](Found found, Text reason) { found->refuse(reason); });
}

}  // namespace onnxray::python
