#include "rewrite/rewriter.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/stale_names.h"
#include "onnxray/registry.h"
#include "onnxray/results/shapes.h"
#include "onnxray/rewrite/turns.h"
#include "onnxray/stop.h"
#include "pipeline/availability.h"
#include "rewrite/type_check.h"
#include "support/exceptions.h"

namespace onnxray {
namespace detail {
namespace {

/// Real models settle in three or four. The limit ends rewrites that undo each other.
constexpr int most_rounds = 12;

int64_t count_nodes(const Model& model) {
  int64_t count = 0;
  for (const Graph* graph : model.graphs()) count += std::ssize(graph->nodes());
  return count;
}

/// A subgraph may use a name that an outer graph defines later. Once values move or merge, that would hide one.
void rename_shadows(Model& model) {
  for (const Graph* graph : model.graphs()) {
    if (graph->parent() == nullptr) continue;
    const auto rename = [&](const Value* value) {
      if (value != nullptr && graph->parent()->graph().find(value->name()) != nullptr) {
        model.edit(*value).rename(model.fresh_name(value->name()));
      }
    };
    std::ranges::for_each(graph->inputs(), rename);
    std::ranges::for_each(graph->initializers(), rename);
    for (const Node* node : graph->nodes()) std::ranges::for_each(node->outputs(), rename);
  }
}

/// Checking types takes two more inferences, which the plugins that are installed with the library are spared.
bool is_installed(const Registry& registry, const Rewrite& rewrite) {
  return std::ranges::any_of(registry.plugins(), [&](const PluginInfo& plugin) {
    return plugin.name == rewrite.plugin && plugin.path.starts_with(library_folder());
  });
}

}  // namespace

Rewriter::Rewriter(const Registry& registry, Model& model, const AnalysisSettings& settings)
    : registry(registry),
      model(model),
      settings(settings),
      options_(inference_options(settings)),
      check_(registry, model) {
  const auto own = settings.options.find(Shapes::name);
  if (own == settings.options.end() || !own->second.contains("premises"))
    options_.premises = InferenceOptions::Premises::Strict;
  options_.unknown_operators = InferenceOptions::UnknownOperators::Warn;
}

RewriteReport Rewriter::run(const std::vector<const Rewrite*>& rewrites) {
  erase_annotations(registry, model);
  rename_shadows(model);
  const auto is_overridable = [&](const Value* input) {
    return input->initializer() && !input->is_fixed_initializer() && !settings.values.contains(input->name());
  };
  if (const auto count = std::ranges::count_if(model.graph().inputs(), is_overridable); count > 0) {
    warn({"",
          fmt::format("{} listed as {} too, so a caller may replace {}, and nothing is folded from {}",
                      count == 1 ? "1 weight is" : fmt::format("{} weights are", count),
                      count == 1 ? "an input" : "inputs", count == 1 ? "it" : "them", count == 1 ? "it" : "them"),
          {"if no caller does, pass --constant-weights, or set constant_weights in a pipeline or in Python"}});
  }
  for (const Rewrite* rewrite : rewrites) report_.lines.push_back({rewrite->name});
  const auto run_round = [&](bool last) {
    bool changed = false;
    for (size_t i = 0; i < rewrites.size(); ++i) {
      if (rewrites[i]->runs_last == last) changed |= apply(*rewrites[i], report_.lines[i]);
    }
    wants_fresh_shapes |= changed;
    return changed;
  };
  const auto settle = [&] {
    for (int round = 1; run_round(false); ++round) {
      if (round < most_rounds) continue;
      warn({"", fmt::format("the rewrites had not settled after {} rounds", most_rounds)});
      break;
    }
  };
  settle();
  for (std::vector<int> turns(rewrites.size()); !waiting_.empty();) {
    const auto next = std::ranges::find_if(rewrites, [&](const Rewrite* one) { return waiting_.contains(one); });
    const size_t index = next - rewrites.begin();
    if (++turns[index] > most_rounds) throw Error("the other rewrites keep undoing " + in_quotes((*next)->name));
    waiting_.erase(has_turn_ = *next);
    const bool changed = apply(**next, report_.lines[index]);
    has_turn_ = nullptr;
    wants_fresh_shapes |= changed;
    if (changed) settle();
  }
  run_round(true);
  record_prepared_assumptions(model, report_.assumptions);
  const bool has_changed = std::ranges::any_of(report_.lines, [](const auto& line) { return line.changes != 0; });
  if (has_changed && io::mark_as_rewritten(model)) {
    warn({"", "training_info is left out: it names values and weights that the rewrites may have changed"});
  }
  return std::move(report_);
}

bool Rewriter::apply(const Rewrite& rewrite, RewriteReport::Line& line) {
  check_stop();
  running_ = &rewrite;
  const bool checks_types = !is_installed(registry, rewrite);
  if (std::exchange(wants_fresh_shapes, false) || (checks_types && has_edits_since_inference_)) shapes_.reset();
  stages_.reset();
  std::optional<TypeCheck> check_types;
  if (checks_types) check_types.emplace(registry, model, shapes());
  const std::string place =
      fmt::format("rewrite {} of the plugin {}", in_quotes(rewrite.name), in_quotes(rewrite.plugin));
  const int64_t nodes_before = count_nodes(model);
  std::optional<RewriteContext> context;
  try {
    context = RewriteContext(*this, rewrite);
    context->explains_ = std::ranges::count(explained, rewrite.name) != 0;
    if (rewrite.run) rewrite.run(*context);
  } catch (...) {
    throw current_error().at(place);
  }
  constexpr int64_t most_added_again = 50'000;
  const int64_t added = count_nodes(model) - nodes_before;
  if (checks_types && line.nodes_removed < 0 && added > std::max(most_added_again, -line.nodes_removed))
    throw Error(place, "it adds more nodes in each round; does it match what it has written?");
  try {
    check_(model);  // also if it counted no change, as it may have forgotten to
    has_edits_since_inference_ |= context->changes() != 0;
    if (check_types && context->changes() != 0) {
      shapes_.reset();
      (*check_types)(shapes());
    }
  } catch (const Error& error) {
    const Diagnostic& fault = error.diagnostic();
    throw Error(Diagnostic{place, "it broke the graph at " + fault.place + ": " + fault.message, fault.notes});
  }
  std::vector<RewriteContext::Miss> misses;
  for (auto& [id, miss] : context->misses_) {
    if (!miss.reason.empty() && !miss.node->is_removed()) misses.push_back(std::move(miss));
  }
  std::ranges::stable_sort(misses, std::greater(), &RewriteContext::Miss::closeness);
  line.misses.clear();
  for (const RewriteContext::Miss& miss : misses) line.misses.push_back({miss.node->place(), miss.reason});
  line.changes += context->changes();
  line.nodes_removed -= added;
  return context->changes() != 0;
}

const ShapeInference& Rewriter::shapes() {
  if (shapes_) return *shapes_;
  ShapeInference shapes(registry, model, options_);
  shapes.infer_model();
  if (!std::exchange(has_inferred_, true)) {
    for (const Diagnostic& warning : shapes.warnings()) warn(warning);
    // The names that were stated may be gone from the inputs by the next inference.
    options_.dims.clear();
    options_.shapes.clear();
    for (const InputSignature::Axis& axis : shapes.inputs().axes()) {
      if (!shapes.inputs().assumptions().dims.contains(axis.name)) continue;
      options_.input_types[axis.input->name()] = shapes.inputs().type(*axis.input);
      if (!axis.is_bound()) options_.dims[axis.name] = axis.range;
    }
  }
  report_.assumptions.add(shapes.assumptions());
  inferred_values_ = model.value_capacity();
  new_initializers_.clear();
  has_edits_since_inference_ = false;
  return shapes_.emplace(std::move(shapes));
}

const Inferred& Rewriter::known(const Value& value) {
  static const Inferred nothing;
  const ShapeInference& inferred = shapes();
  const Inferred& found = value.id() < inferred_values_ ? inferred[value] : nothing;
  if (found.content || !value.is_fixed_initializer()) return found;
  const auto [entry, is_new] = new_initializers_.try_emplace(&value);
  if (is_new) entry->second = Inferred::of(value.initializer());
  return entry->second;
}

bool Rewriter::is_constant(const Value& value) {
  if (value.producer() == nullptr) return value.is_fixed_initializer();
  if (!stages_) {
    const auto has_kernel = [&](const Node& node) {
      const Operator* definition = registry.find_operator(node);
      return definition != nullptr && definition->kernel && definition->is_deterministic(node) && !node.has_subgraphs();
    };
    stages_.emplace(registry, model, StageRules{.is_pure = has_kernel});
    staged_values_ = model.value_capacity();
  }
  return value.id() < staged_values_ && (*stages_)[value] == Stage::Constant;
}

void Rewriter::warn(Diagnostic warning) {
  if (std::ranges::count(report_.warnings, warning) == 0) report_.warnings.push_back(std::move(warning));
}

bool Rewriter::waits(RewriteContext& context) {
  Rewriter& self = *context.rewriter_;
  if (self.running_ == self.has_turn_ || self.running_->runs_last) return false;
  self.waiting_.insert(self.running_);
  return true;
}

const ShapeInference* Rewriter::current_shapes(const RewriteContext& context) {
  Rewriter& self = *context.rewriter_;
  const ShapeInference& shapes = self.shapes();
  const bool has_edits = self.has_edits_since_inference_ || context.changes() != 0;
  return has_edits || self.inferred_values_ != self.model.value_capacity() ? nullptr : &shapes;
}

const Rewrite& rewrite_named(const Registry& registry, const std::string& name) {
  if (const Rewrite* found = registry.find_rewrite(name)) return *found;
  std::vector<std::string> known;
  for (const Rewrite* rewrite : registry.rewrites()) known.push_back(rewrite->name);
  throw Error("the rewrite " + in_quotes(name) + " is not installed" + did_you_mean(name, known));
}

}  // namespace detail

bool rewrites::waits_for_others(RewriteContext& context) { return detail::Rewriter::waits(context); }

RewriteReport rewrite_model(const Registry& registry, Model& model, const std::vector<std::string>& names,
                            const AnalysisSettings& settings, const std::vector<std::string>& explained) {
  std::vector<const Rewrite*> rewrites;
  rewrites.reserve(names.size());
  for (const std::string& name : names) rewrites.push_back(&detail::rewrite_named(registry, name));
  for (const std::string& name : explained) {
    if (std::ranges::count(rewrites, &detail::rewrite_named(registry, name)) == 0)
      throw Error("the rewrite " + in_quotes(name) + " cannot explain itself, as it is not among those that run");
  }
  for (const auto& [pass, options] : settings.options) require_known_pass(registry, pass);
  detail::Rewriter rewriter(registry, model, settings);
  rewriter.explained = explained;
  return rewriter.run(rewrites);
}

}  // namespace onnxray
