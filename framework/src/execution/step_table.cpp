#include "execution/step_table.h"

#include <algorithm>
#include <unordered_set>

#include "onnxray/flow/walk.h"
#include "onnxray/stop.h"

namespace onnxray::execution {
namespace {

/// A node in a call's body is reported at the call.
Diagnostic at_outermost_call(const Node& node, Diagnostic diagnostic) {
  const Node* call = node.graph().model().caller();
  if (call == nullptr) return diagnostic;
  return at_outermost_call(*call, {call->place(), "in the function, " + diagnostic.place + ": " + diagnostic.message,
                                   std::move(diagnostic.notes)});
}

}  // namespace

StepTable::StepTable(const Program& program, std::unique_ptr<Engine> engine, bool fallback,
                     std::unique_ptr<Engine> lender, const Report& report)
    : program_(&program),
      engine_(std::move(engine)),
      fallback_(fallback),
      lender_(std::move(lender)),
      numbers_(program.model()),
      slots_(program.model()) {
  size_t depth = 0;
  size_t results = 1;
  for (const Graph* graph : program.graphs()) {
    add_graph(*graph, report);
    depth = std::max(depth, find(*graph)->depth);
    results += graph->outputs().size();
  }
  storage_.emplace(program.registry(), program.model(),
                   [&](const Value& view) { return (*this)[*view.producer()].is_view; });
  pools_.emplace(depth + 1, results);
}

void StepTable::add_graph(const Graph& graph, const Report& report) {
  OfGraph own{graphs_.size(), depth_of(graph), program_->steps(graph)};
  std::unordered_set<const Value*> known;
  const auto slot_to_read = [&](const Value* value) {
    if (value != nullptr && program_->stage(*value) != Stage::Data && known.insert(value).second)
      (program_->stage(*value) == Stage::Constant ? own.constants : own.sized).push_back(value);
    return assign_slot(value);
  };
  const auto is_exact = [&](const Value* value) { return value == nullptr || fits_slot(*value); };

  for (const Value* input : graph.inputs()) assign_slot(input);
  for (const Node* node : own.steps) {
    check_stop();
    Entry entry = choose_step(*node, report);
    entry.step.packed_inputs.resize(node->inputs().size());
    for (size_t i = 0; i < node->inputs().size(); ++i)
      entry.inputs.push_back(entry.step.packed_inputs[i] ? 0 : slot_to_read(node->input(i)));
    for (const Value* output : node->outputs()) entry.outputs.push_back(assign_slot(output));
    entry.is_exact = !program_->checks_data(*node) && std::ranges::all_of(node->inputs(), is_exact) &&
                     std::ranges::all_of(node->outputs(), is_exact);
    entry.is_view = !entry.step.run && !entry.step.refusal && program_->interpreter().is_view(*node);
    entry.moves_tensors = program_->registry().find_trait<MovesTensors>(*node) != nullptr;
    numbers_[*node] = entry.number = entries_.size();
    entries_.push_back(std::move(entry));
  }
  for (const Value* output : graph.outputs()) slot_to_read(output);
  own.recipe = program_->sized_recipe(own.sized, own.position_in_recipe);
  graphs_.emplace(&graph, std::move(own));
}

StepTable::Entry StepTable::choose_step(const Node& node, const Report& report) const {
  Step step;
  Step lent;
  try {
    if (program_->interpreter().definition(node) != nullptr) step = engine_->step_for(node);
    if (step.refusal && lender_) lent = lender_->step_for(node);
  } catch (const Error& error) {
    // A node that never runs may be faulty. If it does run, the reference kernel says so.
    if (owner_of(node.graph()) == nullptr || engine_->has_device()) throw error.at(node.place());
  }
  if (step.run && !step.refusal) return {std::move(step)};

  const auto say = [&](std::string message, std::vector<std::string> notes, bool falls_back) {
    report(at_outermost_call(node, {node.place(), std::move(message), std::move(notes)}), falls_back);
  };
  const std::string& missing = program_->interpreter().missing_kernel(node);
  if (!step.refusal) {
    if (!missing.empty()) say(missing, {}, false);
  } else if (!missing.empty() && !lent.run) {
    fallback_ ? say(missing, {*step.refusal}, false) : say(*step.refusal, {}, false);
  } else {
    fallback_ ? say("runs on the CPU: " + *step.refusal, {}, true)
              : say(*step.refusal, {"--fallback runs it on the CPU"}, false);
  }
  Entry entry{{.refusal = step.refusal, .packed_inputs = lent.packed_inputs, .overwrites = Positions::all()}};
  entry.on_host = std::move(lent);
  return entry;
}

uint32_t StepTable::assign_slot(const Value* value) {
  if (value == nullptr) return 0;
  uint32_t& slot = slots_[*value];
  return slot != 0 ? slot : slot = slot_count_++;
}

const StepTable::OfGraph* StepTable::find(const Graph& graph) const {
  const auto found = graphs_.find(&graph);
  return found != graphs_.end() ? &found->second : nullptr;
}

bool StepTable::fits_slot(const Value& value) const {
  return program_->has_exact_type(value) && program_->shapes().type(value).element_type != ElementType::String;
}

std::unique_ptr<RunMemory> StepTable::open_run() const {
  return engine_->has_device() ? engine_->open_run() : open_host_memory(pools_.value());
}

}  // namespace onnxray::execution
