// From storage to an order, from the order to lifetimes, and from those to offsets.

#include "memory/make_plan.h"

#include <algorithm>

#include "memory/footprint.h"
#include "memory/formula.h"
#include "memory/omissions.h"
#include "memory/schedule.h"
#include "onnxray/flow/liveness.h"
#include "onnxray/flow/packer.h"
#include "onnxray/flow/walk.h"

namespace onnxray::analyses {
namespace {

/// An order, and the arena for it. A buffer that is written over another joins its block.
struct Layout {
  Layout(const Workload& work, Indices tasks) : order(std::move(tasks)), line(work, order), block(work.buffers.size()) {
    std::vector<Lease> leases;
    Indices lease_of(work.buffers.size());
    uint32_t block_count = 0;
    for (uint32_t buffer = 0; buffer < work.buffers.size(); ++buffer) {
      const auto [first, last, replaced] = line.lives[buffer];
      const int64_t bytes = work.buffers[buffer].bytes;
      block[buffer] = replaced == no_index ? block_count++ : block[replaced];
      if (replaced != no_index && work.buffers[replaced].bytes == bytes) {
        lease_of[buffer] = lease_of[replaced];
        leases[lease_of[buffer]].last = last;
      } else {
        lease_of[buffer] = static_cast<uint32_t>(leases.size());
        leases.push_back({block[buffer], first, last, bytes});
      }
    }
    packing = pack(leases, block_count, line.peak);
  }

  Indices order;
  Timeline line;
  Indices block;  ///< by buffer
  Packing packing;
};

void fill_placements(const Storage& storage, const Layout& layout, MemoryPlan& plan) {
  for (const Node* node : plan.order) {
    for_each_present(node->outputs(), [&](const Value& value) {
      Placement& placement = plan.placements[value];
      if (!placement.in_arena()) return;
      const uint32_t buffer = storage.buffer_of[value];
      placement.offset = layout.packing.offsets[layout.block[buffer]];
      const uint32_t replaced = layout.line.lives[buffer].replaces;
      if (placement.kind == Placement::Kind::View || replaced == no_index) return;
      placement.kind = Placement::Kind::InPlace;
      while (node->input(placement.input) == nullptr || storage.buffer_of[*node->input(placement.input)] != replaced) {
        ++placement.input;
      }
    });
  }
}

void describe_peak(const Storage& storage, const Timeline& line, MemoryPlan& plan) {
  if (line.peak == 0) return;
  const auto step =
      static_cast<size_t>(std::find(line.during.begin(), line.during.end(), line.peak) - line.during.begin());
  plan.peak_node = plan.order[step];
  for (size_t buffer = 0; buffer < storage.buffers.size(); ++buffer) {
    const auto [first, last, replaced] = line.lives[buffer];
    const bool has_own_bytes = storage.work.buffers[buffer].bytes > 0 && (first != step || replaced == no_index);
    if (first <= step && step <= last && has_own_bytes) plan.peak_values.push_back(storage.buffers[buffer].value);
  }
  std::stable_sort(plan.peak_values.begin(), plan.peak_values.end(),
                   [&](const Value* a, const Value* b) { return plan[*a].bytes > plan[*b].bytes; });
}

}  // namespace

MemoryPlan make_plan(const Registry& registry, const Model& model, const Shapes& shapes, const PlanOptions& options) {
  const Graph& graph = model.graph();
  Measurer measurer(shapes, graph, options.largest_bound);
  Storage storage = find_storage(registry, model, shapes, measurer);
  Workload& work = storage.work;
  if (!options.in_place) work.overwrites = IndexLists().inverted(work.task_count());

  // Tensors that grow without limit have a say in the order, but get no room in the arena.
  const Indices file_order = first_indices(work.task_count());
  const Indices order = options.reorder ? schedule(work) : file_order;
  for (size_t buffer = 0; buffer < work.buffers.size(); ++buffer) {
    if (storage.buffers[buffer].measure.kind != Measure::Kind::Bounded) work.buffers[buffer].bytes = 0;
  }

  MemoryPlan plan;
  plan.file_order_bound = Timeline(work, file_order).peak;
  Layout layout(work, order);
  if (layout.packing.bytes > plan.file_order_bound && order != file_order) {
    if (Layout plain(work, file_order); plain.packing.bytes < layout.packing.bytes) layout = std::move(plain);
  }
  plan.arena_bytes = layout.packing.bytes;
  plan.lower_bound = layout.line.peak;
  for (const uint32_t task : layout.order) plan.order.push_back(graph.nodes()[task]);
  plan.placements = std::move(storage.placements);
  fill_placements(storage, layout, plan);
  describe_peak(storage, layout.line, plan);

  const Liveness liveness(model, [&](const Graph& each) { return &each == &graph ? plan.order : each.nodes(); });
  plan.release_after = ValueLists(model);
  for (const Node* node : plan.order) {
    for (const Value* dead : liveness.dead_after(*node)) {
      if (dead->producer() != nullptr) plan.release_after.add(*node, *dead);
    }
  }
  count_footprint(registry, model, shapes, liveness, measurer, plan);
  find_open_sizes(shapes, measurer, plan);
  plan.ranges = shapes.inference().input_dims();
  plan.unbounded = measurer.unbounded();
  find_peak_formula(storage, layout.line, measurer, shapes, plan);
  return plan;
}

}  // namespace onnxray::analyses
