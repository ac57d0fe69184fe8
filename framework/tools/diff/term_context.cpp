#include <algorithm>

#include "diff/numbering.h"

namespace onnxray {
namespace {

constexpr int64_t history_of_an_ideal_number = 1 << 5;

template <class T> T or_give_up(std::optional<T> known) {
  if (!known) throw terms::GiveUp();
  return std::move(*known);
}

/// Takes the factors off the operands, and gives their product.
terms::Factor pull_factors(std::vector<Term>& operands) {
  terms::Factor pulled;
  for (Term& operand : operands) {
    const std::optional<terms::Factor> more = multiplied(pulled, operand.source.factor);
    if (!more) continue;
    pulled = *more;
    operand.source.factor = {};
  }
  return pulled;
}

std::optional<Term> times(Term term, terms::Factor factor) {
  const std::optional<terms::Factor> total = multiplied(term.source.factor, factor);
  if (!total) return std::nullopt;
  term.source.factor = *total;
  term.content = nullptr;
  return term;
}

}  // namespace

TermContext::TermContext(const Node& node, const Operator& definition, terms::Numbering& numbering, bool may_round)
    : NodeContext(node, definition),
      subject_(&node),
      numbering_(&numbering),
      may_round_(may_round),
      outputs_(node.outputs().size()) {}

bool TermContext::is_complete() const {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (has_output(index) && !outputs_[index]) return false;
  }
  return std::ranges::all_of(attributes(),
                             [&](const Attribute& one) { return std::ranges::count(covered_, one.name) != 0; });
}

const Term& TermContext::input(size_t index) const {
  if (!has_input(index)) throw terms::GiveUp();
  return (*numbering_)[*subject_->input(index)];
}

std::vector<Term> TermContext::inputs() const {
  size_t count = input_count();
  while (count > 0 && !has_input(count - 1)) --count;
  std::vector<Term> all(count);
  for (size_t index = 0; index < count; ++index) all[index] = input(index);
  return all;
}

const Shape& TermContext::shape(const Term& term) {
  if (!term.shape) throw terms::GiveUp();
  return *term.shape;
}

std::vector<Dim> TermContext::sizes(const Term& term) const {
  if (term.content && is_integer(term.element_type)) {
    const std::vector<int64_t> elements = term.content->load().to_vector<int64_t>();
    return {elements.begin(), elements.end()};
  }
  const std::vector<Dim>* elements = numbering_->table.sizes_row(term.source.id);
  if (elements == nullptr || term.source.view) throw terms::GiveUp();
  return *elements;
}

std::vector<int64_t> TermContext::integers(const Term& term) const {
  if (!term.content || !is_integer(term.element_type)) throw terms::GiveUp();
  return term.content->load().to_vector<int64_t>();
}

std::optional<double> TermContext::number(const Term& term) const {
  const StoredTensor* row = numbering_->table.constant_row(term.source.id);
  const bool is_real = largest_of(term.element_type) != 0;
  if (row == nullptr || row->size() != 1 || !is_real || term.source.factor.number != 1) return std::nullopt;
  return row->load().item<double>();
}

Shape TermContext::output_shape(size_t index) const {
  if (!has_output(index)) throw terms::GiveUp();
  return or_give_up(numbering_->proved_shape(*subject_->output(index), false));
}

ElementType TermContext::output_type(size_t index) const {
  const ElementType type = has_output(index) ? numbering_->proved_type(*subject_->output(index)) : ElementType::Unknown;
  if (type == ElementType::Unknown) throw terms::GiveUp();
  return type;
}

bool TermContext::proves(const Condition& condition) const { return numbering_->table.facts().proves(condition); }

std::string TermContext::signature() {
  for (const Attribute& attribute : attributes()) covered_.push_back(attribute.name);
  return numbering_->signature(*subject_, &definition());
}

void TermContext::covers(std::initializer_list<std::string_view> attributes) {
  covered_.insert(covered_.end(), attributes.begin(), attributes.end());
}

void TermContext::set_output(size_t index, Term term) {
  if (index < outputs_.size()) outputs_[index] = std::move(term);
}

void TermContext::set_outputs(const Graph& subgraph) {
  if (!subgraph.inputs().empty()) throw terms::GiveUp();
  for (size_t index = 0; Term & output : numbering_->enter(subgraph, {})) set_output(index++, std::move(output));
}

void TermContext::set_outputs_apart() {
  for (const Attribute& attribute : attributes()) covered_.push_back(attribute.name);
  for (std::optional<Term>& output : outputs_) output = Term{{numbering_->table.new_number()}};
}

Term TermContext::constant(Tensor tensor) const {
  return numbering_->table.constant(StoredTensor::of(std::move(tensor)));
}

Term TermContext::reshaped(Term term, Shape shape) {
  if (term.shape != shape) term.content = nullptr;
  term.shape = std::move(shape);
  return term;
}

Term TermContext::transposed(const Term& term, const std::vector<size_t>& permutation) const {
  Term result = term;
  terms::View view = numbering_->table.open(result);
  const std::vector<terms::Axis> before = view.axes;
  if (permutation.size() != before.size()) throw terms::GiveUp();
  for (size_t axis = 0; axis < before.size(); ++axis) view.axes[axis] = before.at(permutation[axis]);
  return numbering_->table.viewed(std::move(result), std::move(view));
}

Term TermContext::expanded(const Term& term, const Shape& shape) const {
  return numbering_->table.expanded(term, numbering_->table.broadcast(this->shape(term), shape));
}

