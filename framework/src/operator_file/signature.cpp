// Reading the parts of a signature.

#include "operator_file/signature.h"

#include <fmt/format.h>

#include <algorithm>

#include "operator_file/expression.h"
#include "operator_file/name_check.h"

namespace onnxray::operator_file {
namespace {

using yaml::Part;

template <class T, class Read> std::vector<T> read_default_list(const std::optional<Part>& list, Read read) {
  std::vector<T> values;
  for (const Part& item : list ? list->items() : std::vector<Part>()) values.push_back(static_cast<T>((item.*read)()));
  return values;
}

AttributeValue read_attribute_value(const std::string& type, const std::optional<Part>& given, const Part& place) {
  if (type == "int") return given ? given->integer() : 0;
  if (type == "float") return given ? static_cast<float>(given->real()) : 0;
  if (type == "string") return given ? given->text() : "";
  if (type == "ints") return read_default_list<int64_t>(given, &Part::integer);
  if (type == "floats") return read_default_list<float>(given, &Part::real);
  if (type == "strings") return read_default_list<std::string>(given, &Part::text);
  if (type == "any" && given) given->fail("an attribute of any type has no default");
  if (type == "any") return {};
  place.fail("unknown attribute type " + in_quotes(type) +
             did_you_mean(type, {"int", "float", "string", "ints", "floats", "strings", "any"}));
}

/// `int`, `int?`, or `{type: int, default: 1}`
AttributePattern read_attribute(const std::string& name, const Part& part) {
  if (part.is_mapping()) part.allow_keys({"type", "default", "choices"});
  const Part type_part = part.is_mapping() ? part.required("type") : part;
  std::string type = type_part.text();
  const bool is_optional = type.ends_with('?');
  if (is_optional) type.pop_back();
  const std::optional<Part> fallback = part.is_mapping() ? part.find("default") : std::nullopt;
  AttributePattern attribute{name, read_attribute_value(type, fallback, type_part)};
  if (fallback) attribute.fallback = attribute.kind;
  attribute.is_required = !fallback && !is_optional && type != "any";
  if (const std::optional<Part> choices = part.is_mapping() ? part.find("choices") : std::nullopt) {
    if (type != "string") choices->fail("only a string attribute has choices");
    attribute.choices = read_default_list<std::string>(choices, &Part::text);
    if (fallback && std::ranges::count(attribute.choices, fallback->text()) == 0)
      fallback->fail("the default is none of the choices" + did_you_mean(fallback->text(), attribute.choices));
  }
  return attribute;
}

TensorForm read_form(const std::string& text, const Part& part) {
  const size_t bracket = text.find('[');
  TensorForm form{split_outside_brackets(text.substr(0, bracket), "[").front()};
  if (bracket == std::string::npos) return form;
  if (text.back() != ']') part.fail("the shape in " + in_quotes(text) + " does not end with ]");
  form.dims = split_outside_brackets(text.substr(bracket + 1, text.size() - bracket - 2), ",");
  if (form.dims == std::vector<std::string>{""}) form.dims->clear();
  return form;
}

TensorPattern read_tensor(const std::string& name, const Part& part) {
  std::string text = split_outside_brackets(part.text(), "\n").front();
  const char mark = text.empty() ? ' ' : text.back();
  TensorPattern tensor{name, {}, mark == '?' || mark == '*', mark == '*' || mark == '+'};
  if (tensor.is_optional || tensor.is_variadic) text.pop_back();
  for (const std::string& form : split_outside_brackets(text, "|")) tensor.forms.push_back(read_form(form, part));
  return tensor;
}

std::vector<TensorPattern> tensors_of(std::span<const Value* const> values) {
  std::vector<TensorPattern> tensors;
  for (const Value* value : values) tensors.push_back({value->name(), {{std::string(anything)}}, true});
  return tensors;
}

class SignatureReader {
 public:
  SignatureReader(const Part& entry, const Function* body) {
    for (const auto& [name, part] : entry.entries("attributes")) {
      claim_name(name, part);
      signature_.attributes.push_back(read_attribute(name, part));
    }
    if (body != nullptr) take_attributes(*body);
    Case common;
    if (body != nullptr && !entry.find("inputs")) common.inputs = tensors_of(body->body->graph().inputs());
    if (body != nullptr && !entry.find("outputs")) common.outputs = tensors_of(body->body->graph().outputs());
    add_tensors(entry.entries("inputs"), common.inputs);
    add_tensors(entry.entries("outputs"), common.outputs);
    add_sizes(entry, common);

    std::vector<Part> cases = entry.items("cases");
    if (cases.empty()) add_case(entry, common, places_);
    for (const Part& part : cases) read_case(part, common);
    for (const auto& [variable, part] : entry.entries("types")) read_types(variable, part);
    if (common.outputs.empty()) entry.fail("the key \"outputs\" is missing or empty");
  }

