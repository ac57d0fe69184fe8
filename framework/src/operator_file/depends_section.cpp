#include "operator_file/depends_section.h"

#include <fmt/format.h>

#include <algorithm>

#include "operator_file/expression.h"
#include "operator_file/name_check.h"
#include "yaml/pipeline_sections.h"

namespace onnxray::operator_file {
namespace {

/// `x[..., t - 2 .. t, _]`
struct Subscripted {
  size_t tensor;
  bool has_leading_axes = false;  ///< starts with `...`
  std::vector<std::string> items = {};

  [[nodiscard]] bool fits_rank(size_t rank) const {
    return has_leading_axes ? rank >= items.size() : rank == items.size();
  }
};

struct StatedRead {
  Subscripted output;
  Subscripted input;
};

Subscripted parse_subscripted(const std::string& text, const std::vector<TensorPattern>& tensors, const char* side) {
  const size_t open = text.find('[');
  if (open == std::string::npos || !text.ends_with(']'))
    throw Error(fmt::format("expected an {} with its positions, as x[b, t], but found {}", side, in_quotes(text)));
  const std::string name = text.substr(0, open);
  const std::optional<size_t> tensor = position_of(tensors, name);
  if (!tensor)
    throw Error(fmt::format("there is no {} {}{}", side, in_quotes(name), did_you_mean(name, names_in(tensors))));
  const std::string inside = text.substr(open + 1, text.size() - open - 2);
  Subscripted parsed{*tensor};
  if (!inside.empty()) parsed.items = split_outside_brackets(inside, ",");
  parsed.has_leading_axes = !parsed.items.empty() && parsed.items[0] == "...";
  if (parsed.has_leading_axes) parsed.items.erase(parsed.items.begin());
  const auto fits = [&](const TensorForm& form) {
    return !form.dims || form.group() || parsed.fits_rank(form.dims->size());
  };
  if (std::ranges::none_of(tensors[*tensor].forms, fits))
    throw Error(fmt::format("{} does not have one position for each axis of {}", in_quotes(text), in_quotes(name)));
  return parsed;
}

/// What the names in one position of an input stand for. Without a node, it only checks them.
class PositionMeanings final : public Meanings {
 public:
  PositionMeanings(const Signature& signature, const Subscripted& output, const ReadContext* node)
      : signature_(signature), output_(output), node_(node) {}

  /// `AxisRead::axis` counts the output's named positions.
  [[nodiscard]] AxisRead read(const std::string& text) const {
    if (text == anything) return {};
    const std::vector<std::string> ends = split_outside_brackets(text, "..");
    if (ends.empty() || ends.size() > 2)
      throw Error("expected a position, `first .. last` or _, but found " + in_quotes(text));
    axis_.reset();
    const Dim first = evaluate_size(ends.front(), *this);
    const Dim last = evaluate_size(ends.back(), *this);
    return {axis_, first, last};
  }

  [[nodiscard]] Dim size(const Reference& reference) const override {
    const auto& [function, name, index] = reference;
    const auto named = std::ranges::find(output_.items, name);
    if (function.empty() && !index && named != output_.items.end()) {
      const auto axis = static_cast<size_t>(named - output_.items.begin());
      if (axis_.value_or(axis) != axis) throw Error("a position of an input can follow only one of the output's");
      axis_ = axis;
      return node_ != nullptr ? node_->position() : Dim::unknown();
    }
    const Dim place = index ? evaluate_size(*index, *this) : 0;
    const auto item = [&](const auto& list) -> Dim { return list[node_->axis(place.integer(), list.size())]; };
    const std::optional<size_t> input = position_of(signature_.inputs(), name);
    if (function == "shape" && input && index)
      return node_ != nullptr ? item(node_->input_shape(*input)) : Dim::unknown();
    const AttributePattern* attribute = function.empty() ? signature_.attribute(name) : nullptr;
    if (attribute != nullptr && index && std::holds_alternative<Sizes>(attribute->kind))
      return node_ != nullptr ? item(node_->attribute<Sizes>(name)) : Dim::unknown();
    if (attribute != nullptr && !index && std::holds_alternative<int64_t>(attribute->kind))
      return node_ != nullptr ? node_->attribute<int64_t>(name) : Dim::unknown();
    throw Error(in_quotes(name) + " is none of the output's positions, an integer attribute, or shape(INPUT)[AXIS]");
  }
  [[nodiscard]] bool has_text(const std::string& /*attribute*/, const std::string& /*text*/) const override {
    return false;
  }

 private:
  const Signature& signature_;
  const Subscripted& output_;
  const ReadContext* node_;
  mutable std::optional<size_t> axis_;
};

void apply_stated_read(const StatedRead& stated, const Signature& signature, ReadContext& node) {
  const auto& [output, input] = stated;
  if (!node.has_output(output.tensor) || !node.has_input(input.tensor)) return;
  Shape from = node.input_shape(input.tensor);
  Shape to = node.output_shape(output.tensor);
  if (!input.fits_rank(from.size()) || !output.fits_rank(to.size())) node.fail("`depends` is for other ranks");
  from.resize(from.size() - input.items.size());
  to.resize(to.size() - output.items.size());
  AxisReads axes = output.has_leading_axes ? node.broadcast_axes(from, to) : AxisReads(from.size());
  for (const std::string& text : input.items) {
    AxisRead& read = axes.emplace_back(PositionMeanings(signature, output, &node).read(text));
    if (read.axis) *read.axis += to.size();
  }
  node.reads(output.tensor, input.tensor, std::move(axes));
}

}  // namespace

Reads::Value read_depends_section(const yaml::Part& section, const std::shared_ptr<const Signature>& signature) {
  if (!section.is_mapping()) {
    if (section.is_list() || section.text() != "elementwise")
      section.fail("expected `elementwise`, or entries such as `y[b, t]: x[b, t - 2 .. t]`");
    return &ReadContext::reads_elementwise;
  }
  std::vector<StatedRead> all;
  for (const yaml::Part::Entry& entry : section.entries()) {
    yaml::at_line_of(entry.second, [&] {
      const Subscripted output = parse_subscripted(entry.first, signature->outputs(), "output");
      for (const std::string& name : output.items) {
        if (!is_plain_name(name) || (name != anything && std::ranges::count(output.items, name) > 1))
          throw Error("each position of an output needs a name of its own, unlike " + in_quotes(name));
      }
      for (const std::string& text : split_outside_brackets(entry.second.text(), ",")) {
        all.push_back({output, parse_subscripted(text, signature->inputs(), "input")});
        for (const std::string& item : all.back().input.items)
          static_cast<void>(PositionMeanings(*signature, output, nullptr).read(item));
      }
    });
  }
  return [all, signature](ReadContext& node) {
    for (const StatedRead& stated : all) apply_stated_read(stated, *signature, node);
  };
}

}  // namespace onnxray::operator_file
