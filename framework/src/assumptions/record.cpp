// Assumptions in the metadata of a model's graph, as conditions joined by `and`.

#include <fmt/format.h>

#include <algorithm>

#include "algebra/syntax.h"
#include "onnxray/assumptions.h"

namespace onnxray {
namespace {

constexpr std::string_view all_key = "onnxray.assumes";
constexpr std::string_view annotated_key = "onnxray.annotated_for";
constexpr std::string_view prepared_key = "onnxray.prepared_for";
/// That of `prepared_key`. Format 1 has none.
constexpr std::string_view format_key = "onnxray.format";

void collect_input_names(const Type& type, std::vector<std::string>& names) {
  if (type.inner) collect_input_names(*type.inner, names);
  for (const Dim& dim : type.shape.value_or(Shape())) {
    if (dim.is_symbol()) names.push_back(dim.to_string());
  }
}

/// A name in braces may hold anything, a brace too. So each is replaced by its number before the text is taken apart.
class RecordReader {
 public:
  explicit RecordReader(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      model_names_.push_back(input->name());
      collect_input_names(input->declared_type(), model_names_);
    }
    std::ranges::sort(model_names_, std::ranges::greater(), &std::string::size);
  }

  Assumptions read(std::string_view text) {
    constexpr std::string_view conjunction = " and ";
    const std::string numbered = with_numbered_names(text);
    Assumptions all;
    for (size_t start = 0; start < numbered.size();) {
      const size_t end = std::min(numbered.find(conjunction, start), numbered.size());
      all.add(read_condition(std::string_view(numbered).substr(start, end - start)));
      start = end + conjunction.size();
    }
    return all;
  }

 private:
  /// `rest` follows an opening brace. A name that the inputs no longer have was bound.
  [[nodiscard]] size_t name_length(std::string_view rest) const {
    for (const std::string& name : model_names_) {
      if (rest.starts_with(name + '}')) return name.size();
    }
    const size_t end = rest.find("} == ");
    if (end == std::string_view::npos && rest.find('}') == end) throw Error("a brace is not closed");
    return rest.substr(0, end).find("} ") == std::string_view::npos && end < rest.size() ? end : rest.find('}');
  }

  std::string with_numbered_names(std::string_view text) {
    std::string numbered;
    for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      const size_t length = name_length(text.substr(open + 1));
      numbered += fmt::format("{}{{{}}}", text.substr(0, open), braced_.size());
      braced_.emplace_back(text.substr(open + 1, length));
      text.remove_prefix(open + length + 2);
    }
    return numbered.append(text);
  }

  [[nodiscard]] Dim read_expression(std::string_view text) const {
    return Dim::parse(text, [&](const std::string& name) {
      return Dim::symbol(algebra::is_digit(name[0]) ? braced_.at(std::stoul(name)) : name);
    });
  }

  [[nodiscard]] Assumptions read_condition(std::string_view text) const {
    for (const std::string_view sign : {" == ", " >= ", " <= "}) {
      const size_t at = text.find(sign);
      if (at == std::string_view::npos) continue;
      const Dim left = read_expression(text.substr(0, at));
      const std::string_view rest = text.substr(at + sign.size());
      if (left.is_symbol() && rest.starts_with('[')) return {.values = {{left.to_string(), parse_input_value(rest)}}};
      const Dim right = read_expression(rest);
      if (!left.is_symbol() || !right.is_integer())
        return {.limits = {(sign == " == " ? eq : sign == " >= " ? ge : le)(left, right)}};
      const int64_t size = right.integer();
      return {.dims = {{left.to_string(), {sign == " <= " ? 0 : size, sign == " >= " ? Interval::no_high : size}}}};
    }
    throw Error(in_quotes(text) + " is no comparison");
  }

  std::vector<std::string> model_names_;  ///< the longest first
  std::vector<std::string> braced_;
};

Assumptions read_record(const Model& model, std::string_view key) {
  const std::optional<std::string_view> text = model.graph().metadata().find(key);
  try {
    return text ? RecordReader(model.graph()).read(*text) : Assumptions();
  } catch (const Error& error) {
    throw error.at(fmt::format("the graph's metadata {}", key));
  }
}

void write_record(Model& model, std::string_view key, Assumptions assumed) {
  // A bound size stands in the inputs. Its name is only kept for the record, so one that could be misread is left out.
  std::vector<std::string> names;
  for (const Value* input : model.graph().inputs()) collect_input_names(input->declared_type(), names);
  std::erase_if(assumed.dims, [&](const auto& dim) {
    return dim.first.find("} ") != std::string::npos && std::ranges::count(names, dim.first) == 0;
  });
  const std::vector<std::string> texts = assumed.texts();
  Metadata& metadata = model.graph().metadata();
  metadata.erase(key);
  if (!texts.empty()) metadata.set(key, fmt::to_string(fmt::join(texts, " and ")));
}

}  // namespace

Assumptions recorded_assumptions(const Model& model) { return read_record(model, all_key); }

Assumptions annotated_assumptions(const Model& model) { return read_record(model, annotated_key); }

Assumptions prepared_assumptions(const Model& model) {
  const Metadata& metadata = model.graph().metadata();
  Assumptions assumed = read_record(model, prepared_key);
  assumed.one_size_per_name = metadata.find(prepared_key) && !metadata.find(format_key);
  return assumed;
}

void record_annotated_assumptions(Model& model, const Assumptions& assumed) {
  Assumptions all = assumed;
  all.add(prepared_assumptions(model));
  write_record(model, annotated_key, {assumed.dims, assumed.values});
  write_record(model, all_key, std::move(all));
}

void record_prepared_assumptions(Model& model, const Assumptions& assumed) {
  Assumptions prepared = prepared_assumptions(model);
  Assumptions all = recorded_assumptions(model);
  prepared.add(assumed);
  all.add(assumed);
  write_record(model, all_key, std::move(all));
  write_record(model, prepared_key, prepared);
  Metadata& metadata = model.graph().metadata();
  metadata.erase(format_key);
  if (metadata.find(prepared_key) && !prepared.one_size_per_name) metadata.set(format_key, "2");
}

}  // namespace onnxray
