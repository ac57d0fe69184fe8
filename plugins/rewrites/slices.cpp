// Rewrites that do the work of several Slice nodes in one node.

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_slice_inputs = 10;
constexpr int first_opset_with_split_input = 13;

struct Cut {
  int64_t start;
  int64_t end;
  int64_t step;
};

/// What a Slice with constant bounds does to each axis that it names.
std::optional<std::map<int64_t, Cut>> cuts_of(const RewriteContext& context, const Node* slice) {
  if (!is_op(context, slice, "Slice") || slice->opset() < first_opset_with_slice_inputs) return std::nullopt;
  const Shape* shape = shape_of(context, slice->input(0));
  const std::optional<Integers> starts = known_integers(context, slice->input(1));
  if (shape == nullptr || !starts) return std::nullopt;
  Integers first_axes(starts->size());
  std::iota(first_axes.begin(), first_axes.end(), 0);
  const auto listed = [&](size_t input, const Integers& fallback) {
    return slice->input(input) == nullptr ? fallback
                                          : known_integers(context, slice->input(input)).value_or(Integers());
  };
  const Integers ends = listed(2, {});
  const Integers axes = listed(3, first_axes);
  const Integers steps = listed(4, Integers(starts->size(), 1));
  if (ends.size() != starts->size() || axes.size() != ends.size() || steps.size() != ends.size()) return std::nullopt;
  std::map<int64_t, Cut> cuts;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i] < 0 ? axes[i] + std::ssize(*shape) : axes[i];
    if (axis < 0 || axis >= std::ssize(*shape) || cuts.contains(axis)) return std::nullopt;
    cuts[axis] = {(*starts)[i], ends[i], steps[i]};
  }
  return cuts;
}

bool merge_with_earlier_slice(RewriteContext& context, const Node& node) {
  const Node* earlier = is_op(context, &node, "Slice") ? made_by(context, node.input(0), "Slice") : nullptr;
  auto cuts = cuts_of(context, earlier);
  auto own = cuts ? cuts_of(context, &node) : std::nullopt;
  if (!own) return false;
  cuts->merge(*own);
  if (!own->empty()) return false;  // both cut one axis
  Integers starts;
  Integers ends;
  Integers axes;
  Integers steps;
  for (const auto& [axis, cut] : *cuts) {
    starts.push_back(cut.start);
    ends.push_back(cut.end);
    axes.push_back(axis);
    steps.push_back(cut.step);
  }
  Model& model = context.model();
  become(model, node, "Slice",
         {earlier->input(0), add_integers(model, node, "starts", starts), add_integers(model, node, "ends", ends),
          add_integers(model, node, "axes", axes), add_integers(model, node, "steps", steps)});
  return true;
}

/// A Slice that takes adjacent positions on one axis of a known size, and at least one.
struct Piece {
  const Node* slice;
  int64_t axis;
  int64_t start;
  int64_t end;
};

std::optional<Piece> as_piece(const RewriteContext& context, const Node* slice) {
  const auto cuts = cuts_of(context, slice);
  if (!cuts || cuts->size() != 1) return std::nullopt;
  const auto [axis, cut] = *cuts->begin();
  const Dim& size = (*shape_of(context, slice->input(0)))[axis];
  if (cut.step != 1 || !size.is_integer() || size.integer() <= 0) return std::nullopt;
  const auto position = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size.integer() : at, 0, size.integer());
  };
  const Piece piece{slice, axis, position(cut.start), position(cut.end)};
  return piece.start < piece.end ? std::optional(piece) : std::nullopt;
}

/// Slices of `whole` in the graph of `first` that cover one axis without gap or overlap, in their order; or none.
std::vector<const Node*> partition(const RewriteContext& context, const Piece& first, const Value& whole,
                                   Integers& lengths) {
  std::map<int64_t, Piece> by_start = {{0, first}};
  for (const Use& use : whole.uses()) {
    const auto piece =
        use.index == 0 && &use.node->graph() == &first.slice->graph() ? as_piece(context, use.node) : std::nullopt;
    if (piece && piece->axis == first.axis) by_start.emplace(piece->start, *piece);
  }
  std::vector<const Node*> slices;
  int64_t covered = 0;
  for (auto next = by_start.begin(); next != by_start.end(); next = by_start.find(covered)) {
    slices.push_back(next->second.slice);
    lengths.push_back(next->second.end - covered);
    covered = next->second.end;
  }
  return (*shape_of(context, &whole))[first.axis] == covered ? slices : std::vector<const Node*>();
}

bool join_into_split(RewriteContext& context, const Node& node, const NodeMap<size_t>& order,
                     std::unordered_set<const Value*>& tried) {
  const std::optional<Piece> first = as_piece(context, &node);
  if (!first || first->start != 0 || !tried.insert(node.input(0)).second) return false;
  const Value& whole = *node.input(0);
  Integers lengths;
  const std::vector<const Node*> slices = partition(context, *first, whole, lengths);
  if (slices.size() < 2 || !can_write(context, "Split")) return false;

  Model& model = context.model();
  std::vector<ValueRef> inputs = {whole};
  std::vector<Attribute> attributes = {{"axis", first->axis}};
  if (node.opset() < first_opset_with_split_input) {
    attributes.push_back({"split", lengths});
  } else {
    inputs.emplace_back(add_integers(model, node, "split", lengths));
  }
  const Node* before = *std::ranges::min_element(slices, {}, [&](const Node* slice) { return order[*slice]; });
  Node& split =
      model.edit(node.graph()).add_node("Split", inputs, std::vector<std::string>(slices.size()), attributes, before);
  split.set_name(node.name());
  for (size_t index = 0; index < slices.size(); ++index) {
    split.take_output(index, *slices[index]->output(0));
    remove_if_dead(model, slices[index]);
  }
  return true;
}

}  // namespace

void merge_slices(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) { return merge_with_earlier_slice(context, node); });
  NodeMap<size_t> order(context.model());  // `index` would count the nodes again after each edit
  for (const Graph* graph : context.model().graphs()) {
    for (const Node* node : graph->nodes()) order[*node] = node->index();
  }
  std::unordered_set<const Value*> tried;
  for_each_node(context, [&](const Node& node) { return join_into_split(context, node, order, tried); });
}

}  // namespace onnxray::rewrites
