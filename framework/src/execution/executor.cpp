// A backend's steps work on bare slots, and all else on tensors by the reference kernels. Those of If, Loop and Scan
// come back here for their subgraphs.

#include "execution/executor.h"

#include <fmt/core.h>

#include <algorithm>

#include "execution/growing_memory.h"
#include "execution/step_loop.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/flow/walk.h"

namespace onnxray::execution {
namespace {

/// Stands for weights that a step has packed, in case that a shape rule reads them.
class ConstantOnRequest final : public DeviceMemory {
 public:
  ConstantOnRequest(const Program& program, const Value& value) : program_(program), value_(value) {}
  [[nodiscard]] const void* on_host() const override { return program_.constant(value_).tensor().bytes().data(); }

 private:
  const Program& program_;
  const Value& value_;
};

Datum with_each_tensor(const Datum& datum, const std::function<Tensor(const Tensor&)>& change) {
  if (datum.kind() == Datum::Kind::Tensor) return change(datum.tensor());
  if (datum.kind() == Datum::Kind::Map) return Datum::map(change(datum.keys()), change(datum.values()));
  if (datum.kind() == Datum::Kind::None) return {};
  std::vector<Datum> items;
  items.reserve(datum.items().size());
  for (const Datum& item : datum.items()) items.push_back(with_each_tensor(item, change));
  return Datum::sequence(std::move(items));
}

/// The values of one run. A graph runs at most once at a time, so all graphs share the slots, and captures cost
/// nothing.
class Run {
 public:
  Run(const Schedule& schedule, RunObserver* observer)
      : schedule_(schedule),
        steps_(schedule.steps()),
        program_(steps_.program()),
        observer_(observer),
        has_device_(steps_.engine().has_device()),
        memory_(steps_.open_run()),
        slots_(steps_.slot_count()),
        owners_(slots_.size()) {}

  std::vector<Datum> run_model(std::span<const Datum> inputs, std::span<const KeptValue> kept) {
    const Graph& graph = program_.model().graph();
    std::vector<bool> is_kept(graph.outputs().size());
    if (!kept.empty() && !has_device_) is_state_.resize(slots_.size());
    for (const KeptValue& value : kept) {
      is_kept[value.output] = true;
      if (!has_device_ && value.input < graph.inputs().size())
        is_state_[steps_.slot(*graph.inputs()[value.input])] = true;
    }
    if (observer_ != nullptr) observer_->begin(schedule_.layout().order(0).size());
    std::vector<Datum> results = run_graph(graph, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = with_each_tensor(results[i], [&](const Tensor& tensor) {
        if (!is_kept[i]) return memory_->result(tensor);
        return GrowingMemory::of(tensor) != nullptr ? tensor : memory_->keep(tensor);
      });
    }
    memory_->wait();
    return results;
  }

  // For `run_steps`.

  void compute(const Node& node) {
    const StepTable::Entry& entry = steps_[node];
    if (entry.is_view && entry.is_exact && share(entry)) return;
    const auto is_empty = [&](uint32_t slot) { return slot != 0 && slots_[slot].size == 0; };
    const Step& step = entry.on_host.run ? entry.on_host : entry.step;
    if (!step.run || (!step.accepts_empty_inputs && std::ranges::any_of(entry.inputs, is_empty)))
      return run_reference(node, entry);
    try {
      if (entry.on_host.run) return run_on_host(node, entry);
      if (!is_state_.empty()) make_inputs_dense(entry);
      if (entry.is_exact) {
        allocate_outputs(node, entry);
      } else if (!infer_outputs(node, entry)) {
        return run_reference(node, entry);
      }
      if (std::ranges::none_of(entry.outputs, [&](uint32_t slot) { return slots_[slot].size > 0; })) return;
      entry.step.run(
          {slots_.data(), entry.inputs, entry.outputs, *memory_, entry.is_exact ? &schedule_.cache(entry) : nullptr});
    } catch (const Disagreement&) {
      throw;
    } catch (const Error& error) {
      throw error.at(node.place());
    }
  }

