#include "depends/element_finder.h"

#include <algorithm>
#include <cmath>

#include "onnxray/registry.h"

namespace onnxray::analyses {
namespace {

constexpr size_t most_edges = 8;
/// Up to here, a double holds each integer.
constexpr double largest_exact = 0x1p52;

void note_edge(std::vector<Dim>& edges, const Dim& edge) {
  if (edges.size() < most_edges && !edge.is_unknown() && std::ranges::count(edges, edge) == 0) edges.push_back(edge);
}

Truth decide_noting(const Facts& facts, const Condition& condition, std::vector<Dim>& edges) {
  const Truth truth = facts.decide(condition);
  if (truth == Truth::Unknown && condition.alternatives().size() == 1)
    note_edge(edges, condition.alternatives()[0].difference);
  return truth;
}

/// The place in a tensor of the shape `from` of the element at `place` in its reshape to `to`.
Shape place_before_reshape(const Shape& from, const Shape& to, const Shape& place, const Facts& facts) {
  std::vector<size_t> old_axes;
  std::vector<size_t> new_axes;
  for (size_t axis = 0; axis < std::max(from.size(), to.size()); ++axis) {
    if (axis < from.size() && from[axis] != 1) old_axes.push_back(axis);
    if (axis < to.size() && to[axis] != 1) new_axes.push_back(axis);
  }
  Shape before(from.size());
  for (int end = 0; end < 2; ++end) {
    while (!old_axes.empty() && !new_axes.empty() && facts.proves(eq(from[old_axes.back()], to[new_axes.back()]))) {
      before[old_axes.back()] = place[new_axes.back()];
      old_axes.pop_back();
      new_axes.pop_back();
    }
    std::ranges::reverse(old_axes);
    std::ranges::reverse(new_axes);
  }
  Dim offset;
  for (const size_t axis : new_axes) offset = offset * to[axis] + place[axis];
  for (; old_axes.size() > 1; old_axes.pop_back()) {
    before[old_axes.back()] = mod(offset, from[old_axes.back()]);
    offset = floor_div(offset, from[old_axes.back()]);
  }
  if (!old_axes.empty()) before[old_axes[0]] = offset;
  return before;
}

ValueRange as_range(Interval bounds) {
  const auto end = [](int64_t number, double otherwise) {
    return std::fabs(static_cast<double>(number)) <= largest_exact ? static_cast<double>(number) : otherwise;
  };
  return {end(bounds.low, -ValueRange::unbounded), end(bounds.high, ValueRange::unbounded)};
}

Interval as_interval(const ValueRange& range) {
  const auto end = [](double number, int64_t otherwise) {
    return std::fabs(number) <= largest_exact ? static_cast<int64_t>(number) : otherwise;
  };
  return {end(range.low, Interval::no_low), end(range.high, Interval::no_high)};
}

}  // namespace

class ElementFinder::Call final : public ElementContext {
 public:
  Call(ElementFinder& finder, const Value& value, const Operator& definition, const Shape& place,
       std::vector<Dim>& edges)
      : ElementContext(*value.producer(), definition, finder.sizes_.shapes(), finder.facts_of(value)),
        finder_(finder),
        place_(place),
        edges_(edges) {}

  using ElementContext::input;
  [[nodiscard]] const Shape& place() const override { return place_; }
  [[nodiscard]] Element input(size_t index, Shape place) override {
    if (place.size() != input_shape(index).size()) fail("a place has another rank than its input");
    const Found found = finder_.find(*node().input(index), std::move(place));
    for (const Dim& edge : found.edges) note_edge(edges_, edge);
    return found.element;
  }
  [[nodiscard]] Truth decide(const Condition& condition) override { return decide_noting(facts(), condition, edges_); }
  [[nodiscard]] double least_peak(size_t index, size_t axis) override {
    if (axis >= input_shape(index).size()) fail("there is no such axis");
    return finder_.least_peak(*node().input(index), axis);
  }
  [[nodiscard]] Element score() const override {
    const double largest = std::min(finder_.largest_score_, largest_of(output_type()));
    return is_floating(output_type()) ? Element{{-largest, largest}} : Element{};
  }

