#include <algorithm>

#include "onnxray/pipeline.h"
#include "onnxray/rewrite.h"
#include "pipeline/availability.h"
#include "pipeline/option_checks.h"
#include "yaml/document.h"

namespace onnxray {
namespace {

/// Runs `step`; an error without a place gets that of `part`.
template <class Step> auto at_line_of(const yaml::Part& part, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    throw error.at(part.place());
  }
}

OptionValue read_option_value(const OptionSpec& spec, const yaml::Part& part) {
  if (std::holds_alternative<bool>(spec.fallback)) return part.boolean();
  if (std::holds_alternative<int64_t>(spec.fallback)) return part.integer();
  if (std::holds_alternative<double>(spec.fallback)) return part.real();
  if (spec.is_path) return part.path();
  if (std::holds_alternative<std::string>(spec.fallback)) return checked_option(spec, part.text());
  TextMap map;
  for (const auto& [key, value] : part.entries()) map.emplace(key, value.text());
  return map;
}

Options read_options(const std::vector<OptionSpec>& specs, const yaml::Part& part) {
  Options options;
  for (const yaml::Part::Entry& entry : part.entries()) {
    options[entry.first] =
        at_line_of(entry.second, [&] { return read_option_value(find_option(specs, entry.first), entry.second); });
  }
  return options;
}

/// The options that a pass takes. Fails at `part` if there is no such pass, or it cannot run.
const std::vector<OptionSpec>& options_of_pass(const Registry& registry, const std::string& name,
                                               const yaml::Part& part) {
  if (const Rewrite* rewrite = registry.find_rewrite(name)) return rewrite->options;
  const Analysis* analysis = registry.find_analysis(name);
  if (analysis == nullptr && std::count(standard_passes.begin(), standard_passes.end(), name) == 0) {
    std::vector<std::string> names;
    for (const Analysis* known : registry.analyses()) names.push_back(known->name);
    for (const Rewrite* known : registry.rewrites()) names.push_back(known->name);
    part.fail("unknown pass " + in_quotes(name) + did_you_mean(name, names));
  }
  if (std::string problem = why_unavailable(registry, name); !problem.empty()) part.fail(std::move(problem));
  return analysis->options;
}

/// `- name` or `- name: {option: value}`
void read_pass(const Registry& registry, const yaml::Part& item, Pipeline& pipeline) {
  const std::vector<yaml::Part::Entry> entries = item.is_mapping() ? item.entries() : std::vector<yaml::Part::Entry>();
  if (entries.size() > 1) {
    entries[1].second.fail("an item of `passes` names one pass; indent " + in_quotes(entries[1].first) +
                           " further if it is an option, or put \"- \" before it if it is a pass");
  }
  const std::string name = entries.empty() ? item.text() : entries.front().first;
  const std::vector<OptionSpec>& specs = options_of_pass(registry, name, item);
  if (std::count(pipeline.passes->begin(), pipeline.passes->end(), name) > 0)
    item.fail("the pass " + in_quotes(name) + " is listed twice");
  pipeline.passes->push_back(name);
  if (!entries.empty()) pipeline.settings.options[name] = read_options(specs, entries.front().second);
}

ModelLimits read_limits(const yaml::Part& part) {
  // Graphs and calls are entered by recursion, which must fit the stack.
  constexpr int64_t deepest = 256;
  const auto read = [&](std::string_view key, size_t& limit, int64_t most) {
    const std::optional<yaml::Part> given = part.find(key);
    if (!given) return;
    if (given->integer() < 0 || given->integer() > most)
      given->fail("expected a number from 0 to " + std::to_string(most));
    limit = given->integer();
  };
  part.allow_keys({"nesting", "call_depth", "expanded_nodes", "rank"});
  ModelLimits limits;
  read("nesting", limits.nesting, deepest);
  read("call_depth", limits.call_depth, deepest);
  read("expanded_nodes", limits.expanded_nodes, Interval::no_high);
  read("rank", limits.rank, Interval::no_high);
  return limits;
}

void load_listed_files(const std::vector<yaml::Part>& items, Registry& registry,
                       void (Registry::*load)(const std::string&)) {
  for (const yaml::Part& item : items) {
    const std::string path = item.path();
    try {
      (registry.*load)(path);
    } catch (const Error& error) {
      throw error.with_note("listed at " + item.place());
    }
  }
}

}  // namespace

Pipeline Pipeline::load(const std::string& path, Registry& registry) {
  const yaml::Part file = yaml::Part::load(path);
  file.allow_keys({"plugins", "operators", "dims", "passes", "limits"});
  load_listed_files(file.items("plugins"), registry, &Registry::load_plugin);
  load_listed_files(file.items("operators"), registry, &Registry::load_operator_file);

  Pipeline pipeline;
  if (const std::optional<yaml::Part> limits = file.find("limits")) pipeline.limits = read_limits(*limits);
  for (const yaml::Part::Entry& dim : file.entries("dims")) {
    pipeline.settings.dims[dim.first] = at_line_of(dim.second, [&] { return parse_dim_range(dim.second.text()); });
  }
  if (const std::optional<yaml::Part> passes = file.find("passes")) {
    pipeline.passes.emplace();
    for (const yaml::Part& item : passes->items()) read_pass(registry, item, pipeline);
  }
  return pipeline;
}

}  // namespace onnxray
