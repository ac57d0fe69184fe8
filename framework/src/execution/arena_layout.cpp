#include "execution/arena_layout.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "onnxray/flow/packer.h"
#include "onnxray/results/memory_plan.h"

namespace onnxray::execution {
namespace {

/// A tensor whose size depends on data is allocated when it is made, if its bound is beyond this.
constexpr int64_t largest_reserve = int64_t{64} << 20;
constexpr int64_t too_large = int64_t{1} << 60;

/// Settings for a plan that is tight at `sizes`, but leans on no coincidence among them. `sizes` become the plan's.
AnalysisSettings planning_settings(const Program& program, Bindings& sizes) {
  AnalysisSettings settings = program.settings();
  settings.options[std::string(MemoryPlan::name)]["backend"] = std::string();
  for (const auto& [name, assumed] : program.shapes().inference().input_dims()) {
    const auto size = sizes.find(name);
    if (size == sizes.end()) continue;
    size->second = std::min(assumed.high, std::max<int64_t>(size->second, 2));
    settings.dims[name] = {assumed.low, size->second};
  }
  return settings;
}

}  // namespace

/// Gives the outputs of steps their buffers.
class ArenaLayout::Assigner {
 public:
  Assigner(ArenaLayout& layout, const StepTable& steps, const Bindings& sizes)
      : layout_(layout),
        steps_(steps),
        shapes_(steps.program().shapes()),
        sizes_(sizes),
        storage_end_(layout.liveness().last_uses_of(steps.storage())) {}

  /// `plan` is null for a graph that it does not cover.
  void assign(OfGraph& graph, const MemoryPlan* plan) {
    for (size_t position = 0; position < graph.order.size(); ++position) {
      const Node& node = *graph.order[position];
      if (steps_[node].is_view || (!steps_[node].step.run && steps_.engine().has_device())) continue;
      for (const Value* output : node.outputs()) {
        if (output != nullptr && storage_end_[*output] != Liveness::returned) assign(graph, position, *output, plan);
      }
    }
  }

 private:
  [[nodiscard]] ElementType stored(const Value& value) const {
    return steps_.engine().stored(shapes_.type(value).element_type);
  }

  /// The buffer that `output` is written over. A plan's claim is followed only if it is proved for all sizes.
  [[nodiscard]] uint32_t overwritten(const OfGraph& graph, size_t position, const Value& output,
                                     const MemoryPlan* plan) const {
    if (output.output_index() != 0 || (plan != nullptr && (*plan)[output].kind != Placement::Kind::InPlace))
      return no_buffer;
    const Node& node = *output.producer();
    const SharedStorage& storage = steps_.storage();
    const auto buffer = [&](const Value& input) { return layout_.buffer(storage.owner(input)); };
    const auto is_free = [&](const Value& input) {
      return &storage.owner(input).graph() == &node.graph() && buffer(input) != no_buffer &&
             graph.buffers[buffer(input)].last == position && bit_width(stored(input)) >= bit_width(stored(output));
    };
    const auto shares = [&](const Value& a, const Value& b) { return &storage.owner(a) == &storage.owner(b); };
    const Operator* definition = steps_.program().interpreter().definition(node);
    if (definition == nullptr) return no_buffer;
    for (const Reuse& reuse : overwritable_inputs(node, *definition, 0, shapes_.inference(), is_free, shares)) {
      if (steps_[node].step.overwrites.contains(reuse.input) &&
          (plan == nullptr || (*plan)[output].input == reuse.input))
        return buffer(*node.input(reuse.input));
    }
    return no_buffer;
  }

  void assign(OfGraph& graph, size_t position, const Value& output, const MemoryPlan* plan) {
    const Type& type = shapes_.type(output);
    Dim bytes = type.is_tensor() ? Type::tensor(stored(output), type.shape).byte_size() : Dim::unknown();
    if (bytes.is_unknown()) return;
    std::vector<Buffer>& buffers = graph.buffers;
    const size_t last = storage_end_[output];
    const uint32_t reused = overwritten(graph, position, output, plan);
    const bool is_exact = steps_.program().has_exact_type(output);
    uint32_t& chosen = layout_.buffer_of_[output];
    if (reused != no_buffer && (!is_exact || bytes == layout_.sizes_[buffers[reused].size] || last == position)) {
      chosen = reused;
      buffers[reused].last = last;
      return;
    }
    if (!is_exact) {
      bytes = shapes_.facts(output.graph()).upper_bound(bytes);
      if (bytes.evaluate(sizes_).value_or(Interval::no_high) > largest_reserve) return;
    }
    const auto [size, is_new] = size_indices_.try_emplace(bytes, layout_.sizes_.size());
    if (is_new) layout_.sizes_.push_back(bytes);
    chosen = buffers.size();
    if (reused != no_buffer) {
      buffers.push_back({position + 1, last, buffers[reused].planned_offset, size->second, buffers[reused].base});
      return;
    }
    // What the plan left out goes on top, the largest first.
    const int64_t offset = plan != nullptr && (*plan)[output].in_arena()
                               ? (*plan)[output].offset
                               : Interval::no_high - std::max<int64_t>(bytes.evaluate(sizes_).value_or(0), 0);
    buffers.push_back({position, last, offset, size->second, chosen});
  }

