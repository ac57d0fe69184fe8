#include "onnxray/execution/arena_layout.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "onnxray/results/memory_plan.h"

namespace onnxray::execution {
namespace {

/// A tensor whose size depends on data is allocated when it is made, if its bound is beyond this.
constexpr int64_t largest_reserve = int64_t{64} << 20;

/// Settings for a plan that is tight at `sizes`, but leans on no coincidence among them.
AnalysisSettings planning_settings(const Program& program, const Bindings& sizes) {
  AnalysisSettings settings = program.settings();
  settings.options[std::string(MemoryPlan::name)]["backend"] = std::string();
  for (const auto& [name, assumed] : program.shapes().inference().input_dims()) {
    const auto size = sizes.find(name);
    if (size != sizes.end())
      settings.dims[name] = {assumed.low, std::min(assumed.high, std::max<int64_t>(size->second, 2))};
  }
  return settings;
}

/// Whether a tensor has as many elements as another, in no more bytes.
bool always_fits(const Type& type, const Dim& bytes, const Type& other, const Dim& other_bytes, const Facts& facts) {
  if (!type.shape || !other.shape) return false;
  if (*type.shape != *other.shape && !facts.proves(eq(product(*type.shape), product(*other.shape)))) return false;
  const bool are_dense = bytes == type.byte_size() && other_bytes == other.byte_size();
  return are_dense ? bit_width(type.element_type) <= bit_width(other.element_type)
                   : bytes == other_bytes || facts.proves(le(bytes, other_bytes));
}

}  // namespace

ArenaLayout::ArenaLayout(const Program& program, const StorageRules& rules, const Bindings& sizes)
    : dead_after_(program.model()),
      is_view_(program.model()),
      buffer_of_(program.model(), no_buffer),
      alignment_(rules.alignment()) {
  Analyses analyses(program.registry(), program.model(), planning_settings(program, sizes));
  const auto* plan = analyses.find<MemoryPlan>();
  order_.assign(program.steps().begin(), program.steps().end());
  if (plan != nullptr) {
    NodeMap<bool> is_step(program.model());
    for (const Node* step : order_) is_step[*step] = true;
    std::copy_if(plan->order.begin(), plan->order.end(), order_.begin(), [&](const Node* n) { return is_step[*n]; });
  }
  ValueMap<size_t> storage_end(program.model());
  find_lifetimes(program, rules, storage_end);
  assign_buffers(program, rules, plan, storage_end, sizes);
  stack_buffers();
  planned_bytes_ = place(sizes).second;
}

/// `storage_end` gets the last position at which a value, or a view of it, is needed.
void ArenaLayout::find_lifetimes(const Program& program, const StorageRules& rules, ValueMap<size_t>& storage_end) {
  ValueMap<bool> is_needed_later(program.model());
  for (const Value* output : program.model().graph().outputs()) {
    is_needed_later[*output] = true;
    storage_end[*output] = order_.size();
  }
  for (size_t position = order_.size(); position-- > 0;) {
    const Node& step = *order_[position];
    for (const auto values : {step.outputs(), program.interpreter().operands(step)}) {
      for (const Value* value : values) {
        if (value == nullptr || program.stage(*value) != Stage::Data) continue;
        storage_end[*value] = std::max(storage_end[*value], position);
        if (!std::exchange(is_needed_later[*value], true)) dead_after_[step].push_back(value);
      }
    }
    is_view_[step] = program.interpreter().is_view(step) && rules.may_share(step);
    if (is_view_[step])
      storage_end[*step.input(0)] = std::max(storage_end[*step.input(0)], storage_end[*step.output(0)]);
  }
}

void ArenaLayout::assign_buffers(const Program& program, const StorageRules& rules, const MemoryPlan* plan,
                                 const ValueMap<size_t>& storage_end, const Bindings& sizes) {
  const Shapes& shapes = program.shapes();
  const Facts& facts = shapes.facts(program.model().graph());
  std::unordered_map<Dim, uint32_t> size_indices;

  // The plan's claim is followed only if it is proved for all sizes, and not just for the planned ones.
  const auto overwritten = [&](const Node& step, size_t position, const Placement& planned, const Dim& bytes) {
    const Value* input = step.input(planned.input);
    if (planned.kind != Placement::Kind::InPlace || input == nullptr || buffer(*input) == no_buffer) return no_buffer;
    const Type& from = shapes.type(*input);
    const bool is_safe = buffers_[buffer(*input)].last == position && rules.may_overwrite(step, planned.input) &&
                         always_fits(shapes.type(*step.output(0)), bytes, from, rules.bytes(*input, from), facts);
    return is_safe ? buffer(*input) : no_buffer;
  };

  for (size_t position = 0; position < order_.size(); ++position) {
    const Node& step = *order_[position];
    if (is_view_[step]) {
      buffer_of_[*step.output(0)] = buffer(*step.input(0));
      continue;
    }
    for (const Value* output : step.outputs()) {
      if (output == nullptr) continue;
      Dim bytes = rules.bytes(*output, shapes.type(*output));
      if (bytes.is_unknown()) continue;
      const Placement planned = plan != nullptr ? (*plan)[*output] : Placement();
      const uint32_t reused = output == step.output(0) ? overwritten(step, position, planned, bytes) : no_buffer;
      const bool is_exact = program.has_exact_type(*output);
      uint32_t& chosen = buffer_of_[*output];
      if (reused != no_buffer &&
          (!is_exact || bytes == sizes_[buffers_[reused].size] || storage_end[*output] == position)) {
        chosen = reused;
        buffers_[reused].last = storage_end[*output];
        continue;
      }
      if (!is_exact) {
        bytes = facts.upper_bound(bytes);
        if (bytes.evaluate(sizes).value_or(Interval::no_high) > largest_reserve) continue;
      }
      const auto [size, is_new] = size_indices.try_emplace(bytes, sizes_.size());
      if (is_new) sizes_.push_back(bytes);
      chosen = buffers_.size();
      if (reused != no_buffer) {
        const Buffer& wider = buffers_[reused];
        buffers_.push_back({position + 1, storage_end[*output], wider.planned_offset, size->second, wider.base});
        continue;
      }

      // What the plan left out goes on top, the largest first.
      const int64_t offset = planned.in_arena()
                                 ? planned.offset
                                 : Interval::no_high - std::max<int64_t>(bytes.evaluate(sizes).value_or(0), 0);
      buffers_.push_back({position, storage_end[*output], offset, size->second, chosen});
    }
  }
}

/// Drops the buffers onto a skyline, lowest first. The skyline has the top buffer from each position on.
void ArenaLayout::stack_buffers() {
  bottom_up_.resize(buffers_.size());
  std::iota(bottom_up_.begin(), bottom_up_.end(), 0);
  std::stable_sort(bottom_up_.begin(), bottom_up_.end(), [&](uint32_t a, uint32_t b) {
    return std::tie(buffers_[a].planned_offset, buffers_[a].base) <
           std::tie(buffers_[b].planned_offset, buffers_[b].base);
  });
  std::map<size_t, uint32_t> skyline = {{0, no_buffer}};
  const auto split = [&](size_t position) {
    return skyline.try_emplace(position, std::prev(skyline.upper_bound(position))->second).first;
  };
  for (const uint32_t index : bottom_up_) {
    const Buffer& dropped = buffers_[index];
    const auto end = split(dropped.last + 1);
    const auto begin = split(dropped.first);
    for (auto top = begin; top != end; ++top) {
      if (top->second != no_buffer) buffers_[dropped.base].rests_on.push_back(top->second);
    }
    begin->second = index;
    skyline.erase(std::next(begin), end);
  }
}

std::pair<std::vector<ArenaLayout::Extent>, int64_t> ArenaLayout::place(const Bindings& sizes) const {
  constexpr int64_t too_large = int64_t{1} << 60;
  std::vector<int64_t> bytes;
  bytes.reserve(sizes_.size());
  for (const Dim& size : sizes_) {
    const int64_t exact = std::clamp<int64_t>(size.evaluate(sizes).value_or(too_large), 0, too_large);
    bytes.push_back((exact + alignment_ - 1) / alignment_ * alignment_);
  }
  std::vector<Extent> extents(buffers_.size());
  int64_t arena_bytes = 0;
  for (const uint32_t index : bottom_up_) {
    Extent& extent = extents[index];
    extent = {extents[buffers_[index].base].offset, bytes[buffers_[index].size]};
    for (const uint32_t under : buffers_[index].rests_on) {
      extent.offset = std::max(extent.offset, extents[under].offset + extents[under].bytes);
    }
    arena_bytes = std::max(arena_bytes, extent.offset + extent.bytes);
    if (arena_bytes >= too_large)
      throw Error(order_[buffers_[index].first]->place(), "its output is too large for any memory");
  }
  return {std::move(extents), arena_bytes};
}

bool ArenaLayout::suits(int64_t arena_bytes) const {
  constexpr int64_t negligible = int64_t{4} << 20;
  return arena_bytes <= negligible || arena_bytes / 8 <= planned_bytes_;
}

}  // namespace onnxray::execution