  void wait() { memory_->wait(); }

  [[nodiscard]] Datum read(const Value* value) const {
    if (value == nullptr) return {};
    const uint32_t index = steps_.slot(*value);
    if (owners_[index]) return *owners_[index];
    if (program_.stage(*value) == Stage::Constant) return program_.constant(*value);
    const Slot& slot = slots_[index];
    if (slot.type == ElementType::Unknown) return {};
    return Tensor::borrow(slot.type, {slot.shape.begin(), slot.shape.end()}, slot.data);
  }

  void release(const Value& value) {
    if (program_.stage(value) == Stage::Data) owners_[steps_.slot(value)].reset();
  }

 private:
  std::vector<Datum> run_graph(const Graph& graph, std::span<const Datum> inputs) {
    const StepTable::OfGraph* own = steps_.find(graph);
    if (own == nullptr) throw UnplannedShape(owner_of(graph)->place(), "it enters a graph with which no run succeeds");
    const Schedule::OfGraph& scheduled = schedule_.enter(graph, *own);
    const StepTable::OfGraph* outer = std::exchange(current_, own);
    const ArenaLayout::Arena& arena = schedule_.arenas()[own->number];
    std::byte* start = memory_->open_arena(own->depth, arena.bytes, arena.extents);
    for (const auto& [index, slot, place] : scheduled.outputs) {
      slots_[index] = slot;
      if (start != nullptr && place != nullptr) slots_[index].data = start + place->offset;
    }
    for (const Schedule::OfGraph::Known& known : scheduled.known) fill(known);
    bind_inputs(graph, inputs);

    run_steps(*this, schedule_.layout().order(own->number), schedule_.layout().liveness(), observer_);
    std::vector<Datum> results;
    results.reserve(graph.outputs().size());
    for (const Value* output : graph.outputs()) results.push_back(read(output));
    for (const Value* output : graph.outputs()) {
      if (&output->graph() == &graph) release(*output);
    }
    current_ = outer;
    return results;
  }

  void fill(const Schedule::OfGraph::Known& known) {
    if (owners_[known.index]) return;
    if (!has_device_) {
      slots_[known.index] = known.slot;
      owners_[known.index] = std::shared_ptr<const Datum>(std::shared_ptr<void>(), known.datum);
    } else if (known.datum != nullptr) {
      hold(known.index, *known.datum);
    } else {
      const std::optional<Tensor> kept = memory_->constant(*known.value);
      hold(known.index, kept ? *kept : program_.constant(*known.value));
    }
  }

  void bind_inputs(const Graph& graph, std::span<const Datum> inputs) {
    require_inputs(graph, inputs.size());
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      const Value& input = *graph.inputs()[i];
      if (program_.stage(input) != Stage::Data) continue;
      const bool is_given = i < inputs.size() && inputs[i].kind() != Datum::Kind::None;
      const uint32_t index = steps_.slot(input);
      hold(index, is_given ? inputs[i] : input.initializer() ? input.initializer()->load() : Datum());
      if (current_->depth > 0 && input.is_used()) require_proved_type(*owner_of(graph), input, *owners_[index]);
    }
  }

  /// Later steps were made for the proved type, so another one must not reach them.
  void require_proved_type(const Node& node, const Value& value, const Datum& datum) const {
    if (fits(datum, schedule_.type(value))) return;
    throw UnplannedShape(node.place(),
                         fmt::format("{} is {}, but the model can succeed only if it is {}", in_quotes(value.name()),
                                     describe(datum), schedule_.type(value).to_string()));
  }

  bool share(const StepTable::Entry& view) {
    const Slot& source = slots_[view.inputs[0]];
    Slot& target = slots_[view.outputs[0]];
    if (target.size != source.size || bit_width(target.type) != bit_width(source.type)) return false;
    if (const auto& owner = owners_[view.inputs[0]]) {
      hold(view.outputs[0], owner->tensor().reshaped({target.shape.begin(), target.shape.end()}, target.type));
    } else {
      target.data = source.data;
    }
    return true;
  }

