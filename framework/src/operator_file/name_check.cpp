#include "operator_file/name_check.h"

#include <algorithm>

#include "operator_file/expression.h"

namespace onnxray::operator_file {
namespace {

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) != 0;
}

bool is_type_variable(const std::string& name) { return is_plain_name(name) && name[0] >= 'A' && name[0] <= 'Z'; }

bool is_list(const AttributePattern* attribute) {
  return attribute != nullptr && (holds_alternative<std::vector<float>>(attribute->kind) ||
                                  holds_alternative<std::vector<std::string>>(attribute->kind));
}

/// The names that one case has defined so far.
class KnownNames final : public Meanings {
 public:
  /// `size_inputs` is null for a launch, which cannot read elements but knows the outputs.
  KnownNames(const Signature& signature, const Case& own, Positions* size_inputs)
      : signature_(signature), case_(own), size_inputs_(size_inputs) {
    for (const AttributePattern& attribute : signature.attributes) {
      if (holds_alternative<int64_t>(attribute.kind)) sizes_.push_back(attribute.name);
      if (holds_alternative<Sizes>(attribute.kind)) groups_.push_back("..." + attribute.name);
    }
  }

  void bind(const TensorPattern& input) {
    for (const TensorForm& form : input.forms) {
      if (is_type_variable(form.type)) variables_.push_back(form.type);
      for (const std::string& dim : form.dims.value_or(std::vector<std::string>())) {
        const bool is_group = dim.starts_with("...");
        if (is_group && dim != "..." && !is_plain_name(dim.substr(3))) throw Error(in_quotes(dim) + " is no name");
        if (is_group && dim.substr(3) != anything && !lists(groups_, dim)) groups_.push_back(dim);
        if (is_plain_name(dim) && dim != anything && !lists(sizes_, dim) && !is_defined_later(dim)) define(dim);
      }
    }
  }

  void define(const std::string& name) {
    if (!is_plain_name(name) || name == anything) throw Error(in_quotes(name) + " cannot be the name of a size");
    if (lists(sizes_, name) || signature_.attribute(name) != nullptr || position_of(case_.inputs, name) ||
        position_of(case_.outputs, name)) {
      throw Error("the name " + in_quotes(name) + " has another meaning in this operator already");
    }
    sizes_.push_back(name);
  }

  void check_input(const TensorPattern& input) const {
    for (const TensorForm& form : input.forms) {
      check_type(form.type);
      for (const TensorForm& earlier : std::span(input.forms.data(), &form)) require_told_apart(earlier, form);
      for (size_t i = 0; form.dims && i < form.dims->size(); ++i) {
        const std::string& dim = (*form.dims)[i];
        if (dim.starts_with("...") && i != form.group()) throw Error("an input's shape may have one ... at most");
        if (dim.starts_with("...") || dim == anything) continue;
        for (const std::string& alternative : split_outside_brackets(dim, "|")) evaluate_size(alternative, *this);
      }
    }
  }

  void check_output(const TensorPattern& output) {
    if (output.forms.size() > 1) throw Error("an output has one form; `cases` can give it others");
    check_type(output.forms[0].type);
    for (const std::string& dim : output.forms[0].dims.value_or(std::vector<std::string>())) {
      const std::vector<std::string> sides = split_outside_brackets(dim, "<=");
      if (dim.starts_with("...")) {
        check_group(dim);
      } else if (sides.size() == 2) {
        if (sides[1] != anything) evaluate_size(sides[1], *this);
        if (sides[0] != anything) define(sides[0]);
      } else if (dim != anything) {
        evaluate_size(dim, *this);
      }
    }
  }

  void check_group(const std::string& group) const {
    if (const std::vector<std::string> tensors = broadcast_tensors(group.substr(3));
        !tensors.empty() && size_inputs_ != nullptr) {
      for (const std::string& tensor : tensors) check_call({"rank", tensor});
      return;
    }
    if (lists(groups_, group) || reads_elements(group.substr(3))) return;
    throw Error("no input's shape has " + group + (group == "..." ? "" : did_you_mean(group, groups_)));
  }

  [[nodiscard]] Dim size(const Reference& reference) const override {
    const auto& [function, name, index] = reference;
    if (index) evaluate_size(*index, *this);
    if (!function.empty()) {
      check_call(reference);
    } else if (index && !lists(groups_, "..." + name) && !reads_elements(name)) {
      throw Error(in_quotes(name) + " is no ints attribute" + (size_inputs_ != nullptr ? " and no input" : "") +
                  did_you_mean(name, list_names()));
    } else if (!index && !lists(sizes_, name)) {
      if (lists(groups_, "..." + name)) throw Error(in_quotes(name) + " is a list; write " + name + "[0]");
      throw Error(in_quotes(name) + " is no dimension of an input and no int attribute" + did_you_mean(name, sizes_));
    }
    return Dim::unknown();
  }

