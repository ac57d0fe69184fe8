#include "memory/omissions.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "onnxray/flow/walk.h"

namespace onnxray::analyses {
namespace {

bool calls_function(const Node* node) {
  return node != nullptr && node->graph().model().find_function(*node) != nullptr;
}

std::string describe_open_sizes(const MemoryPlan& plan) {
  constexpr size_t most_named = 4;
  const auto& [name, node, reason] = plan.open_sizes.front();
  std::string text = fmt::format("the tensors that grow with {0}, which {1} gives; bound it, as with --dim {0}=0:1000",
                                 printable(name), node->place());
  std::vector<std::string> later;
  for (size_t index = 1; index < std::min(plan.open_sizes.size(), most_named); ++index)
    later.push_back(printable(plan.open_sizes[index].name));
  if (plan.open_sizes.size() > most_named) later.push_back(fmt::format("{} more", plan.open_sizes.size() - most_named));
  return later.empty() ? text : fmt::format("{} (also without a bound: {})", text, fmt::join(later, ", "));
}

/// For values with no size to blame: of unknown rank or type, strings and maps.
std::string describe_unsized(const Shapes& shapes, std::span<const Value* const> values) {
  const Value& first = *values.front();
  const Type& type = shapes.type(first);
  std::string text =
      fmt::format("{}, whose type {} has no size in bytes", in_quotes(first.name()), printable(type.to_string()));
  if (values.size() > 1) text += fmt::format(", and {} more", values.size() - 1);
  if (first.is_input() && type.is_tensor() && !type.shape) return text + "; give its sizes with --shape";
  return type.inner || type.shape ? text : text + "; `onnxray why` says where its shape was lost";
}

}  // namespace

void find_open_sizes(const Shapes& shapes, const Measurer& measurer, MemoryPlan& plan) {
  std::ranges::stable_sort(plan.uncounted, {}, [](const Value* value) {
    const Node* node = value->producer();
    while (node != nullptr && node->graph().parent() != nullptr) node = node->graph().parent();
    return node != nullptr ? node->index() + 1 : 0;
  });
  std::unordered_set<Dim> seen;
  for (const Value* value : plan.uncounted) {
    for (const Dim& symbol : measurer.open_sizes(*value)) {
      const Loss& origin = *shapes.inference().origin(symbol);
      if (seen.insert(symbol).second) plan.open_sizes.push_back({symbol.to_string(), origin.node, origin.reason});
    }
  }
}

void leave_out_calls(const Model& model, const Shapes& shapes, MemoryPlan& plan) {
  const std::unordered_set<const Value*> listed(plan.uncounted.begin(), plan.uncounted.end());
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      if (!calls_function(node) || !shapes.inference().may_run(*graph)) continue;
      for_each_present(node->outputs(), [&](const Value& output) {
        if (!listed.contains(&output)) plan.uncounted.push_back(&output);
      });
    }
  }
}

std::vector<std::string> describe_uncounted(const Shapes& shapes, const MemoryPlan& plan) {
  std::vector<std::string> phrases;
  if (!plan.unbounded.empty()) {
    phrases.push_back(
        printable(fmt::format("the tensors that grow with {0}; bound each, as with --dim {1}=1 or --dim {1}=1:8",
                              fmt::join(plan.unbounded, ", "), plan.unbounded.front())));
  }
  if (!plan.open_sizes.empty()) phrases.push_back(describe_open_sizes(plan));
  std::vector<const Value*> unsized;
  bool has_calls = false;
  for (const Value* value : plan.uncounted) {
    const Type& type = shapes.type(*value);
    const Type& element = type.inner ? *type.inner : type;
    const bool is_measurable = element.is_tensor() && element.shape && bit_width(element.element_type) > 0;
    has_calls = has_calls || calls_function(value->producer());
    if (!is_measurable || (plan.open_sizes.empty() && !calls_function(value->producer()))) unsized.push_back(value);
  }
  if (!unsized.empty()) phrases.push_back(describe_unsized(shapes, unsized));
  if (has_calls) phrases.emplace_back("the tensors inside calls of local functions, which `prepare` inlines");
  return phrases;
}

}  // namespace onnxray::analyses