  [[nodiscard]] const Extent* place_of(const Value& value) const {
    const uint32_t buffer = schedule_.layout().buffer(value);
    return buffer == ArenaLayout::no_buffer ? nullptr : &schedule_.arenas()[current_->number].extents[buffer];
  }

  Tensor allocate(const Value& value, ElementType type, Sizes shape) {
    return memory_->allocate(type, std::move(shape), current_->depth, place_of(value));
  }

  /// All but the caches that the step can read as they are.
  void make_inputs_dense(const StepTable::Entry& entry) {
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      const uint32_t index = entry.inputs[i];
      if (slots_[index].pitch == 0) continue;
      const Tensor& cache = owners_[index]->tensor();
      const auto reads = [&](const Step::Growth& own) {
        return own.input == i && own.axis == GrowingMemory::of(cache)->axis();
      };
      if (std::ranges::none_of(entry.step.caches, reads)) slots_[index] = slot_of(cache, false);
    }
  }

  /// Gives an output its memory behind the state that it extends, if it does.
  bool grow(const StepTable::Entry& entry, size_t output, std::span<const int64_t> shape) {
    if (is_state_.empty()) return false;
    const auto growth = std::ranges::find(entry.step.caches, output, &Step::Growth::output);
    if (growth == entry.step.caches.end()) return false;
    const uint32_t index = entry.inputs[growth->input];
    if (!owners_[index] || owners_[index]->kind() != Datum::Kind::Tensor) return false;
    const Tensor& past = owners_[index]->tensor();
    if ((!is_state_[index] && GrowingMemory::of(past) == nullptr) || past.rank() != shape.size()) return false;
    Sizes extended = past.shape();
    if (std::exchange(extended[growth->axis], shape[growth->axis]) > shape[growth->axis]) return false;
    if (!std::ranges::equal(extended, shape) || element_count(shape) == 0) return false;
    if (entry.step.only_appends && !entry.step.only_appends({slots_.data(), entry.inputs, {}, *memory_, nullptr}))
      return false;
    hold(entry.outputs[output], GrowingMemory::extend(past, growth->axis, extended));
    return true;
  }

  /// Those in the host's arena have their memory already.
  void allocate_outputs(const Node& node, const StepTable::Entry& entry) {
    for (size_t i = 0; i < entry.outputs.size(); ++i) {
      const Slot& slot = slots_[entry.outputs[i]];
      if (entry.outputs[i] == 0 || grow(entry, i, slot.shape) || slot.data != nullptr) continue;
      hold(entry.outputs[i], allocate(*node.output(i), slot.type, {slot.shape.begin(), slot.shape.end()}));
    }
  }