Term TermContext::sliced(const Term& term, size_t axis, const Dim& start, const Dim& step, const Dim& size) const {
  terms::Table& table = numbering_->table;
  if (start == 0 && step == 1 && table.same(size, shape(term).at(axis))) return term;
  Term result = term;
  terms::View view = table.open(result);
  if (view.axes.at(axis).period != view.axes[axis].size) {
    result.source = {table.row(result)};
    view = table.open(result);
  }
  view.offset += start * view.axes[axis].stride;
  view.axes[axis] = {size, size, step * view.axes[axis].stride};
  return table.viewed(std::move(result), std::move(view));
}

Term TermContext::elementwise(std::string_view name, std::vector<Term> operands, ElementType type, Laws laws) const {
  terms::Table& table = numbering_->table;
  const terms::Factor factor = laws.is_multilinear && may_round_ ? pull_factors(operands) : terms::Factor();
  Shape common;
  for (const Term& operand : operands) common = table.broadcast(common, shape(operand));
  // A function of one operand goes under its view, so it may as well come before a Transpose as after it.
  const auto view = operands.size() == 1 ? std::exchange(operands[0].source.view, nullptr) : nullptr;
  std::vector<size_t> rows;
  rows.reserve(operands.size());
  for (const Term& operand : operands) rows.push_back(table.row(table.expanded(operand, common)));
  if (laws.commutes) std::ranges::sort(rows);
  terms::Key key("elementwise");
  key.add(name).add(type);
  for (const size_t row : rows) key.add(row);
  const size_t id = table.number(key);
  if (laws.may_fail) numbering_->applies(*subject_, id);
  if (operands.size() == 1) table.applications.insert({id, {std::string(name), std::move(operands), true}});
  return {{id, factor, view}, type, std::move(common)};
}

Term TermContext::function(std::string_view name, std::vector<Term> operands, std::optional<Shape> shape,
                           bool is_multilinear) const {
  terms::Table& table = numbering_->table;
  const terms::Factor factor = is_multilinear && may_round_ ? pull_factors(operands) : terms::Factor();
  terms::Key key("function");
  key.add(name).add(output_type(0)).add(numbering_->scope());
  for (const Term& operand : operands) key.add(table.identity(operand));
  const size_t id = table.number(key);
  numbering_->applies(*subject_, id);
  if (!table.results.contains(id)) {
    table.results[id] = {shape ? Term{{id}, output_type(0), std::move(shape)}
                               : numbering_->opaque(id, *subject_->output(0))};
    table.applications.insert({id, {std::string(name), std::move(operands), false}});
  }
  Term result = table.results[id][0];
  result.source.factor = factor;
  return result;
}

std::vector<Term> TermContext::operands_of(const Term& term, std::string_view name) const {
  terms::Table& table = numbering_->table;
  const auto found = table.applications.find(term.source.id);
  if (found == table.applications.end() || found->second.name != name || term.source.factor.number != 1) return {};
  if (!found->second.is_elementwise) {
    const bool is_as_made = table.identity(term) == table.identity(table.results.at(term.source.id)[0]);
    return is_as_made ? found->second.operands : std::vector<Term>();
  }
  const Term& operand = found->second.operands[0];
  return {{{operand.source.id, operand.source.factor, term.source.view}, operand.element_type, term.shape}};
}

std::optional<Term> TermContext::with_constant(const Term& term, const Term& constant, bool multiplies,
                                               bool inverts) const {
  terms::Table& table = numbering_->table;
  if (!may_round_ || table.constant_row(constant.source.id) == nullptr) return std::nullopt;
  const Shape common = table.broadcast(shape(term), shape(constant));
  if (const std::optional<double> factor = multiplies ? number(constant) : std::nullopt)
    return times(table.expanded(term, common), inverts ? terms::Factor{1 / *factor, 2} : terms::Factor{*factor, 1});
  return numbering_->layers.with_constant(table.expanded(term, common), table.expanded(constant, common), multiplies,
                                          inverts);
}

Term TermContext::sum(const Term& a, const Term& b) const {
  std::optional<Term> folded = with_constant(a, b, false, false);
  if (!folded) folded = with_constant(b, a, false, false);
  return folded ? *folded : elementwise("Add", {a, b}, output_type(0), {.commutes = true});
}

Term TermContext::difference(const Term& a, const Term& b) const {
  const std::optional<Term> folded = with_constant(a, b, false, true);
  return folded ? *folded : elementwise("Sub", {a, b}, output_type(0));
}

Term TermContext::product(const Term& a, const Term& b) const {
  std::optional<Term> folded = with_constant(a, b, true, false);
  if (!folded) folded = with_constant(b, a, true, false);
  return folded ? *folded : elementwise("Mul", {a, b}, output_type(0), {.commutes = true, .is_multilinear = true});
}

Term TermContext::quotient(const Term& a, const Term& b) const {
  const std::optional<Term> folded = with_constant(a, b, true, true);
  return folded ? *folded : elementwise("Div", {a, b}, output_type(0), {.may_fail = is_integer(output_type(0))});
}

Term TermContext::scaled(const Term& term, double number) const {
  return or_give_up(may_round_ ? times(term, {number, history_of_an_ideal_number}) : std::nullopt);
}

Term TermContext::layer(std::string_view name, const Term& x, const Term& weights, size_t weight_axis, size_t axis,
                        std::optional<Shape> shape) const {
  Term plain = function(name, {x, weights}, std::move(shape), true);
  if (!may_round_ || weight_axis >= this->shape(weights).size() || axis >= this->shape(plain).size()) return plain;
  const terms::Key scoped = terms::Key(name).add(numbering_->scope());
  Term unscaled = x;
  const terms::Factor factor = std::exchange(unscaled.source.factor, {});
  std::optional<Term> made = numbering_->layers.make(scoped.text(), unscaled, weights, weight_axis, plain, axis);
  if (made) made = times(*made, factor);
  return made.value_or(plain);
}

}  // namespace onnxray
