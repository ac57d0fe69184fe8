#include "memory/storage.h"

#include <algorithm>

#include "onnxray/flow/stages.h"
#include "onnxray/flow/storage.h"
#include "onnxray/flow/walk.h"

namespace onnxray::analyses {
namespace {

class StorageFinder {
 public:
  StorageFinder(const Registry& registry, const Model& model, const Shapes& shapes, Measurer& measurer)
      : registry_(registry),
        shapes_(shapes),
        stages_(registry, model, {.knows_shape = [this](const Node& node, size_t) { return measures_sizes(node); }}),
        views_(registry, model),
        measurer_(measurer) {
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
    for_each_read(node, [&](const Value& value) {
      if (value.producer() != nullptr) earlier_.push_back(value.producer()->index());
      if (has_buffer(value)) buffers_.push_back(storage_.buffer_of[value]);
    });
    storage_.work.after.add(earlier_);
    storage_.work.reads.add(buffers_);

    buffers_.clear();
    if (stages_[node] == Stage::Data) {
      for_each_present(node.outputs(), [&](const Value& output) { place_data(output); });
    } else {
      place_outside(node, stages_[node] == Stage::Constant ? Kind::Constant : Kind::FromSizes);
    }
    storage_.work.writes.add(buffers_);
    add_overwrites(node);
  }

  /// Whether the node is a Shape, or the like, of a tensor whose sizes do not depend on data.
  [[nodiscard]] bool measures_sizes(const Node& node) const {
    if (!registry_.find_operator(node)->gives_sizes || node.inputs().size() != 1) return false;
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

  void place_data(const Value& output) {
    Placement& placement = storage_.placements[output];
    const Measure measure = measurer_.measure(output);
    placement.bytes = measure.bounded_bytes();
    if (shapes_.type(output).inner) {
      placement.kind = Kind::Container;
      return;
    }
    if (const Value* source = views_.viewed(output)) {
      const Placement& viewed = storage_.placements[*source];
      if (has_buffer(*source)) {
        storage_.buffer_of[output] = storage_.buffer_of[*source];
        const auto inputs = output.producer()->inputs();
        placement = {.kind = viewed.in_arena() ? Kind::View : Kind::Dynamic,
                     .input = static_cast<uint32_t>(std::ranges::find(inputs, source) - inputs.begin()),
                     .bytes = viewed.bytes};
        return;
      }
      if (viewed.kind == Kind::Given && stages_[*source] != Stage::Constant) return;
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

  /// The first output that has a buffer of its own may take another's.
  void add_overwrites(const Node& node) {
    const Operator* definition = buffers_.empty() ? nullptr : registry_.find_operator(node);
    const Storage::Buffer target = definition == nullptr ? Storage::Buffer() : storage_.buffers[buffers_[0]];
    buffers_.clear();
    const auto has_room = [&](const Value& input) {
      if (!has_buffer(input)) return false;
      const Measure& source = storage_.buffers[storage_.buffer_of[input]].measure;
      return source.kind == target.measure.kind && source.bytes >= target.measure.bytes;
    };
    const auto shares = [&](const Value& a, const Value& b) { return storage_.buffer_of[a] == storage_.buffer_of[b]; };
    if (definition != nullptr) {
      for (const Reuse& reuse :
           overwritable_inputs(node, *definition, target.value->output_index(), shapes_.inference(), has_room, shares))
        buffers_.push_back(storage_.buffer_of[*node.input(reuse.input)]);
    }
    storage_.work.overwrites.add(buffers_);
  }

  const Registry& registry_;
  const Shapes& shapes_;
  Stages stages_;
  SharedStorage views_;
  Measurer& measurer_;
  Storage storage_;
  int64_t total_bytes_ = 0;
  Indices earlier_;
  Indices buffers_;
};

}  // namespace

Storage find_storage(const Registry& registry, const Model& model, const Shapes& shapes, Measurer& measurer) {
  return StorageFinder(registry, model, shapes, measurer).find(model.graph());
}

}  // namespace onnxray::analyses
