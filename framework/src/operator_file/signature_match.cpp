#include "operator_file/signature_match.h"

#include <fmt/format.h>

#include <algorithm>

namespace onnxray::operator_file {
namespace {

/// The forms that a tensor of this type may have.
std::vector<const TensorForm*> possible_forms(const TensorPattern& pattern, const Type& type) {
  std::vector<const TensorForm*> forms;
  for (const TensorForm& form : pattern.forms) {
    const bool fits_type = type.element_type == ElementType::Unknown ||
                           parse_element_type(form.type).value_or(type.element_type) == type.element_type;
    if (fits_type && (!type.shape || form.fits_rank(type.shape->size()))) forms.push_back(&form);
  }
  return forms;
}

bool is_told_by(const TensorForm& form, const Type& type) {
  return (!form.dims || type.shape) && (!parse_element_type(form.type) || type.element_type != ElementType::Unknown);
}

/// Whether the two can be equal, and not only at the smallest sizes. A requirement such as `n == 0` would hide a
/// mistake.
bool may_be_equal(const Dim& a, const Dim& b, const Facts& facts) {
  if (a.is_unknown() || b.is_unknown() || facts.proves(eq(a, b))) return true;
  Facts if_equal = facts;
  const std::vector<Dim> others = b.symbols();
  return if_equal.learn(eq(a, b)) && std::ranges::none_of(a.symbols(), [&](const Dim& symbol) {
           return std::ranges::count(others, symbol) != 0 && if_equal.bounds(symbol).high <= 1 &&
                  facts.bounds(symbol).high > 1;
         });
}

bool agree(const Type& stated, const Type& computed, const Facts& facts) {
  if (computed.kind == Type::Kind::Unknown) return true;
  const bool has_types = stated.element_type != ElementType::Unknown && computed.element_type != ElementType::Unknown;
  if (!computed.is_tensor() || (has_types && stated.element_type != computed.element_type)) return false;
  return !stated.shape || !computed.shape ||
         std::ranges::equal(*stated.shape, *computed.shape,
                            [&](const Dim& a, const Dim& b) { return may_be_equal(a, b, facts); });
}

bool is_wildcard(const TensorForm& form) { return form.type == anything && !form.dims; }

}  // namespace

SignatureMatch::SignatureMatch(const Signature& signature, ShapeContext& node)
    : signature_(signature), node_(node), rule_(&node) {
  bind_attributes();
  choose_case();
  bind_inputs();
  // Reading an input's elements may end the rule, and the types are then known all the same.
  for (size_t position = 0; position < case_->outputs.size(); ++position) {
    const TensorForm& form = case_->outputs[position].forms[0];
    for (const size_t index : is_wildcard(form) ? std::vector<size_t>() : present(position, true))
      node.set_type(index, element_type(form));
  }
  for (const auto& [name, text] : case_->sizes) sizes_[name] = evaluate_size(text, *this);
  check_inputs();
}

SignatureMatch::SignatureMatch(const Signature& signature, const LaunchContext& node)
    : signature_(signature), node_(node), launch_(&node) {
  bind_attributes();
  choose_case();
  bind_inputs();
  for (const auto& [name, text] : case_->sizes) sizes_[name] = evaluate_size(text, *this);
}

void SignatureMatch::bind_attributes() {
  for (const AttributePattern& attribute : signature_.attributes) {
    const bool has_value = node_.has_attribute(attribute.name) || attribute.fallback.index() != 0;
    const auto read = [&]<class T>(const T& /*kind*/) {
      if constexpr (!std::is_same_v<T, std::monostate>) {
        const T& value = node_.attribute<T>(attribute.name);
        if constexpr (std::is_same_v<T, int64_t>) sizes_.emplace(attribute.name, value);
        if constexpr (std::is_same_v<T, Sizes>) groups_.emplace(attribute.name, Shape(value.begin(), value.end()));
      }
    };
    if (has_value || attribute.is_required) std::visit(read, attribute.kind);
  }
}

const Type& SignatureMatch::input_type(size_t index) const {
  return rule_ != nullptr ? rule_->input(index).type() : launch_->input_type(index);
}

std::vector<size_t> SignatureMatch::present(size_t position, bool are_outputs) const {
  const bool is_variadic = (are_outputs ? signature_.outputs() : signature_.inputs())[position].is_variadic;
  const size_t end = !is_variadic ? position + 1 : are_outputs ? node_.output_count() : node_.input_count();
  std::vector<size_t> indices;
  for (size_t index = position; index < end; ++index) {
    if (are_outputs ? node_.has_output(index) : node_.has_input(index)) indices.push_back(index);
  }
  return indices;
}

Truth SignatureMatch::fits(const Case& own) const {
  Truth truth = Truth::Yes;
  for (const Condition& condition : own.when.empty() ? std::vector<Condition>() : evaluate_condition(own.when, *this)) {
    const Truth holds = rule_ != nullptr ? rule_->facts().decide(condition) : Facts().decide(condition);
    if (holds == Truth::No) return Truth::No;
    if (holds == Truth::Unknown) truth = Truth::Unknown;
  }
  for (size_t position = 0; position < own.inputs.size(); ++position) {
    for (const size_t index : present(position, false)) {
      const Type& type = input_type(index);
      const std::vector<const TensorForm*> forms = possible_forms(own.inputs[position], type);
      if (forms.empty()) return Truth::No;
      if (!is_told_by(*forms[0], type)) truth = Truth::Unknown;
    }
  }
  return truth;
}

void SignatureMatch::choose_case() {
  case_ = signature_.cases.data();
  if (signature_.cases.size() == 1 && case_->when.empty()) return;
  std::vector<const Case*> possible;
  for (const Case& own : signature_.cases) {
    const Truth truth = fits(own);
    if (truth != Truth::No) possible.push_back(&own);
    if (truth == Truth::Yes) break;
  }
  if (possible.empty()) node_.fail("none of the operator's cases fits the node's attributes and inputs");
  if (possible.size() > 1 && rule_ != nullptr)
    rule_->give_up("too little is known to choose among the operator's cases");
  case_ = possible[0];
}

void SignatureMatch::bind_inputs() {
  for (size_t position = 0; position < case_->inputs.size(); ++position) {
    const TensorPattern& pattern = case_->inputs[position];
    const std::vector<size_t> indices = present(position, false);
    if (indices.empty() && !pattern.is_optional) node_.fail("input " + pattern.name + " is required");
    for (const size_t index : indices) bind_input(pattern, index);
  }
}

void SignatureMatch::bind_input(const TensorPattern& pattern, size_t index) {
  const TensorForm* form = pattern.forms.data();
  if (is_wildcard(*form)) return;
  const ElementType found = rule_ != nullptr ? rule_->input(index).element_type() : input_type(index).element_type;
  if (pattern.forms.size() > 1) {
    const std::vector<const TensorForm*> forms = possible_forms(pattern, input_type(index));
    if (forms.empty()) {
      std::vector<std::string> texts;
      for (const TensorForm& each : pattern.forms) texts.push_back(each.to_string());
      node_.fail(printable(fmt::format("input {} must be {}, but is {}", pattern.name, fmt::join(texts, " or "),
                                       input_type(index).to_string())));
    }
    form = forms[0];
    if (forms.size() > 1) {
      if (std::ranges::all_of(forms, [&](const TensorForm* other) { return other->type == form->type; }))
        bind_type(pattern, *form, found);
      return;
    }
  }
  bind_type(pattern, *form, found);
  if (!form->dims || (form->group() && !input_type(index).shape)) return;
  if (rule_ != nullptr && form->group()) rule_->input(index).with_min_rank(form->dims->size() - 1);
  if (rule_ != nullptr && !form->group()) rule_->input(index).with_rank(form->dims->size());
  bind_shape(pattern, *form, input_type(index).shape.value());
}

void SignatureMatch::bind_type(const TensorPattern& pattern, const TensorForm& form, ElementType found) {
  if (found == ElementType::Unknown || form.type == anything) return;
  if (!parse_element_type(form.type) && signature_.attribute(form.type) == nullptr) types_.emplace(form.type, found);
  if (rule_ == nullptr) return;
  const auto limited = signature_.types.find(form.type);
  std::vector<ElementType> allowed = {element_type(form)};
  if (allowed[0] == found && limited != signature_.types.end()) allowed = limited->second;
  if (allowed[0] == ElementType::Unknown || std::ranges::count(allowed, found) != 0) return;
  std::vector<std::string_view> names(allowed.size());
  std::ranges::transform(allowed, names.begin(), [](ElementType type) { return name_of(type); });
  node_.fail(fmt::format("input {} must be {}, but is {}", pattern.name, fmt::join(names, " or "), name_of(found)));
}

void SignatureMatch::bind_shape(const TensorPattern& pattern, const TensorForm& form, const Shape& shape) {
  const std::vector<std::string>& dims = form.dims.value();
  size_t axis = 0;
  for (const std::string& text : dims) {
    if (text.starts_with("...")) {
      const auto first = shape.begin() + static_cast<ptrdiff_t>(axis);
      const Shape sizes(first, first + (std::ssize(shape) + 1 - std::ssize(dims)));
      axis += sizes.size();
      if (text.substr(3) == anything) continue;
      const auto [bound, is_new] = groups_.emplace(text.substr(3), sizes);
      if (!is_new && rule_ != nullptr)
        bound->second = rule_->require_equal(bound->second, sizes, "the inputs' dimensions at " + text);
      continue;
    }
    const bool is_defined = std::ranges::count(case_->sizes, text, &std::pair<std::string, std::string>::first) != 0 ||
                            signature_.attribute(text) != nullptr;
    const bool binds =
        text == anything || (is_plain_name(text) && !is_defined && sizes_.emplace(text, shape[axis]).second);
    if (!binds) checks_.push_back({&text, fmt::format("axis {} of {}", axis, pattern.name), shape[axis]});
    ++axis;
  }
}

void SignatureMatch::check_inputs() {
  for (const auto& [text, axis, found] : checks_) {
    const std::vector<std::string> alternatives = split_outside_brackets(*text, "|");
    Condition any(false);
    bool is_known = true;
    for (const std::string& alternative : alternatives) {
      const Dim expected = evaluate_size(alternative, *this);
      is_known = is_known && !expected.is_unknown();
      any |= eq(expected, found);
    }
    if (!is_known) continue;
    if (alternatives.size() > 1) {
      rule_->require(any, axis + " must be " + *text);
      continue;
    }
    const Dim simpler = rule_->require_equal(evaluate_size(*text, *this), found, *text + " and " + axis);
    if (is_plain_name(*text)) sizes_[*text] = simpler;
  }
  const auto require = [&](const std::string& text) {
    const auto is_open = [](const Comparison& one) { return one.difference.is_unknown(); };
    for (const Condition& condition : evaluate_condition(text, *this)) {
      if (std::ranges::none_of(condition.alternatives(), is_open)) rule_->require(condition, text + " must hold");
    }
  };
  if (!case_->when.empty()) require(case_->when);
  std::ranges::for_each(case_->requirements, require);
}

ElementType SignatureMatch::element_type(const TensorForm& form) const {
  if (const std::optional<ElementType> named = parse_element_type(form.type)) return *named;
  if (const auto variable = types_.find(form.type); variable != types_.end()) return variable->second;
  const auto number = signature_.attribute(form.type) != nullptr ? sizes_.find(form.type) : sizes_.end();
  return number != sizes_.end() ? element_type_from_number(number->second.integer()) : ElementType::Unknown;
}

void SignatureMatch::set_outputs() {
  for (size_t position = 0; position < case_->outputs.size(); ++position) {
    const TensorPattern& pattern = case_->outputs[position];
    const TensorForm& form = pattern.forms[0];
    const std::vector<size_t> indices = present(position, true);
    if (is_wildcard(form)) continue;
    if (indices.empty()) static_cast<void>(output_shape(form, {}));  // a later output may use a size that it names
    for (const size_t index : indices) {
      const Type computed = rule_->output(index).type;
      Type type = Type::tensor(element_type(form), output_shape(form, computed.shape));
      if (!agree(type, computed, rule_->facts())) {
        node_.fail(printable(fmt::format("output {} is said to be {}, but the body gives {}", pattern.name,
                                         type.to_string(), computed.to_string())));
      }
      if (type.element_type == ElementType::Unknown) type.element_type = computed.element_type;
      if (type.shape && computed.shape) {
        type.shape = rule_->require_equal(*type.shape, *computed.shape,
                                          "the shapes that the file and the body give output " + pattern.name);
      }
      if (!type.shape) type.shape = computed.shape;
      rule_->output(index).type = std::move(type);
    }
  }
}

std::optional<Shape> SignatureMatch::output_shape(const TensorForm& form, const std::optional<Shape>& computed) {
  if (!form.dims) return std::nullopt;
  Shape shape;
  bool has_rank = true;
  for (const std::string& text : *form.dims) {
    if (!text.starts_with("...")) {
      const bool is_computed = has_rank && computed && shape.size() < computed->size();
      shape.push_back(output_size(text, is_computed ? (*computed)[shape.size()] : Dim::unknown()));
    } else if (const std::optional<Shape> sizes = group(text.substr(3))) {
      shape.insert(shape.end(), sizes->begin(), sizes->end());
    } else {
      has_rank = false;
    }
  }
  for (const Dim& size : shape) {
    if (!size.is_unknown()) rule_->require(ge(size, 0), "an output's size cannot be negative");
  }
  return has_rank ? std::optional(shape) : std::nullopt;
}

Dim SignatureMatch::output_size(const std::string& text, const Dim& computed) {
  const std::vector<std::string> sides = split_outside_brackets(text, "<=");
  if (sides.size() == 1 && text != anything) return evaluate_size(text, *this);
  if (const auto earlier = sizes_.find(sides[0]); earlier != sizes_.end()) return earlier->second;
  const Dim bound = sides.back() == anything ? Dim::unknown() : evaluate_size(sides.back(), *this);
  if (!bound.is_unknown()) rule_->require(le(computed.is_unknown() ? 0 : computed, bound), text + " must hold");
  Dim size = computed.is_unknown() ? rule_->data_dependent(bound) : computed;
  if (sides[0] != anything) sizes_[sides[0]] = size;
  return size;
}

std::optional<Shape> SignatureMatch::group(const std::string& name) const {
  if (const auto bound = groups_.find(name); bound != groups_.end()) return bound->second;
  if (const std::vector<std::string> tensors = broadcast_tensors(name); !tensors.empty()) {
    Shape joint;
    for (const std::string& tensor : tensors) {
      for (const size_t index : present(position_of(signature_.inputs(), tensor).value(), false)) {
        if (!input_type(index).shape) return std::nullopt;
        joint = rule_->broadcast(joint, input_type(index).shape.value());
      }
    }
    return joint;
  }
  const std::optional<size_t> input = position_of(signature_.inputs(), name);
  if (!input || rule_ == nullptr || !node_.has_input(*input)) return std::nullopt;
  return rule_->input(*input).integers();
}

Type SignatureMatch::type_of(const std::string& tensor) const {
  if (const std::optional<size_t> input = position_of(signature_.inputs(), tensor))
    return node_.has_input(*input) ? input_type(*input) : Type();
  return launch_->output_type(position_of(signature_.outputs(), tensor).value());
}

Dim SignatureMatch::size(const Reference& reference) const {
  const auto item = [&](const std::optional<Shape>& list) {
    if (!list) return Dim::unknown();
    const Dim place = evaluate_size(reference.index.value(), *this);
    if (!place.is_integer()) return Dim::unknown();
    const int64_t index = place.integer();
    if (index < -std::ssize(*list) || index >= std::ssize(*list)) {
      node_.fail(fmt::format("{} has {} {}, so there is none at [{}]", reference.name, list->size(),
                             reference.function.empty() ? "items" : "axes", index));
    }
    return (*list)[index < 0 ? index + std::ssize(*list) : index];
  };
  if (reference.function.empty() && reference.index) return item(group(reference.name));
  if (reference.function.empty()) {
    const auto found = sizes_.find(reference.name);
    return found != sizes_.end() ? found->second : Dim::unknown();
  }
  const std::optional<size_t> input = position_of(signature_.inputs(), reference.name);
  if (reference.function == "len") {
    const std::optional<size_t> output = position_of(signature_.outputs(), reference.name);
    if (input || output) return std::ssize(present(input ? *input : *output, !input));
    if (const std::optional<Shape> list = group(reference.name)) return std::ssize(*list);
    const AttributePattern* declared = signature_.attribute(reference.name);
    if (declared == nullptr) return Dim::unknown();
    const Attribute* own = std::to_address(std::ranges::find(node_.attributes(), reference.name, &Attribute::name));
    const auto length = []<class T>(const T& value) -> int64_t {
      if constexpr (std::ranges::range<T>) return std::ssize(value);
      return 0;
    };
    return std::visit(length, node_.has_attribute(reference.name) ? own->value : declared->fallback);
  }
  if (reference.function == "total" && input) {
    Dim sum;
    for (const size_t index : present(*input, false)) sum += item(input_type(index).shape);
    return sum;
  }
  if (input && !node_.has_input(*input) && !reference.index) return 0;
  const std::optional<Shape> shape = type_of(reference.name).shape;
  if (reference.index) return item(shape);
  return !shape ? Dim::unknown() : reference.function == "rank" ? std::ssize(*shape) : product(*shape);
}

bool SignatureMatch::has_text(const std::string& attribute, const std::string& text) const {
  const bool has_value = node_.has_attribute(attribute) || signature_.attribute(attribute)->fallback.index() != 0;
  return has_value && node_.attribute<std::string>(attribute) == text;
}

}  // namespace onnxray::operator_file
