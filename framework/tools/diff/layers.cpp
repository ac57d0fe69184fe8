#include "diff/layers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "onnxray/stored_bytes.h"

namespace onnxray::terms {
namespace {

constexpr int64_t history_of_a_ratio = 1 << 10;
constexpr double largest_factor = 0x1p32;
/// Terms that cancel from beyond this are a way to round, as in `x + 12582912 - 12582912`.
constexpr double largest_cancelled = 0x1p8;

}  // namespace

double Layers::Weights::at(int64_t channel, int64_t index) const {
  int64_t position = offset + channel * strides[0];
  for (size_t axis = sizes.size(); --axis > 0; index /= sizes[axis]) position += index % sizes[axis] * strides[axis];
  float weight = 0;
  std::memcpy(&weight, &floats[position * sizeof weight], sizeof weight);
  return weight;
}

std::optional<Factor> Layers::ratio(const Layer& layer, const Layer& old) {
  const bool shares_weights = layer.weights.identity == old.weights.identity;
  const int64_t per_channel = shares_weights ? 1 : layer.weights.per_channel();
  const auto weight = [&](const Layer& one, int64_t channel, int64_t index) {
    return one.channels[channel].factor * (shares_weights ? 1 : one.weights.at(channel, index));
  };
  Factor found;
  for (int64_t i = 0; i < std::ssize(old.channels) * per_channel; ++i) {
    const double theirs = weight(old, i / per_channel, i % per_channel);
    if (theirs == 0) continue;
    found = {weight(layer, i / per_channel, i % per_channel) / theirs, history_of_a_ratio};
    break;
  }
  if (is_same_factor(found, {})) found = {};
  if (!multiplied({}, found)) return std::nullopt;

  const double allowed = found.number == 1 && layer.history == old.history ? 0 : folding_error;
  for (int64_t channel = 0; channel < std::ssize(old.channels); ++channel) {
    const Channel& ours = layer.channels[channel];
    const Channel& theirs = old.channels[channel];
    const double magnitude = std::max(ours.magnitude, theirs.magnitude * std::abs(found.number));
    if (!(std::abs(ours.term - found.number * theirs.term) <= allowed * magnitude)) return std::nullopt;
    for (int64_t index = 0; index < per_channel; ++index) {
      const double own = weight(layer, channel, index);
      const double error = std::abs(own - found.number * weight(old, channel, index));
      if (!std::isfinite(error) || error > allowed * std::abs(own)) return std::nullopt;
    }
  }
  return found;
}

Term Layers::term_of(Layer layer) {
  std::vector<size_t>& family = families_[layer.family];
  // The same weights are the quickest to compare, and the likeliest to fit.
  for (const bool shares_weights : {true, false}) {
    for (const size_t id : family) {
      const Layer& old = layers_.at(id);
      if ((old.weights.identity == layer.weights.identity) != shares_weights) continue;
      if (const std::optional<Factor> factor = ratio(layer, old)) return {{id, *factor}, ElementType::Float, old.shape};
    }
  }
  const size_t id = family.emplace_back(table_.new_number());
  return {{id}, ElementType::Float, layers_.emplace(id, std::move(layer)).first->second.shape};
}

std::optional<Term> Layers::make(std::string_view name, const Term& x, Term weights, size_t weight_axis,
                                 const Term& plain, size_t axis) {
  const size_t identity = table_.identity(weights);
  View view = table_.open(weights);
  const StoredTensor* row = table_.constant_row(weights.source.id);
  const auto is_fixed = [](const Axis& one) {
    return one.size.is_integer() && one.size != 0 && one.period == one.size && one.stride.is_integer();
  };
  if (row == nullptr || row->element_type() != ElementType::Float || weights.source.factor.number != 1 ||
      !view.offset.is_integer() || !std::ranges::all_of(view.axes, is_fixed)) {
    return std::nullopt;
  }
  std::rotate(view.axes.begin(), view.axes.begin() + weight_axis, view.axes.begin() + weight_axis + 1);
  Key family("layer");
  family.add(name).add(table_.identity(x)).add(weight_axis).add(axis);
  Weights read{identity, stored_bytes(*row), view.offset.integer(), {}, {}};
  for (const Axis& one : view.axes) {
    family.add(read.sizes.emplace_back(one.size.integer()));
    read.strides.push_back(one.stride.integer());
  }
  const Shape& shape = TermContext::shape(plain);
  const std::vector<Channel> channels(read.sizes[0]);
  return term_of(
      {table_.number(family), std::move(read), channels, product(std::span(shape).subspan(axis + 1)), shape});
}

std::optional<std::vector<double>> Layers::channel_numbers(const Term& constant, const Layer& layer) {
  const StoredTensor* row = table_.constant_row(constant.source.id);
  if (row == nullptr || constant.source.factor.number != 1) return std::nullopt;
  const int64_t count = std::ssize(layer.channels);
  if (row->size() == 1) return std::vector(count, row->load().item<double>());
  const View view = constant.source.view ? *constant.source.view : View{0, {{row->size(), row->size(), 1}}, {}};
  std::vector<Axis> axes = table_.joined(view);
  Dim pitch = 1;
  for (; !axes.empty() && axes.back().stride == 0; axes.pop_back()) pitch *= axes.back().size;
  if (row->size() != count || view.offset != 0 || axes.empty() || axes.back().size != count ||
      axes.back().period != count || axes.back().stride != 1 || !table_.same(pitch, layer.channel_pitch) ||
      std::any_of(axes.begin(), axes.end() - 1, [](const Axis& axis) { return axis.stride != 0; })) {
    return std::nullopt;
  }
  return row->load().to_vector<double>();
}

std::optional<Term> Layers::with_constant(const Term& term, const Term& constant, bool multiplies, bool inverts) {
  const auto found = layers_.find(term.source.id);
  if (found == layers_.end() || term.source.view) return std::nullopt;
  const std::optional<std::vector<double>> numbers = channel_numbers(constant, found->second);
  if (!numbers) return std::nullopt;
  Layer layer = found->second;
  layer.history += term.source.factor.history + 1;
  for (size_t index = 0; index < numbers->size(); ++index) {
    const double number = (*numbers)[index];
    const double factor = term.source.factor.number * (!multiplies ? 1 : inverts ? 1 / number : number);
    const double added = multiplies ? 0 : inverts ? -number : number;
    Channel& channel = layer.channels[index];
    channel = {channel.factor * factor, channel.term * factor + added,
               channel.magnitude * std::abs(factor) + std::abs(added)};
    const bool cancels = channel.magnitude > largest_cancelled && std::abs(channel.term) < channel.magnitude / 4;
    if (!(std::max(std::abs(factor), std::abs(channel.factor)) <= largest_factor) || cancels ||
        !(channel.magnitude <= largest_factor)) {
      return std::nullopt;
    }
  }
  return TermContext::reshaped(term_of(std::move(layer)), TermContext::shape(term));
}

}  // namespace onnxray::terms
