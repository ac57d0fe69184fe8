#include "yaml/signature.h"

#include <algorithm>
#include <cctype>

namespace onnxray::yaml {
namespace {

std::string_view without_spaces_around(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// Splits at the commas that are outside parentheses.
std::vector<std::string> split_dimensions(std::string_view text) {
  std::vector<std::string> parts;
  if (without_spaces_around(text).empty()) return parts;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth == 0)) {
      parts.emplace_back(without_spaces_around(text.substr(start, i - start)));
      start = i + 1;
    } else {
      depth += text[i] == '(' ? 1 : text[i] == ')' ? -1 : 0;
    }
  }
  return parts;
}

[[noreturn]] void refuse_type_name(std::string_view name) {
  std::vector<std::string> names;
  for (int number = 1; name_of(static_cast<ElementType>(number)) != "?"; ++number) {
    names.emplace_back(name_of(static_cast<ElementType>(number)));
  }
  throw Error(in_quotes(name) + " is neither an element type nor a variable, which starts with a capital" +
              did_you_mean(name, names));
}

/// What the names of a signature stand for at one node.
class SignatureMatch {
 public:
  explicit SignatureMatch(ShapeContext& node) : node_(node) {}

  void bind_attribute(const AttributePattern& attribute) {
    const auto read = [&]<class T>(const T& /*kind*/) {
      const T& value = node_.attribute<T>(attribute.name);
      if constexpr (std::is_same_v<T, int64_t>) sizes_.emplace(attribute.name, value);
    };
    std::visit(read, attribute.value);
  }

  void bind_type(const TensorPattern& pattern, const Operand& input) {
    const ElementType found = input.element_type();
    if (found == ElementType::Unknown) return;
    const ElementType expected = pattern.type_variable.empty()
                                     ? pattern.element_type
                                     : types_.emplace(pattern.type_variable, found).first->second;
    if (found == expected) return;
    node_.fail("input " + pattern.name + " must be " + std::string(name_of(expected)) + ", but is " +
               std::string(name_of(found)));
  }

  /// Binds the names that are new, and keeps the other dimensions for `check_dimensions`.
  void bind_shape(const TensorPattern& pattern, const Operand& input) {
    if (!pattern.has_shape || (pattern.has_leading && !input.has_rank())) return;
    const size_t listed = pattern.dims.size();
    const Shape shape = (pattern.has_leading ? input.with_min_rank(listed) : input.with_rank(listed)).shape();
    const size_t first = shape.size() - listed;
    if (pattern.has_leading) {
      const Shape leading(shape.begin(), shape.begin() + static_cast<ptrdiff_t>(first));
      leading_ = leading_ ? node_.require_equal(*leading_, leading, "the inputs' leading dimensions") : leading;
    }
    for (size_t i = 0; i < listed; ++i) {
      const bool is_new = is_plain_name(pattern.dims[i]) && sizes_.emplace(pattern.dims[i], shape[first + i]).second;
      if (!is_new) checks_.push_back({&pattern, i, first + i, shape[first + i]});
    }
  }

  void check_dimensions() {
    for (const auto& [pattern, position, axis, size] : checks_) {
      const std::string& text = pattern->dims[position];
      const Dim expected = value_of(text);
      if (expected.is_unknown() || expected == size) continue;
      const Dim simpler =
          node_.require_equal(expected, size, text + " and axis " + std::to_string(axis) + " of " + pattern->name);
      if (is_plain_name(text)) sizes_[text] = simpler;
    }
  }

  void set_output(size_t index, const TensorPattern& pattern) {
    node_.set_type(index, pattern.type_variable.empty() ? pattern.element_type : types_[pattern.type_variable]);
    if (!pattern.has_shape || (pattern.has_leading && !leading_)) return;
    Shape shape = pattern.has_leading ? *leading_ : Shape();
    for (const std::string& text : pattern.dims) {
      shape.push_back(value_of(text));
      if (!shape.back().is_unknown()) node_.require(ge(shape.back(), 0), "an output's size cannot be negative");
    }
    node_.set_shape(index, std::move(shape));
  }

 private:
  struct Check {
    const TensorPattern* pattern;
    size_t position;
    size_t axis;
    Dim size;
  };

  /// Unknown if it has a name that only an input of unknown rank would bind.
  [[nodiscard]] Dim value_of(const std::string& text) const {
    const auto resolve = [this](const std::string& name) {
      const auto found = sizes_.find(name);
      return found == sizes_.end() ? Dim::unknown() : found->second;
    };
    return is_plain_name(text) ? resolve(text) : Dim::parse(text, resolve);
  }

  ShapeContext& node_;
  std::map<std::string, Dim> sizes_;
  std::map<std::string, ElementType> types_;
  std::optional<Shape> leading_;
  std::vector<Check> checks_;
};

}  // namespace

bool is_plain_name(std::string_view text) {
  const auto is_name_character = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && (text.front() < '0' || text.front() > '9') &&
         std::all_of(text.begin(), text.end(), is_name_character);
}

TensorPattern TensorPattern::parse(std::string name, std::string_view text) {
  TensorPattern pattern{std::move(name)};
  text = without_spaces_around(text);
  const size_t bracket = text.find('[');
  const std::string_view type = without_spaces_around(text.substr(0, bracket));
  if (const std::optional<ElementType> known = parse_element_type(type)) {
    pattern.element_type = *known;
  } else if (is_plain_name(type) && type.front() >= 'A' && type.front() <= 'Z') {
    pattern.type_variable = type;
  } else {
    refuse_type_name(type);
  }
  if (bracket == std::string_view::npos) return pattern;
  if (text.back() != ']') throw Error("the shape in " + in_quotes(text) + " does not end with ]");
  pattern.has_shape = true;
  pattern.dims = split_dimensions(text.substr(bracket + 1, text.size() - bracket - 2));
  pattern.has_leading = !pattern.dims.empty() && pattern.dims.front() == "...";
  if (pattern.has_leading) pattern.dims.erase(pattern.dims.begin());
  if (std::count(pattern.dims.begin(), pattern.dims.end(), "...") > 0)
    throw Error("... may only come first in a shape");
  return pattern;
}

void Signature::infer(ShapeContext& node) const {
  SignatureMatch match(node);
  for (const AttributePattern& attribute : attributes) match.bind_attribute(attribute);
  for (size_t i = 0; i < inputs.size(); ++i) {
    match.bind_type(inputs[i], node.input(i));
    match.bind_shape(inputs[i], node.input(i));
  }
  match.check_dimensions();
  for (size_t i = 0; i < outputs.size(); ++i) match.set_output(i, outputs[i]);
}

}  // namespace onnxray::yaml