  Signature take() && { return std::move(signature_); }

 private:
  using Places = std::map<std::string, Part>;

  void claim_name(const std::string& name, const Part& part) {
    constexpr size_t most_names = 1000;
    if (places_.size() == most_names) part.fail("an operator may have 1000 tensors, sizes and attributes at most");
    if (!places_.emplace(name, part).second)
      part.fail("the name " + in_quotes(name) + " has another meaning in this operator already");
  }

  void take_attributes(const Function& body) {
    for (const Attribute& own : body.attributes) {
      const auto declared = std::ranges::find(signature_.attributes, own.name, &AttributePattern::name);
      if (declared == signature_.attributes.end()) signature_.attributes.push_back({own.name, own.value, own.value});
    }
  }

  void add_tensors(const std::vector<Part::Entry>& entries, std::vector<TensorPattern>& tensors) {
    for (const auto& [name, part] : entries) {
      if (!tensors.empty() && tensors.back().is_variadic) part.fail("only the last tensor may end in * or +");
      claim_name(name, part);
      tensors.push_back(read_tensor(name, part));
    }
  }

  void add_sizes(const Part& entry, Case& own) {
    for (const auto& [name, part] : entry.entries("sizes")) {
      claim_name(name, part);
      own.sizes.emplace_back(name, part.text());
    }
    for (const Part& part : entry.items("require")) {
      places_.emplace(own.requirements.emplace_back(part.text()), part);
    }
  }

  void read_case(const Part& part, Case own) {
    constexpr size_t most_cases = 64;
    if (signature_.cases.size() == most_cases) part.fail("an operator may have 64 cases at most");
    part.allow_keys({"when", "inputs", "outputs", "sizes", "require"});
    const Places common = places_;
    for (const auto& [key, tensors] : {std::pair("inputs", &own.inputs), std::pair("outputs", &own.outputs)}) {
      for (const auto& [name, pattern] : part.entries(key)) {
        const std::optional<size_t> position = position_of(*tensors, name);
        if (!position) {
          pattern.fail(fmt::format("the operator's {} have no {}{}", key, in_quotes(name),
                                   did_you_mean(name, names_in(*tensors))));
        }
        (*tensors)[*position].forms = read_tensor(name, pattern).forms;
        places_.insert_or_assign(name, pattern);
      }
    }
    add_sizes(part, own);
    if (const std::optional<Part> when = part.find("when")) places_.insert_or_assign(own.when = when->text(), *when);
    add_case(part, own, places_);
    places_ = common;
  }

  void add_case(const Part& part, const Case& own, const Places& places) {
    check_names(signature_, own, [&](const std::string& key) {
      const auto found = places.find(key);
      return found != places.end() ? found->second : part;
    });
    signature_.cases.push_back(own);
  }

  void read_types(const std::string& variable, const Part& part) {
    std::vector<std::string> variables;
    for (const Case& own : signature_.cases) {
      for (const TensorPattern& input : own.inputs) {
        for (const TensorForm& form : input.forms) variables.push_back(form.type);
      }
    }
    if (std::ranges::count(variables, variable) == 0)
      part.fail("no input has the type " + in_quotes(variable) + did_you_mean(variable, variables));
    for (const Part& item : part.items()) {
      const std::optional<ElementType> type = parse_element_type(item.text());
      if (!type) item.fail(in_quotes(item.text()) + " is no element type" + did_you_mean(item.text(), type_names()));
      signature_.types[variable].push_back(*type);
    }
  }

  Signature signature_;
  /// Where each name is defined, and each condition stands.
  Places places_;
};

}  // namespace

std::optional<size_t> TensorForm::group() const {
  for (size_t i = 0; dims && i < dims->size(); ++i) {
    if ((*dims)[i].starts_with("...")) return i;
  }
  return std::nullopt;
}

bool TensorForm::fits_rank(size_t rank) const {
  return !dims || (group() ? rank + 1 >= dims->size() : rank == dims->size());
}

std::string TensorForm::to_string() const { return dims ? fmt::format("{}[{}]", type, fmt::join(*dims, ", ")) : type; }

const AttributePattern* Signature::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &AttributePattern::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::optional<size_t> position_of(const std::vector<TensorPattern>& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &TensorPattern::name);
  return found != tensors.end() ? std::optional<size_t>(found - tensors.begin()) : std::nullopt;
}

Signature read_signature(const Part& entry, const Function* body) { return SignatureReader(entry, body).take(); }

}  // namespace onnxray::operator_file