 private:
  ElementFinder& finder_;
  const Shape& place_;
  std::vector<Dim>& edges_;
};

ElementFinder::ElementFinder(const Registry& registry, const Model& model, SizeKnowledge& sizes,
                             const StatedRanges& stated, double largest_score)
    : registry_(registry), sizes_(sizes), stated_(stated), largest_score_(largest_score), origins_(model) {}

const Facts& ElementFinder::facts_of(const Value& value) {
  const Value* only = &value;
  return sizes_.when_filled(value.graph(), {&only, 1});
}

Shape ElementFinder::free_place(const Shape& shape) const {
  Shape place;
  for (const Dim& size : shape) place.push_back(size == 1 ? Dim(0) : position_on(place.size()));
  return place;
}

Dim ElementFinder::unnamed(Interval range) {
  if (range.low == range.high) return range.low;
  return unnamed_.emplace(sizes_.symbol("element" + std::to_string(unnamed_.size()), range), range).first->first;
}

/// As in shapes, a size or position is taken to be below 2^28.
bool ElementFinder::fits(const Dim& formula, ElementType type, const Facts& facts) const {
  constexpr int64_t largest_size = int64_t{1} << 28;
  if (formula.is_unknown() || type == ElementType::UInt64) return false;
  if (type == ElementType::Int64 && (formula.is_symbol() || formula.is_integer())) return true;
  const Interval bounds = Facts().bounds(formula.substitute([&](const Dim& symbol) {
    if (unnamed_.contains(symbol)) return symbol;
    const Interval own = facts.bounds(symbol);
    return sizes_.symbol("small" + symbol.to_string(), {own.low, std::max(own.low, std::min(own.high, largest_size))});
  }));
  const ValueRange whole = type == ElementType::Int64 ? ValueRange{-0x1p62, 0x1p62} : range_of_type(type);
  return whole.contains(static_cast<double>(bounds.low)) && whole.contains(static_cast<double>(bounds.high));
}

Element ElementFinder::as_stored(const Element& exact, const Value& value) {
  const ElementType type = sizes_.shapes().type(value).element_type;
  const Facts& facts = facts_of(value);
  ValueRange range = exact.formula.is_unknown() ? exact.range : as_range(facts.bounds(exact.formula));
  if (!(range.low <= range.high)) range = {};
  if (is_integer(type) || type == ElementType::Bool) {
    if (fits(exact.formula, type, facts)) return {range, exact.formula};
    const ValueRange whole = range_of_type(type);
    range = {std::trunc(range.low), std::trunc(range.high)};
    if (!whole.contains(range.low) || !whole.contains(range.high) || range.magnitude() > largest_exact) range = whole;
    return {range, unnamed(as_interval(range))};
  }
  if (!is_floating(type) || bit_width(type) < 16) return {};
  // Runtimes may keep a wider number between nodes, so the exact result stays inside.
  return {hull(range, {round_to(type, range.low), round_to(type, range.high)})};
}

ElementFinder::Found ElementFinder::compute(const Value& value, const Shape& place) {
  if (origins_[value] != nullptr && sizes_.shape(*origins_[value]) != nullptr) return find(*origins_[value], place);
  if (const auto stated = stated_.find(&value); stated != stated_.end()) return {{stated->second}};
  Found found;
  const Inferred& inferred = sizes_.shapes()[value];
  const Facts& facts = facts_of(value);
  if (inferred.content) {
    const ConstantPattern& pattern = constants_.try_emplace(inferred.content.get(), *inferred.content).first->second;
    found.element = pattern.at(place, [&](const Condition& test) { return decide_noting(facts, test, found.edges); });
    return found;
  }
  if (inferred.is_all_ones) return {Element::number(1)};
  const Dim offset = place.empty() ? 0 : place.size() == 1 ? place[0] : Dim::unknown();
  if (offset.is_integer() && Interval{0, std::ssize(inferred.elements) - 1}.contains(offset.integer())) {
    const Fraction& known = inferred.elements[static_cast<size_t>(offset.integer())];
    if (known.denominator == 1 && !known.rounded && !known.is_unknown()) return {Element::integer(known.numerator)};
  }

  const Node* node = value.producer();
  const Operator* definition = node != nullptr ? registry_.find_operator(*node) : nullptr;
  if (definition == nullptr) return found;
  Call call(*this, value, *definition, place, found.edges);
  const auto* rule = value.output_index() == 0 ? definition->trait<Elements>(node->opset()) : nullptr;
  const std::optional<size_t> viewed = definition->viewed_input(*node, value.output_index());
  if (rule != nullptr) {
    found.element = (*rule)(call);
  } else if (viewed && call.inferred(*viewed).type.element_type == inferred.type.element_type) {
    const Shape& shape = call.output_shape(value.output_index());
    found.element = call.input(*viewed, place_before_reshape(call.input_shape(*viewed), shape, place, facts));
  }
  return found;
}

ElementFinder::Found ElementFinder::find(const Value& value, Shape place) {
  constexpr size_t deepest = 96;
  constexpr int64_t steps_per_question = 2000;
  constexpr size_t most_kept = 256;
  const Shape& shape = *sizes_.shape(value);
  if (place.size() != shape.size()) throw Error("a place has another rank than its value");
  for (size_t axis = 0; axis < place.size(); ++axis) {
    if (shape[axis] == 1) place[axis] = 0;
    if (place[axis].is_unknown()) place[axis] = unnamed({0, Interval::no_high});
  }
  auto& known = found_[&value];
  for (const auto& [other, found] : known) {
    if (other == place) return found;
  }
  if (depth_ == 0) steps_left_ = steps_per_question;
  if (depth_ == deepest || --steps_left_ < 0) return {as_stored({}, value)};
  Found found;
  ++depth_;
  try {
    found = compute(value, place);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nothing is known of the element
  }
  --depth_;
  found.element = as_stored(found.element, value);
  if (known.size() < most_kept) known.emplace_back(std::move(place), found);
  return found;
}

std::vector<ElementFinder::Edge> ElementFinder::edges_along(const Value& value, size_t axis) {
  const Shape place = free_place(*sizes_.shape(value));
  std::vector<Edge> edges;
  if (place[axis].is_integer()) return edges;
  for (const Dim& difference : find(value, place).edges) {
    const Dim rest = replaced(difference, place[axis], 0);
    if (difference - rest != place[axis] && rest - difference != place[axis]) continue;
    const Dim turn = difference - rest == place[axis] ? -rest : rest;
    for (size_t other = 0; other < place.size(); ++other) {
      if (place[other].is_integer() || !mentions(turn, place[other])) continue;
      const Dim position = replaced(turn, place[other], sizes_.index());
      if (sizes_.is_sized(position)) edges.push_back({other, position});
    }
  }
  return edges;
}

double ElementFinder::least_peak(const Value& value, size_t axis) {
  if (const auto known = peaks_.find({&value, axis}); known != peaks_.end()) return known->second;
  const Shape& shape = *sizes_.shape(value);
  const Facts& facts = facts_of(value);
  double peak = find(value, free_place(shape)).element.range.low;
  for (const Edge& edge : edges_along(value, axis)) {
    const Dim start = sizes_.at(edge.position, 0);
    const Dim slope = sizes_.at(edge.position, 1) - start;
    if (!slope.is_integer() || edge.position != start + slope * sizes_.index()) continue;
    for (const int64_t shift : {0, -1, 1}) {
      const auto is_inside = [&](const Dim& line) {
        const Dim position = start + slope * line + shift;
        return facts.proves(ge(position, 0)) && facts.proves(lt(position, shape[axis]));
      };
      if (!is_inside(0) || !is_inside(shape[edge.axis] - 1)) continue;
      Shape place = free_place(shape);
      place[axis] = start + slope * place[edge.axis] + shift;
      peak = std::max(peak, find(value, std::move(place)).element.range.low);
    }
  }
  return peaks_[{&value, axis}] = peak;
}

AxisRead ElementFinder::nonzero_part(const Value& value, size_t axis) {
  return part_without(value, axis, [](const Element& element) { return element.is(0); });
}

AxisRead ElementFinder::visible_part(const Value& mask, size_t axis) {
  const bool is_added = sizes_.shapes().type(mask).element_type != ElementType::Bool;
  return part_without(mask, axis, [&](const Element& element) {
    return least_peak(mask, axis) - element.range.high > (is_added ? 2 * largest_score_ + Element::underflow : 0);
  });
}

AxisRead ElementFinder::part_without(const Value& value, size_t axis,
                                     const std::function<bool(const Element&)>& is_left_out) {
  const Shape* shape = sizes_.shape(value);
  if (shape == nullptr || axis >= shape->size()) return {};
  AxisRead part{{}, 0, (*shape)[axis] - 1};
  const std::vector<Edge> edges = edges_along(value, axis);
  for (const int64_t direction : {-1, 1}) {
    const auto ends_at = [&](const Edge& edge, int64_t shift) {
      if (part.axis && part.axis != edge.axis) return false;
      const Dim end = edge.position + shift;
      Shape place = free_place(*shape);
      place[axis] = sizes_.at(end, place[edge.axis]) + direction * (1 + sizes_.symbol("distance"));
      if (!is_left_out(find(value, std::move(place)).element)) return false;
      part.axis = edge.axis;
      (direction < 0 ? part.first : part.last) = end;
      return true;
    };
    for (const Edge& edge : edges) {
      if (ends_at(edge, -direction) || ends_at(edge, 0)) break;
    }
  }
  has_met_masks_ = has_met_masks_ || !edges.empty();
  has_proved_masks_ = has_proved_masks_ || part.axis;
  return part.axis ? part : AxisRead{};
}

AxisRead ElementFinder::indexed_by(const Value& indices, const Dim& size, std::optional<int64_t> column) {
  const Shape* shape = sizes_.shape(indices);
  if (shape == nullptr || (column && shape->empty())) return {};
  Shape place = free_place(*shape);
  if (column) place.back() = *column;
  const Element element = find(indices, place).element;
  const Facts& facts = facts_of(indices);
  Dim start = element.formula;
  for (const Dim& position : place) start = position.is_integer() ? start : replaced(start, position, 0);

  // A sum of multiples of the positions is a window by the first of them.
  AxisRead read{{}, start, start};
  Dim rest = element.formula - start;
  for (size_t axis = 0; axis < place.size(); ++axis) {
    if (place[axis].is_integer() || !mentions(rest, place[axis])) continue;
    const Dim step = replaced(rest, place[axis], 1) - replaced(rest, place[axis], 0);
    if (!sizes_.is_sized(step) || !facts.proves(ge(step, 0))) break;
    rest -= step * place[axis];
    if (!read.axis) read.first += step * sizes_.index();
    read.last += step * (read.axis ? (*shape)[axis] - 1 : sizes_.index());
    read.axis = read.axis.value_or(axis);
  }
  if (rest == 0 && sizes_.is_sized(start)) {
    if (facts.proves(ge(start, 0))) return read;
    if (!read.axis && facts.proves(lt(start, 0))) return {{}, start + size, start + size};
  }
  const Interval bounds = as_interval(element.range);
  return bounds.low >= 0 && bounds.high != Interval::no_high ? AxisRead{{}, bounds.low, bounds.high} : AxisRead{};
}

}  // namespace onnxray::analyses
