#include "diff/pairing.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/tools/compare.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

using PortList = std::vector<const Value*>;

/// Rewrites record that sizes fit 32 bits.
constexpr int64_t beyond_any_size = int64_t{1} << 28;

PortList given_ports(const Graph& graph) {
  PortList ports(graph.inputs().begin(), graph.inputs().end());
  std::erase_if(ports, [](const Value* input) { return input->is_fixed_initializer(); });
  return ports;
}

/// Takes the ports of one name out of both lists.
std::vector<Pairing::Ports> take_namesakes(PortList& of_a, PortList& of_b) {
  std::multimap<std::string_view, const Value**> by_name;
  for (const Value*& port : of_b) by_name.emplace(port->name(), &port);
  std::vector<Pairing::Ports> pairs;
  for (const Value*& port : of_a) {
    if (const auto other = by_name.extract(port->name()))
      pairs.emplace_back(std::exchange(port, nullptr), std::exchange(*other.mapped(), nullptr));
  }
  std::erase(of_a, nullptr);
  std::erase(of_b, nullptr);
  return pairs;
}

bool is_fixed(const Dim& size) { return size.is_integer() && size.integer() >= 0; }

/// The type without the names of its sizes.
Type unnamed(Type type) {
  for (Dim& size : type.shape ? std::span(*type.shape) : std::span<Dim>())
    size = is_fixed(size) ? size : Dim::unknown();
  if (type.inner) type.inner = std::make_shared<const Type>(unnamed(*type.inner));
  return type;
}

std::string type_change(const Type& now, const Type& before) {
  return printable(fmt::format("it is {}, and was {}", now.to_string(), before.to_string()));
}

/// Whether some data has both types, once its numbers are converted.
bool can_share_data(const Type& a, const Type& b) {
  if (a.kind == Type::Kind::Unknown || b.kind == Type::Kind::Unknown) return true;
  if (a.kind != b.kind || (a.element_type == ElementType::String) != (b.element_type == ElementType::String))
    return false;
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, [](const Dim& one, const Dim& other) {
    return !is_fixed(one) || !is_fixed(other) || one == other;
  });
}

[[noreturn]] void refuse_inputs(const Value& input, const std::string& reason) {
  throw Error("input " + in_quotes(input.name()), "the models' inputs cannot be matched: " + reason);
}

}  // namespace

InferenceOptions strict_options(const AnalysisSettings& settings) {
  InferenceOptions options = inference_options(settings);
  options.premises = InferenceOptions::Premises::Strict;
  options.declared_shapes = InferenceOptions::DeclaredShapes::Replace;
  options.unknown_operators = InferenceOptions::UnknownOperators::Warn;
  return options;
}

Pairing::Pairing(const Model& original, const Model& changed, AnalysisSettings settings)
    : a(original.clone()), b(changed.clone()), a_settings(std::move(settings)) {
  b_settings.options = a_settings.options;
  pair_inputs();
  share_sizes();
  pair_outputs();
}

void Pairing::note(const char* kind, const Value& port, std::string message, bool is_break) {
  changes.push_back({fmt::format("{} {}", kind, in_quotes(port.name())), std::move(message)});
  if (is_break) breaks.push_back(changes.back());
}

void Pairing::pair_inputs() {
  PortList of_a = given_ports(a.graph());
  PortList of_b = given_ports(b.graph());
  const PortList all_of_a = of_a;
  inputs = take_namesakes(of_a, of_b);
  for (Model* model : {&a, &b}) {
    PortList& lone = model == &a ? of_a : of_b;
    const auto has_default = [](const Value* input) { return input->initializer() != nullptr; };
    if (const auto first = std::ranges::find_if(lone, has_default); first != lone.end()) {
      const int64_t others = std::ranges::count_if(lone, has_default) - 1;
      note("input", **first,
           fmt::format("only {} lets a caller replace its default{}", model == &a ? 'A' : 'B',
                       others == 0 ? "" : ", and those of " + count_of(others, "more input")),
           model == &a);
    }
    for (const Value* input : lone) {
      if (has_default(input)) model->graph().fix_initializer(*input);
    }
    std::erase_if(lone, has_default);
  }
  if (!of_b.empty() && of_b.size() != of_a.size()) {
    std::vector<std::string> names;
    for (const Value* input : all_of_a) names.push_back(input->name());
    refuse_inputs(*of_b[0], "B needs it, and A has none to stand for it" + did_you_mean(of_b[0]->name(), names));
  }
  for (size_t index = 0; index < of_a.size(); ++index) {
    if (of_b.empty()) {
      note("input", *of_a[index], "B does not take it", true);
      continue;
    }
    inputs.emplace_back(of_a[index], of_b[index]);
    note("input", *of_a[index], "B calls it " + in_quotes(of_b[index]->name()), false);
  }
  for (const auto& [old, now] : inputs) {
    if (old->initializer() && !now->initializer()) note("input", *old, "it has no default in B", true);
  }
}