  /// The types of the outputs, where shapes depend on data. Nothing if even the shape rule does not know them.
  std::optional<std::vector<Type>> infer_types(const Node& node, const StepTable::Entry& entry) {
    std::vector<Datum> operands;
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      operands.push_back(entry.step.packed_inputs[i] ? on_request(*node.input(i)) : read(node.input(i)));
      if (node.input(i) == nullptr || operands[i].kind() == Datum::Kind::Tensor) continue;
      if (steps_.may_fall_back()) return std::nullopt;
      throw Error(fmt::format("input {} is no tensor", i));
    }
    std::vector<Type> types = output_types(node, *program_.interpreter().definition(node), operands);
    for (size_t i = 0; i < entry.outputs.size(); ++i) {
      if (node.output(i) == nullptr || extents_of(types[i])) continue;
      if (steps_.may_fall_back()) return std::nullopt;
      throw Error(fmt::format("{} is {}, but a kernel needs the sizes of its tensors beforehand",
                              in_quotes(node.output(i)->name()), types[i].to_string()));
    }
    return types;
  }

  /// Gives the outputs their memory by those types. False if there are none.
  bool infer_outputs(const Node& node, const StepTable::Entry& entry) {
    const std::optional<std::vector<Type>> types = infer_types(node, entry);
    for (size_t i = 0; types && i < entry.outputs.size(); ++i) {
      if (node.output(i) == nullptr) continue;
      Sizes shape = extents_of((*types)[i]).value();
      if (!grow(entry, i, shape))
        hold(entry.outputs[i], allocate(*node.output(i), (*types)[i].element_type, std::move(shape)));
      require_proved_type(node, *node.output(i), *owners_[entry.outputs[i]]);
    }
    return types.has_value();
  }

  /// Beside a device, the host's step gets a frame of its own.
  void run_on_host(const Node& node, const StepTable::Entry& entry) {
    const auto types = entry.is_exact ? std::nullopt : infer_types(node, entry);
    if (!entry.is_exact && !types) return run_reference(node, entry);
    const std::unique_ptr<RunMemory> memory = open_host_memory(steps_.host_pools());
    std::vector<Tensor> tensors(1);
    const auto add = [&](Tensor tensor) {
      return tensors.push_back(std::move(tensor)), static_cast<uint32_t>(tensors.size() - 1);
    };
    std::vector<uint32_t> inputs(entry.inputs.size());
    std::vector<uint32_t> outputs(entry.outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (entry.inputs[i] == 0) continue;
      const Value& input = *node.input(i);
      inputs[i] = add((program_.stage(input) == Stage::Constant ? program_.constant(input) : read(&input)).tensor());
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.output(i) == nullptr) continue;
      const Type& type = types ? (*types)[i] : schedule_.type(*node.output(i));
      outputs[i] = add(memory->allocate(type.element_type, extents_of(type).value(), 0, nullptr));
      require_proved_type(node, *node.output(i), tensors.back());
    }
    std::vector<Slot> frame(1);
    for (const Tensor& tensor : std::span(tensors).subspan(1)) frame.push_back(slot_of(tensor, false));
    if (std::ranges::any_of(outputs, [&](uint32_t index) { return frame[index].size > 0; }))
      entry.on_host.run({frame.data(), inputs, outputs, *memory, entry.is_exact ? &schedule_.cache(entry) : nullptr});
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != 0) hold(entry.outputs[i], tensors[outputs[i]]);
    }
  }

  [[nodiscard]] Datum on_request(const Value& weights) const {
    const Type& type = schedule_.type(weights);
    std::optional<Sizes> shape = extents_of(type);
    if (!shape) return program_.constant(weights);
    return Tensor::on_device(type.element_type, std::move(*shape),
                             std::make_shared<ConstantOnRequest>(program_, weights));
  }

  void run_reference(const Node& node, const StepTable::Entry& entry) {
    if (observer_ != nullptr && !entry.is_view && !entry.moves_tensors && !program_.interpreter().is_compound(node))
      observer_->uses_reference(node);
    // A container may outlive any arena. Seeing to that as tensors go in spares a search of all its items afterwards.
    const bool fills_container = entry.moves_tensors && !node.has_subgraphs();
    std::vector<Datum> outputs =
        program_.interpreter().definition(node) != nullptr ? run_kernel(node, entry, fills_container) : run_call(node);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.output(i) == nullptr) continue;
      Datum& output = outputs[i];
      require_proved_type(node, *node.output(i), output);
      if (output.kind() == Datum::Kind::Tensor && !entry.is_view) {
        output = at_its_place(*node.output(i), output.tensor());
      } else if (output.kind() != Datum::Kind::Tensor && !fills_container && !entry.is_view) {
        output = with_each_tensor(output, [&](const Tensor& item) { return out_of_arenas(item, 0); });
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.output(i) != nullptr) hold(entry.outputs[i], std::move(outputs[i]));
    }
  }

  std::vector<Datum> run_kernel(const Node& node, const StepTable::Entry& entry, bool fills_container) {
    std::vector<Datum> operands;
    operands.reserve(node.inputs().size());
    for (const Value* input : node.inputs()) {
      // A kernel may keep a constant in its state, so it gets the one that outlives the run.
      const bool is_kept = has_device_ && input != nullptr && program_.stage(*input) == Stage::Constant &&
                           !entry.moves_tensors && !entry.is_view;
      Datum& operand = operands.emplace_back(is_kept ? program_.constant(*input) : read(input));
      if (fills_container && operand.kind() == Datum::Kind::Tensor) operand = out_of_arenas(operand.tensor(), 0);
    }
    NodeHooks hooks{.sizes = &schedule_.sizes(), .shares_views = entry.is_view};
    hooks.run_subgraph = [&](const Graph& graph, const std::vector<Datum>& inputs) { return run_graph(graph, inputs); };
    if (!entry.is_view && !entry.moves_tensors && !has_device_) {
      hooks.place = [&](const Value& value, const Type& type) {
        std::optional<Sizes> shape = extents_of(type);
        return shape ? Datum(allocate(value, type.element_type, std::move(*shape))) : Datum();
      };
    }
    return program_.interpreter().compute(node, operands, hooks);
  }

  std::vector<Datum> run_call(const Node& call) {
    std::vector<Datum> arguments;
    for (const Value* argument : arguments_of(call))
      arguments.push_back(argument != nullptr && program_.stage(*argument) == Stage::Data ? read(argument) : Datum());
    return in_call(call, [&] { return run_graph(*regions_of(call).front(), arguments); });
  }

  /// A kernel may give any memory, such as its input's. The plan holds only if an output lies at its own place, or in
  /// no part of its graph's arena.
  Tensor at_its_place(const Value& value, const Tensor& given) {
    const Extent* place = has_device_ || given.device() != nullptr ? nullptr : place_of(value);
    if (place == nullptr || given.element_type() == ElementType::String || std::ssize(given.bytes()) > place->bytes)
      return out_of_arenas(given, current_->depth);
    Tensor home = allocate(value, given.element_type(), given.shape());
    if (home.bytes().data() != given.bytes().data()) home.copy_from(given, 0, 0, given.size());
    return home;
  }

  [[nodiscard]] Tensor out_of_arenas(const Tensor& tensor, size_t depth) const {
    if (GrowingMemory::of(tensor) != nullptr || !memory_->is_in_arena(tensor, depth)) return tensor;
    Tensor copy = tensor.beside(tensor.shape());
    copy.copy_rows(tensor, {}, {}, tensor.size(), 1);
    return copy;
  }

  void hold(uint32_t index, Datum datum) {
    const bool is_tensor = datum.kind() == Datum::Kind::Tensor;
    if (is_tensor && has_device_) datum = memory_->adopt(datum.tensor());
    owners_[index] = std::make_shared<const Datum>(std::move(datum));
    slots_[index] = {};
    if (!is_tensor) return;
    const Tensor& held = owners_[index]->tensor();
    const GrowingMemory* cache = is_state_.empty() ? nullptr : GrowingMemory::of(held);
    slots_[index] = cache == nullptr
                        ? slot_of(held, has_device_)
                        : Slot{cache->data(), held.shape(), held.size(), nullptr, held.element_type(), cache->pitch()};
  }

  const Schedule& schedule_;
  const StepTable& steps_;
  const Program& program_;
  RunObserver* observer_;
  bool has_device_;
  std::unique_ptr<RunMemory> memory_;
  std::vector<Slot> slots_;
  /// For each slot, the datum that owns its memory or its shape, if it needs one.
  std::vector<std::shared_ptr<const Datum>> owners_;
  /// By slot, in a Stream on the host; otherwise empty.
  std::vector<bool> is_state_;
  const StepTable::OfGraph* current_ = nullptr;
};

}  // namespace

std::vector<Datum> execute(const Schedule& schedule, std::span<const Datum> inputs, RunObserver* observer,
                           std::span<const KeptValue> kept) {
  return Run(schedule, observer).run_model(inputs, kept);
}

}  // namespace onnxray::execution
