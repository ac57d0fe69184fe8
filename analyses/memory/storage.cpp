#include "memory/storage.h"

#include "common/constness.h"
#include "common/overwriting.h"
#include "common/walk.h"

namespace onnxray::analyses {
namespace {

class StorageFinder {
 public:
  StorageFinder(const Registry& registry, const Model& model, const Shapes& shapes, const Constants& constants,
                Measurer& measurer)
      : registry_(registry), shapes_(shapes), constants_(constants), measurer_(measurer) {
    storage_.buffer_of = ValueMap<uint32_t>(model, no_index);
    storage_.placements = ValueMap<Placement>(model);
  }

  Storage find(const Graph& graph) && {
    const auto give = [&](const Value& value) {
      storage_.placements[value].bytes = measurer_.measure(value).bounded_bytes();
    };
    for_each_present(graph.inputs(), give);
    for_each_present(graph.initializers(), give);
    for (const Node* node : graph.nodes()) add_task(*node);
    for (const Value* output : graph.outputs()) {
      if (has_buffer(*output)) storage_.work.buffers[storage_.buffer_of[*output]].kept = true;
    }
    return std::move(storage_);
  }

 private:
  using Kind = Placement::Kind;

  [[nodiscard]] bool has_buffer(const Value& value) const { return storage_.buffer_of[value] != no_index; }

  void add_task(const Node& node) {
    earlier_.clear();
    buffers_.clear();
    bool follows_sizes = true;
    for_each_read(node, [&](const Value& value) {
      if (value.producer() != nullptr) earlier_.push_back(value.producer()->index());
      if (has_buffer(value)) buffers_.push_back(storage_.buffer_of[value]);
      follows_sizes = follows_sizes && is_settled_by_sizes(value);
    });
    storage_.work.after.add(earlier_);
    storage_.work.reads.add(buffers_);

    buffers_.clear();
    const Operator* definition = constants_[node] ? nullptr : registry_.find_operator(node);
    if (constants_[node]) {
      place_outside(node, Kind::Constant);
    } else if ((follows_sizes || measures_input_sizes(node, definition)) && is_deterministic(registry_, node)) {
      place_outside(node, Kind::FromSizes);
    } else {
      for_each_present(node.outputs(), [&](const Value& output) { place_data(output, definition); });
    }
    storage_.work.writes.add(buffers_);
    add_overwrites(node, definition);
  }

  [[nodiscard]] bool is_settled_by_sizes(const Value& value) const {
    return constants_[value] || storage_.placements[value].kind == Kind::FromSizes;
  }

  /// Whether the node is a Shape, or the like, of a tensor whose sizes do not depend on data.
  [[nodiscard]] bool measures_input_sizes(const Node& node, const Operator* definition) const {
    if (definition == nullptr || !definition->gives_sizes || !definition->shape_only_inputs.contains(0)) return false;
    if (node.inputs().size() != 1 || node.input(0) == nullptr) return false;
    const Type& type = shapes_.type(*node.input(0));
    if (!type.is_tensor()) return false;
    const auto is_exact = [](const Dim& dim) { return dim.is_integer() || (!dim.is_unknown() && dim.is_exact()); };
    return node.input(0)->is_input() || (type.shape && std::all_of(type.shape->begin(), type.shape->end(), is_exact));
  }

  void place_outside(const Node& node, Kind kind) {
    for_each_present(node.outputs(), [&](const Value& output) {
      storage_.placements[output] = {.kind = kind, .bytes = measurer_.measure(output).bounded_bytes()};
    });
  }

  void place_data(const Value& output, const Operator* definition) {
    Placement& placement = storage_.placements[output];
    const Measure measure = measurer_.measure(output);
    placement.bytes = measure.bounded_bytes();
    if (shapes_.type(output).inner) {
      placement.kind = Kind::Container;
      return;
    }
    const Node& node = *output.producer();
    const bool is_view = output.output_index() == 0 && definition != nullptr && definition->is_view(node);
    if (const Value* source = is_view ? node.input(0) : nullptr) {
      const Placement& viewed = storage_.placements[*source];
      if (has_buffer(*source)) {
        storage_.buffer_of[output] = storage_.buffer_of[*source];
        placement = {.kind = viewed.in_arena() ? Kind::View : Kind::Dynamic, .bytes = viewed.bytes};
        return;
      }
      if (viewed.kind == Kind::Given && !constants_[*source]) return;
    }
    placement.kind = measure.kind == Measure::Kind::Bounded ? Kind::Own : Kind::Dynamic;
    if (measure.kind != Measure::Kind::Unknown) add_buffer(output, measure);
  }

  void add_buffer(const Value& value, Measure measure) {
    constexpr int64_t alignment = MemoryPlan::alignment;
    const int64_t bytes = add_bytes(measure.bytes, alignment - 1) / alignment * alignment;
    total_bytes_ = add_bytes(total_bytes_, bytes);  // so that no sum of sizes can overflow
    storage_.buffer_of[value] = static_cast<uint32_t>(storage_.buffers.size());
    buffers_.push_back(storage_.buffer_of[value]);
    storage_.buffers.push_back({&value, measure});
    storage_.work.buffers.push_back({bytes});
  }

  void add_overwrites(const Node& node, const Operator* definition) {
    const bool writes_first = !buffers_.empty() && storage_.buffers[buffers_[0]].value == node.output(0);
    const Measure target = writes_first ? storage_.buffers[buffers_[0]].measure : Measure();
    buffers_.clear();
    const size_t candidates = writes_first && definition != nullptr ? node.inputs().size() : 0;
    for (size_t i = 0; i < std::min(candidates, most_overwrite_candidates); ++i) {
      if (node.input(i) == nullptr || !has_buffer(*node.input(i))) continue;
      const uint32_t buffer = storage_.buffer_of[*node.input(i)];
      const Measure& source = storage_.buffers[buffer].measure;
      const auto shares = [&](const Value& a, const Value& b) {
        return storage_.buffer_of[a] == storage_.buffer_of[b];
      };
      if (source.kind != target.kind || source.bytes < target.bytes) continue;
      if (overwrite_fit(node, *definition, i, shapes_, shares)) buffers_.push_back(buffer);
    }
    storage_.work.overwrites.add(buffers_);
  }

  const Registry& registry_;
  const Shapes& shapes_;
  const Constants& constants_;
  Measurer& measurer_;
  Storage storage_;
  int64_t total_bytes_ = 0;
  Indices earlier_;
  Indices buffers_;
};

}  // namespace

Storage find_storage(const Registry& registry, const Model& model, const Shapes& shapes, const Constants& constants,
                     Measurer& measurer) {
  return StorageFinder(registry, model, shapes, constants, measurer).find(model.graph());
}

}  // namespace onnxray::analyses