void Pairing::share_values(const InputSignature& of_a, const InputSignature& of_b) {
  for (const auto& [old, now] : inputs) {
    const auto stated = of_a.assumptions().values.find(old->name());
    const auto recorded = of_b.assumptions().values.find(now->name());
    const bool is_stated = stated != of_a.assumptions().values.end();
    if (recorded == of_b.assumptions().values.end()) {
      if (is_stated) b_settings.values[now->name()] = stated->second;
    } else if (!is_stated) {
      note("input", *old, "B was made for " + printable(Assumptions{.values = {*recorded}}.texts().at(0)), true);
      a_settings.values[old->name()] = recorded->second;
    } else if (difference(recorded->second, stated->second, 0)) {
      refuse_inputs(*old, "each was made for another value of it");
    }
  }
}

void Pairing::share_sizes() {
  const InputSignature of_a(a, inference_options(a_settings));
  const InputSignature of_b(b, {});
  share_values(of_a, of_b);
  std::map<std::pair<const Value*, size_t>, const InputSignature::Axis*> free_axes;
  for (const InputSignature* signature : {&of_a, &of_b}) {
    for (const InputSignature::Axis& axis : signature->axes()) free_axes[{axis.input, axis.index}] = &axis;
  }
  for (const auto& [old, now] : inputs) {
    const Type& before = of_a.type(*old);
    const Type& after = of_b.type(*now);
    if (!can_share_data(before, after)) refuse_inputs(*old, "in B " + type_change(after, before));
    const bool has_axes = before.is_tensor() && before.shape && after.shape;
    const bool is_like = unnamed(before).to_string() == unnamed(after).to_string();
    bool takes_less = before.element_type != after.element_type || (!has_axes && !is_like);
    std::vector<std::string> ranges;
    for (size_t index = 0; has_axes && index < before.shape->size(); ++index) {
      const InputSignature::Axis* axes[] = {free_axes[{old, index}], free_axes[{now, index}]};
      const auto range_of = [&](const InputSignature::Axis* axis, const Type& type) {
        return axis != nullptr ? axis->range
                               : Interval{type.shape->at(index).integer(), type.shape->at(index).integer()};
      };
      const Interval ours = range_of(axes[0], before);
      const Interval theirs = range_of(axes[1], after);
      const Interval both = {std::max(ours.low, theirs.low), std::min(ours.high, theirs.high)};
      if (both.low > both.high) refuse_inputs(*old, fmt::format("no size of axis {} suits both", index));
      if (both != ours) a_settings.dims[axes[0]->own_name] = both;
      if (both != theirs) b_settings.dims[axes[1]->own_name] = both;
      if (both.low == ours.low && both.high >= std::min(ours.high, beyond_any_size)) continue;
      takes_less = true;
      std::ranges::copy(Assumptions{.dims = {{axes[0]->name, both}}}.texts(), std::back_inserter(ranges));
    }
    if (!ranges.empty()) {
      note("input", *old, printable(fmt::format("B takes only {}", fmt::join(ranges, ", "))), true);
      if (before.element_type == after.element_type) continue;
    }
    if (takes_less || unnamed(old->declared_type()).to_string() != unnamed(now->declared_type()).to_string())
      note("input", *old, type_change(now->declared_type(), old->declared_type()), takes_less);
  }
}

void Pairing::pair_outputs() {
  const auto all_of_a = a.graph().outputs();
  const auto all_of_b = b.graph().outputs();
  PortList of_a(all_of_a.begin(), all_of_a.end());
  PortList of_b(all_of_b.begin(), all_of_b.end());
  outputs = take_namesakes(of_a, of_b);
  for (size_t index = 0; of_a.size() == of_b.size() && index < of_a.size(); ++index) {
    outputs.emplace_back(of_a[index], of_b[index]);
    note("output", *of_a[index], "B calls it " + in_quotes(of_b[index]->name()), false);
  }
  if (of_a.size() != of_b.size()) {
    for (const Value* output : of_a) {
      note("output", *output, "B does not give it", true);
      if (!lost_output) lost_output = changes.back();
    }
    for (const Value* output : of_b) note("output", *output, "only B gives it", false);
  }
  std::map<const Value*, const Value*> partners(outputs.begin(), outputs.end());
  for (size_t index = 0; index < all_of_a.size(); ++index) {
    const Value& old = *all_of_a[index];
    const Value* now = partners[&old];
    if (now == nullptr) continue;
    if (!lost_output && all_of_b[index] != now)
      note("output", old, fmt::format("it is no longer at position {}", index), true);
    const ElementType types[] = {old.declared_type().element_type, now->declared_type().element_type};
    if (types[0] != types[1] && std::ranges::count(types, ElementType::Unknown) == 0)
      note("output", old, type_change(now->declared_type(), old.declared_type()), true);
  }
}

}  // namespace onnxray::tools
