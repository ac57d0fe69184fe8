#include "cost/amounts.h"

#include <algorithm>

#include "onnxray/flow/walk.h"

namespace onnxray::analyses {
namespace {

int64_t saturated_sum(int64_t a, int64_t b) { return __builtin_add_overflow(a, b, &a) ? Interval::no_high : a; }
int64_t saturated_product(int64_t a, int64_t b) { return __builtin_mul_overflow(a, b, &a) ? Interval::no_high : a; }

/// Whether `size` may differ from one run of the graph to the next: it has a made-up symbol that is no size of what
/// the graph's node reads.
bool varies_in(const Dim& size, const Graph& graph, const ShapeInference& shapes) {
  if (size.is_exact()) return false;
  std::vector<Dim> symbols = size.symbols();
  std::erase_if(symbols, std::mem_fn(&Dim::is_exact));
  for_each_read(*owner_of(graph), [&](const Value& value) {
    for (const Dim& outer : shapes.type(value).shape.value_or(Shape())) {
      for (const Dim& symbol : outer.symbols()) std::erase(symbols, symbol);
    }
  });
  return !symbols.empty();
}

Amount over_all_runs(const Amount& once, const CostContext::Entry& entry, const ShapeInference& shapes) {
  if (once.most == 0 || entry.most == 0) return {};
  const Facts& outside = shapes.facts(owner_of(*entry.graph)->graph());
  const Facts& inside = shapes.facts(*entry.graph);
  const auto varies = [&](const Dim& size) { return entry.most != 1 && varies_in(size, *entry.graph, shapes); };
  Amount all{
      entry.least * (varies(once.least) ? std::max<int64_t>(inside.bounds(once.least).low, 0) : once.least),
      entry.most * (varies(once.most) ? inside.upper_bound(once.most) : once.most),
      saturated_product(once.limit, entry.most.is_unknown() ? Interval::no_high : outside.bounds(entry.most).high)};
  if (all.least.is_unknown()) all.least = 0;
  if (!all.most.is_unknown()) all.limit = std::min(all.limit, outside.bounds(all.most).high);
  return all;
}

}  // namespace

void add(Amount& sum, const Amount& term) {
  if (term.most == 0) return;
  const bool is_exact = sum.is_exact() && term.is_exact();
  sum.most += term.most;
  // What is too large to add leaves a lower bound.
  if (const Dim least = is_exact ? sum.most : sum.least + term.least; !least.is_unknown()) sum.least = least;
  sum.limit = saturated_sum(sum.limit, term.limit);
}

void add(Tally& sum, const Tally& term) {
  for (const auto amount : amounts_of_tally) add(sum.*amount, term.*amount);
  sum.parameters = saturated_sum(sum.parameters, term.parameters);
  sum.weight_bytes = saturated_sum(sum.weight_bytes, term.weight_bytes);
}

Tally repeated(const Tally& once, const CostContext::Entry& entry, const ShapeInference& shapes) {
  Tally all = once;
  for (const auto amount : amounts_of_tally) all.*amount = over_all_runs(once.*amount, entry, shapes);
  return all;
}

Tally either(const Tally& one, const Tally& other) {
  Tally both = one;
  add(both, other);
  for (const auto amount : amounts_of_tally) {
    const Amount& a = one.*amount;
    const Amount& b = other.*amount;
    const Dim least = min(a.least, b.least);
    both.*amount = {least.is_unknown() ? 0 : least, max(a.most, b.most), std::max(a.limit, b.limit)};
  }
  return both;
}

}  // namespace onnxray::analyses