  ArenaLayout& layout_;
  const StepTable& steps_;
  const Shapes& shapes_;
  const Bindings& sizes_;
  ValueMap<uint32_t> storage_end_;
  std::unordered_map<Dim, uint32_t> size_indices_;
};

ArenaLayout::ArenaLayout(const StepTable& steps, const Bindings& sizes)
    : buffer_of_(steps.program().model(), no_buffer), alignment_(steps.engine().alignment()) {
  const Program& program = steps.program();
  Bindings planned_sizes = sizes;
  Analyses analyses(program.registry(), program.model(), planning_settings(program, planned_sizes));
  const auto* plan = analyses.find<MemoryPlan>();
  for (const Graph* graph : program.graphs()) graphs_.push_back({steps.find(*graph)->steps});
  if (plan != nullptr)
    std::ranges::copy_if(plan->order, graphs_[0].order.begin(), [&](const Node* n) { return steps[*n].number != 0; });
  liveness_.emplace(program.model(), [&](const Graph& graph) {
    return steps.find(graph) != nullptr ? order(steps.find(graph)->number) : std::span<const Node* const>();
  });

  Assigner assigner(*this, steps, sizes);
  for (OfGraph& graph : graphs_) assigner.assign(graph, &graph == graphs_.data() ? plan : nullptr);
  const std::vector<int64_t> bytes = bytes_at(planned_sizes);
  for (OfGraph& graph : graphs_) {
    if (plan == nullptr || &graph != graphs_.data()) pack_buffers(graph, bytes);
    stack_buffers(graph);
  }
  for (const Arena& arena : place(sizes)) planned_bytes_.push_back(arena.bytes);
}

void ArenaLayout::pack_buffers(OfGraph& graph, std::span<const int64_t> bytes) {
  std::vector<Lease> leases;
  std::vector<int64_t> alive(graph.order.size() + 1);
  for (const Buffer& buffer : graph.buffers) {
    const int64_t size = std::min(bytes[buffer.size], too_large / std::ssize(graph.buffers));
    leases.push_back({buffer.base, static_cast<uint32_t>(buffer.first), static_cast<uint32_t>(buffer.last), size});
    alive[buffer.first] += size;
    alive[buffer.last + 1] -= size;
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  const Packing packing = pack(leases, graph.buffers.size(), std::ranges::max(alive));
  for (Buffer& buffer : graph.buffers) buffer.planned_offset = packing.offsets[buffer.base];
}

/// Drops the buffers onto a skyline, lowest first. The skyline has the top buffer from each position on.
void ArenaLayout::stack_buffers(OfGraph& graph) {
  std::vector<Buffer>& buffers = graph.buffers;
  graph.bottom_up.resize(buffers.size());
  std::iota(graph.bottom_up.begin(), graph.bottom_up.end(), 0);
  std::ranges::stable_sort(graph.bottom_up, {}, [&](uint32_t index) {
    return std::tie(buffers[index].planned_offset, buffers[index].base);
  });
  std::map<size_t, uint32_t> skyline = {{0, no_buffer}};
  const auto split = [&](size_t position) {
    return skyline.try_emplace(position, std::prev(skyline.upper_bound(position))->second).first;
  };
  for (const uint32_t index : graph.bottom_up) {
    const Buffer& dropped = buffers[index];
    const auto end = split(dropped.last + 1);
    const auto begin = split(dropped.first);
    for (auto top = begin; top != end; ++top) {
      if (top->second != no_buffer) buffers[dropped.base].rests_on.push_back(top->second);
    }
    begin->second = index;
    skyline.erase(std::next(begin), end);
  }
}

std::vector<int64_t> ArenaLayout::bytes_at(const Bindings& sizes) const {
  std::vector<int64_t> bytes;
  bytes.reserve(sizes_.size());
  for (const Dim& size : sizes_) {
    const int64_t exact = std::clamp<int64_t>(size.evaluate(sizes).value_or(too_large), 0, too_large);
    bytes.push_back((exact + alignment_ - 1) / alignment_ * alignment_);
  }
  return bytes;
}

std::vector<ArenaLayout::Arena> ArenaLayout::place(const Bindings& sizes) const {
  const std::vector<int64_t> bytes = bytes_at(sizes);
  std::vector<Arena> arenas;
  for (const auto& [order, buffers, bottom_up] : graphs_) {
    Arena& arena = arenas.emplace_back(Arena{std::vector<Extent>(buffers.size())});
    for (const uint32_t index : bottom_up) {
      Extent& extent = arena.extents[index];
      extent = {arena.extents[buffers[index].base].offset, bytes[buffers[index].size]};
      for (const uint32_t under : buffers[index].rests_on)
        extent.offset = std::max(extent.offset, arena.extents[under].offset + arena.extents[under].bytes);
      arena.bytes = std::max(arena.bytes, extent.offset + extent.bytes);
      if (arena.bytes < too_large) continue;
      arena.overflows = order[buffers[index].first];
      break;
    }
  }
  return arenas;
}

bool ArenaLayout::suits(const std::vector<Arena>& arenas) const {
  constexpr int64_t negligible = int64_t{4} << 20;
  return std::ranges::equal(arenas, planned_bytes_, [](const Arena& arena, int64_t planned) {
    return arena.bytes <= negligible || arena.bytes / 8 <= planned || arena.overflows != nullptr;
  });
}

}  // namespace onnxray::execution