  [[nodiscard]] bool has_text(const std::string& attribute, const std::string& text) const override {
    const AttributePattern* declared = signature_.attribute(attribute);
    if (declared == nullptr || !holds_alternative<std::string>(declared->kind)) {
      std::vector<std::string> names;
      for (const AttributePattern& other : signature_.attributes) {
        if (holds_alternative<std::string>(other.kind)) names.push_back(other.name);
      }
      throw Error(in_quotes(attribute) + " is no string attribute" + did_you_mean(attribute, names));
    }
    if (declared->choices.empty() || lists(declared->choices, text)) return false;
    throw Error(in_quotes(text) + " is none of the choices" + did_you_mean(text, declared->choices));
  }

 private:
  [[nodiscard]] bool is_defined_later(const std::string& name) const {
    return std::ranges::any_of(case_.sizes, [&](const auto& size) { return size.first == name; });
  }

  [[nodiscard]] bool reads_elements(const std::string& name) const {
    const std::optional<size_t> input = size_inputs_ != nullptr ? position_of(case_.inputs, name) : std::nullopt;
    if (input) size_inputs_->insert(*input);
    return input.has_value();
  }

  [[nodiscard]] std::vector<std::string> list_names() const {
    std::vector<std::string> names = names_in(case_.inputs);
    for (const std::string& group : groups_) names.push_back(group.substr(3));
    return names;
  }

  void check_call(const Reference& call) const {
    const std::vector<std::string> functions = {"len", "rank", "size", "shape", "total"};
    if (!lists(functions, call.function))
      throw Error("there is no function " + in_quotes(call.function) + did_you_mean(call.function, functions));
    if (call.index.has_value() != (call.function == "shape" || call.function == "total"))
      throw Error(call.function + (call.index ? "() gives a number, not a list" : "() needs an index, such as [0]"));
    const bool counts = call.function == "len";
    if (position_of(case_.inputs, call.name) ||
        (counts && (lists(groups_, "..." + call.name) || is_list(signature_.attribute(call.name)))) ||
        ((counts || size_inputs_ == nullptr) && position_of(case_.outputs, call.name))) {
      return;
    }
    throw Error(in_quotes(call.name) + " is no input" + did_you_mean(call.name, list_names()));
  }

  void check_type(const std::string& type) const {
    const AttributePattern* attribute = signature_.attribute(type);
    if (type == anything || parse_element_type(type) || lists(variables_, type) ||
        (attribute != nullptr && holds_alternative<int64_t>(attribute->kind))) {
      return;
    }
    if (is_type_variable(type))
      throw Error("no input has the type " + in_quotes(type) + did_you_mean(type, variables_));
    throw Error(in_quotes(type) + " is neither an element type nor a variable, which starts with a capital" +
                did_you_mean(type, type_names()));
  }

  static void require_told_apart(const TensorForm& a, const TensorForm& b) {
    if (a.type != b.type && parse_element_type(a.type) && parse_element_type(b.type)) return;
    const auto has_rank_of = [](const TensorForm& form, const TensorForm& other) {
      return !other.dims || (other.group() && form.group()) || (!other.group() && form.fits_rank(other.dims->size()));
    };
    if (!has_rank_of(a, b) && !has_rank_of(b, a)) return;
    throw Error("alternatives must differ in rank or element type").with_note("for two sizes of one axis, write 1 | n");
  }

  const Signature& signature_;
  const Case& case_;
  Positions* size_inputs_;
  std::vector<std::string> sizes_;
  std::vector<std::string> groups_;
  std::vector<std::string> variables_;
};

}  // namespace

void check_names(Signature& signature, const Case& own, const PlaceOf& place_of) {
  KnownNames names(signature, own, &signature.size_inputs);
  const auto at = [&](const std::string& key, const auto& check) {
    try {
      check();
    } catch (const Error& error) {
      throw error.at(place_of(key).place());
    }
  };
  if (!own.when.empty()) at(own.when, [&] { evaluate_condition(own.when, names); });
  for (const TensorPattern& input : own.inputs) at(input.name, [&] { names.bind(input); });
  for (const auto& size : own.sizes) {
    at(size.first, [&] {
      evaluate_size(size.second, names);
      names.define(size.first);
    });
  }
  for (const TensorPattern& input : own.inputs) at(input.name, [&] { names.check_input(input); });
  for (const std::string& condition : own.requirements) at(condition, [&] { evaluate_condition(condition, names); });
  for (const TensorPattern& output : own.outputs) at(output.name, [&] { names.check_output(output); });
}

void check_launch_size(const Signature& signature, const std::string& text) {
  for (const Case& own : signature.cases) {
    KnownNames names(signature, own, nullptr);
    for (const TensorPattern& input : own.inputs) names.bind(input);
    for (const auto& size : own.sizes) names.define(size.first);
    text.starts_with("...") ? names.check_group(text) : void(evaluate_size(text, names));
  }
}

std::vector<std::string> names_in(const std::vector<TensorPattern>& tensors) {
  std::vector<std::string> names(tensors.size());
  std::ranges::transform(tensors, names.begin(), &TensorPattern::name);
  return names;
}

std::vector<std::string> type_names() {
  std::vector<std::string> names;
  for (int number = 1; name_of(static_cast<ElementType>(number)) != "?"; ++number)
    names.emplace_back(name_of(static_cast<ElementType>(number)));
  return names;
}

}  // namespace onnxray::operator_file
