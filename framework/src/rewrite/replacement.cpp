// Writing a pattern's replacement.

#include <algorithm>
#include <cmath>

#include "rewrite/matcher.h"

namespace onnxray::detail {
namespace {

/// Integers become floats where the operator's `fallback` has one. Nothing unless it is made of numbers or text.
AttributeValue attribute_of(const Proved& proved, const AttributeValue& fallback = {}) {
  if (const std::optional<int64_t> integer = proved.integer())
    return holds_alternative<float>(fallback) ? AttributeValue(static_cast<float>(*integer)) : *integer;
  if (const std::optional<double> real = proved.real()) return static_cast<float>(*real);
  if (const auto* text = proved.as<std::string>()) return *text;
  if (proved.as<ProvedList>() == nullptr) return {};
  Sizes integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  for (const Proved& item : *proved.items()) {
    if (const std::optional<int64_t> integer = item.integer()) integers.push_back(*integer);
    if (const std::optional<double> real = item.real()) reals.push_back(static_cast<float>(*real));
    if (const auto* text = item.as<std::string>()) texts.push_back(*text);
  }
  const size_t count = proved.items()->size();
  if (integers.size() == count) return integers;
  return reals.size() == count ? reals : texts.size() == count ? texts : AttributeValue();
}

}  // namespace

bool Matcher::replace() {
  const Node& root = match.root();
  const auto attempt = [&](bool is_trial) {
    is_trial_ = is_trial;
    written_.clear();
    return write(pattern_.replacement_->result, ElementType::Unknown, &root).value_or(nullptr);
  };
  if (attempt(true) == nullptr) return miss([] { return "its replacement is absent"; });
  const Value* result = attempt(false);
  return result == root.output(0) || rewrites::bypass(context_, root, {result}) ||
         miss([] { return "its result is an output of the graph, which needs a node"; });
}

const Match::Binding* Matcher::binding_for(const Term& name) const {
  const Match::Binding* bound = match.find(name.text);
  if (bound != nullptr || name.text[0] != '$') return bound;
  throw pattern_.replacement_->error_at(name.begin, "no condition gave " + in_quotes(name.text));
}

const Value* Matcher::write_constant(std::string_view role, const Tensor& tensor) {
  if (is_trial_) return match.root().output(0);
  return &rewrites::add_constant(context_.model(), match.root(), role, tensor);
}

std::optional<const Value*> Matcher::write(const Term& term, ElementType number_type, const Node* into) {
  using enum Term::Kind;
  if (term.kind == Call) return write_call(term, into);
  if (term.kind == Choice) {
    const bool was_trial = std::exchange(is_trial_, true);
    const auto earlier = written_;
    const Value* tried = nullptr;
    const auto chosen = std::ranges::find_if(term.operands, [&](const Term& alternative) {
      written_ = earlier;
      tried = write(alternative, number_type, into).value_or(nullptr);
      return tried != nullptr;
    });
    is_trial_ = was_trial;
    if (is_trial_ && tried != nullptr) return tried;  // trying it again would double the work at each level
    written_ = earlier;
    return tried == nullptr ? std::nullopt : write(*chosen, number_type, into);
  }
  if (term.kind == Name) {
    if (const auto found = written_.find(term.text); found != written_.end()) return found->second;
    const Term* defined = pattern_.replacement_->definition_of(term.text);
    const Match::Binding* bound = binding_for(term);
    const auto* tensor = bound == nullptr ? nullptr : std::get_if<TensorPtr>(&bound->attribute);
    if (defined == nullptr && tensor == nullptr) return bound == nullptr ? nullptr : bound->value;
    const auto value = defined != nullptr ? write(*defined, number_type, into)
                                          : write_constant(term.text.substr(1), (*tensor)->load());
    if (value) written_[term.text] = *value;
    return value;
  }
  const AttributeValue list = attribute_of(evaluate(term));
  if (const auto* integers = std::get_if<Sizes>(&list))
    return write_constant("list", Tensor::of({std::ssize(*integers)}, *integers));
  if ((term.kind == Integer || term.kind == Real) && (is_floating(number_type) || is_integer(number_type))) {
    const Tensor number = term.kind == Integer && number_type == ElementType::Int64
                              ? Tensor::of<int64_t>({}, {term.integer})
                              : rewrites::tensor_of_reals(number_type, {}, {term.real});
    const auto kept = number.item<double>();
    if (is_floating(number_type) ? std::isfinite(kept) && std::abs(kept - term.real) <= std::abs(term.real) / 8
                                 : kept == term.real)
      return write_constant("number", number);
    miss([&] { return std::string(name_of(number_type)) + " cannot hold " + pattern_.replacement_->text_of(term); });
    return std::nullopt;
  }
  miss([&] { return "the constant " + pattern_.replacement_->text_of(term) + " cannot be worked out"; });
  return std::nullopt;
}

std::optional<std::vector<Attribute>> Matcher::attributes_for(const Term& call, const Operator* definition) {
  std::vector<Attribute> attributes;
  for (const Term& given : call.attributes) {
    if (given.kind == Term::Kind::Rest) {
      const Node* source = match.node(given.text);
      if (source != nullptr) attributes.assign(source->attributes().begin(), source->attributes().end());
    }
  }
  for (const Term& given : call.attributes) {
    if (given.kind == Term::Kind::Rest) continue;
    std::erase_if(attributes, [&](const Attribute& other) { return other.name == given.text; });
    const Term& term = given.operands[0];
    if (term.kind == Term::Kind::Name && term.text != "opset") {
      const Match::Binding* bound = binding_for(term);
      if (bound != nullptr && bound->attribute.index() != 0) attributes.push_back({given.text, bound->attribute});
      continue;
    }
    attributes.push_back({given.text, attribute_of(evaluate(term), default_of(definition, given.text))});
    if (attributes.back().value.index() != 0) continue;
    miss([&] { return pattern_.replacement_->text_of(given) + " cannot be worked out"; });
    return std::nullopt;
  }
  return attributes;
}

std::optional<const Value*> Matcher::write_call(const Term& call, const Node* into) {
  const auto refuse = [&](const char* why) {
    miss([&] { return call.text + why; });
    return std::nullopt;
  };
  const OpName op(call.domain, call.text);
  if (!rewrites::can_write(context_, op)) return refuse(" is not in the model's opset, or was redefined");
  const Node& root = match.root();
  const int opset = rewrites::opset_for(context_, op);
  const Operator* definition = context_.registry().find_operator(call.domain, call.text, opset);

  // A number has the type of the first operand that holds numbers, or else that of the result.
  ElementType number_type = rewrites::element_type_of(context_, root.output(0));
  for (auto operand = call.operands.rbegin(); operand != call.operands.rend(); ++operand) {
    const Match::Binding* bound = operand->kind == Term::Kind::Name ? match.find(operand->text) : nullptr;
    const ElementType type = rewrites::element_type_of(context_, bound == nullptr ? nullptr : bound->value);
    if (is_floating(type) || is_integer(type)) number_type = type;
  }
  std::vector<ValueRef> inputs;
  for (const Term& operand : call.operands) {
    const std::optional<const Value*> input = write(operand, number_type, nullptr);
    if (!input) return std::nullopt;
    inputs.emplace_back(*input);
  }
  while (!inputs.empty() && inputs.back().value == nullptr) inputs.pop_back();
  const size_t present = std::ranges::find(inputs, nullptr, &ValueRef::value) - inputs.begin();
  if (definition != nullptr && (present < definition->min_inputs || inputs.size() > definition->max_inputs))
    return refuse(" takes other inputs in the model's opset");
  std::optional<std::vector<Attribute>> attributes = attributes_for(call, definition);
  if (!attributes) return std::nullopt;
  for (const Attribute& attribute : *attributes) {
    if (definition != nullptr && rewrites::is_standard(*definition) &&
        std::ranges::count(definition->attributes, attribute.name, &Attribute::name) == 0)
      return refuse(" takes other attributes in the model's opset");
  }
  if (is_trial_) return root.output(0);

  Model& model = context_.model();
  if (!model.opsets().contains(call.domain)) model.set_opset(call.domain, opset);
  const auto rest = std::ranges::find(call.attributes, Term::Kind::Rest, &Term::kind);
  const Node* namesake = rest == call.attributes.end() ? nullptr : match.node(rest->text);
  if (into != nullptr) {
    rewrites::become(model, *into, op, inputs, std::move(*attributes));
  } else {
    const std::string name = model.fresh_name(root.output(0)->name() + '_' + call.text);
    into = &model.edit(root.graph()).add_node(op, inputs, {name}, std::move(*attributes), &root);
  }
  if (namesake != nullptr) model.edit(*into).set_name(namesake->name());
  return into->output(0);
}

}  // namespace onnxray::detail
