#include "memory/measure.h"

#include <algorithm>

namespace onnxray::analyses {
namespace {

constexpr int64_t most_countable_bytes = int64_t{1} << 60;
/// A limit from here on comes from the range of a number type, and says nothing of the sizes that are meant.
constexpr int64_t least_idle_limit = (int64_t{1} << 24) - 1;
constexpr int64_t typical_size = 64;

Error too_many_bytes() { return Error("the plan would need more than 2^60 bytes"); }

}  // namespace

int64_t add_bytes(int64_t a, int64_t b) {
  if (b > most_countable_bytes - a) throw too_many_bytes();
  return a + b;
}

Measurer::Measurer(const Shapes& shapes, const Graph& main, int64_t largest_bound)
    : shapes_(shapes), largest_bound_(largest_bound) {
  for (const auto& [name, stated] : shapes.inference().input_dims()) {
    const Interval proved = shapes.facts(main).bounds(Dim::symbol(name, stated));
    const bool limitless = stated.high == Interval::no_high && proved.high >= least_idle_limit;
    if (limitless) limitless_.insert(name);
    typical_[name] = limitless ? std::max({typical_size, stated.low, proved.low}) : std::min(stated.high, proved.high);
  }
}

Measure Measurer::measure(const Value& value) {
  const Inferred& known = shapes_[value];
  const Type& type = known.type.inner && known.type.kind != Type::Kind::Map ? *known.type.inner : known.type;
  const int bits = bit_width(type.element_type);
  if (!type.is_tensor() || !type.shape || bits == 0) return {};

  Measure result{Measure::Kind::Bounded};
  int64_t total_bits = bits;
  bool is_empty = false;
  bool is_exact = true;
  const auto multiply = [&](const Dim& dim) {
    const auto [kind, size] = extent(dim, value.graph());
    result.kind = std::max(result.kind, kind);
    is_empty = is_empty || (kind == Measure::Kind::Bounded && size == 0);
    is_exact = is_exact && (dim.is_integer() || dim.is_exact());
    if (__builtin_mul_overflow(total_bits, size, &total_bits)) total_bits = Interval::no_high;
  };
  std::for_each(type.shape->begin(), type.shape->end(), multiply);
  if (known.type.kind == Type::Kind::Sequence) multiply(known.length);
  if (is_empty) return {Measure::Kind::Bounded, 0};
  if (result.kind == Measure::Kind::Unknown) return {};

  result.bytes = total_bits / 8 + (total_bits % 8 != 0 ? 1 : 0);
  if (!is_exact && result.bytes > largest_bound_) return {};
  if (total_bits != Interval::no_high) return result;
  if (result.kind == Measure::Kind::Growing) return {};
  throw too_many_bytes().at("value " + in_quotes(value.name()));
}

Measurer::Extent Measurer::extent(const Dim& dim, const Graph& graph) {
  if (dim.is_integer()) return {Measure::Kind::Bounded, std::max<int64_t>(dim.integer(), 0)};
  if (dim.is_unknown()) return {Measure::Kind::Unknown, 1};
  auto& known = extents_[&graph];
  const auto found = known.find(dim);
  return found != known.end() ? found->second : known[dim] = find_extent(dim, shapes_.facts(graph));
}

Measurer::Extent Measurer::find_extent(const Dim& dim, const Facts& facts) {
  const int64_t most = std::max<int64_t>(facts.bounds(dim).high, 0);
  if (most < least_idle_limit) return {Measure::Kind::Bounded, most};
  const Dim limit = dim.is_exact() ? dim : facts.upper_bound(dim);
  if (limit.is_unknown()) return {Measure::Kind::Unknown, 1};
  bool grows = false;
  for (const Dim& symbol : limit.symbols()) {
    if (!limitless_.contains(symbol.to_string())) continue;
    growing_.insert(symbol.to_string());
    grows = true;
  }
  if (grows) return {Measure::Kind::Growing, std::max<int64_t>(limit.evaluate(typical_).value_or(1), 1)};
  return most == Interval::no_high ? Extent{Measure::Kind::Unknown, 1} : Extent{Measure::Kind::Bounded, most};
}

Dim Measurer::byte_formula(const Value& value) const {
  Type type = shapes_.type(value);
  if (!type.shape) return Dim::unknown();
  for (Dim& dim : *type.shape) {
    if (!dim.is_integer() && !dim.is_exact()) dim = shapes_.facts(value.graph()).upper_bound(dim);
  }
  return type.byte_size();
}

std::vector<Dim> Measurer::open_sizes(const Value& value) const {
  const Inferred& known = shapes_[value];
  Shape dims = (known.type.inner ? known.type.inner->shape : known.type.shape).value_or(Shape());
  if (known.type.kind == Type::Kind::Sequence) dims.push_back(known.length);
  std::vector<Dim> all;
  std::vector<Dim> limitless;
  for (const Dim& dim : dims) {
    for (const Dim& symbol : dim.symbols()) {
      const Loss* origin = shapes_.inference().origin(symbol);
      if (origin == nullptr || origin->node == nullptr) continue;
      all.push_back(symbol);
      if (shapes_.facts(value.graph()).bounds(symbol).high >= least_idle_limit) limitless.push_back(symbol);
    }
  }
  return limitless.empty() ? all : limitless;
}

std::vector<std::string> Measurer::unbounded() const {
  std::vector<std::string> names;
  for (const auto& [name, range] : shapes_.inference().input_dims()) {
    if (growing_.contains(name)) names.push_back(name);
  }
  return names;
}

}  // namespace onnxray::analyses
