#include <algorithm>
#include <filesystem>

#include "onnxray/pipeline.h"
#include "onnxray/rewrite.h"
#include "pipeline/availability.h"
#include "pipeline/option_checks.h"
#include "yaml/pipeline_sections.h"

namespace onnxray {
namespace {

using yaml::at_line_of;

/// Relative to the file, unless it is empty or one of the names that the option takes in place of a path.
std::string read_path(const OptionSpec& spec, const yaml::Part& part) {
  std::string text = part.text();
  if (text.empty() || std::ranges::count(spec.choices, text) != 0) return text;
  const bool is_meant_as_name = !spec.choices.empty() && text.find_first_of("./") == std::string::npos;
  if (std::error_code absent; is_meant_as_name && !std::filesystem::exists(part.path(), absent))
    part.fail("there is no " + spec.name + ' ' + in_quotes(text) + did_you_mean(text, spec.choices));
  return part.path();
}

OptionValue read_option_value(const OptionSpec& spec, const yaml::Part& part) {
  if (std::holds_alternative<bool>(spec.fallback)) return part.boolean();
  if (std::holds_alternative<int64_t>(spec.fallback)) return part.integer();
  if (std::holds_alternative<double>(spec.fallback)) return part.real();
  if (spec.is_path) return read_path(spec, part);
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
const std::vector<OptionSpec>& specs_of_pass(const Registry& registry, const std::string& name,
                                             const yaml::Part& part) {
  if (const Rewrite* rewrite = registry.find_rewrite(name)) return rewrite->options;
  at_line_of(part, [&] { require_known_pass(registry, name); });
  if (std::string problem = why_unavailable(registry, name); !problem.empty()) part.fail(std::move(problem));
  return registry.find_analysis(name)->options;
}

/// `- name` or `- name: {option: value}`
void read_pass(const Registry& registry, const yaml::Part& item, Pipeline& pipeline) {
  const std::vector<yaml::Part::Entry> entries = item.is_mapping() ? item.entries() : std::vector<yaml::Part::Entry>();
  if (entries.size() > 1) {
    entries[1].second.fail("an item of `passes` names one pass; indent " + in_quotes(entries[1].first) +
                           " further if it is an option, or put \"- \" before it if it is a pass");
  }
  const std::string name = entries.empty() ? item.text() : entries.front().first;
  const std::vector<OptionSpec>& specs = specs_of_pass(registry, name, item);
  if (std::count(pipeline.passes->begin(), pipeline.passes->end(), name) > 0)
    item.fail("the pass " + in_quotes(name) + " is listed twice");
  pipeline.passes->push_back(name);
  if (!entries.empty()) pipeline.settings.options[name] = read_options(specs, entries.front().second);
}

size_t read_limit(const yaml::Part& file, std::string_view key, size_t fallback, int64_t most = Interval::no_high) {
  const std::optional<yaml::Part> limits = file.find("limits");
  const std::optional<yaml::Part> given = limits ? limits->find(key) : std::nullopt;
  if (!given) return fallback;
  if (given->integer() < 0 || given->integer() > most) {
    given->fail("expected a number from 0 to " + std::to_string(most));
  }
  return static_cast<size_t>(std::min<uint64_t>(given->integer(), SIZE_MAX));
}

size_t read_alias_limit(const yaml::Part& file) {
  return read_limit(file, "aliased_bytes", Registry::default_aliased_bytes);
}

ModelLimits read_model_limits(const yaml::Part& file) {
  // Graphs and calls are entered by recursion, which must fit the stack.
  constexpr int64_t deepest = 256;
  if (const std::optional<yaml::Part> limits = file.find("limits")) {
    limits->allow_keys({"nesting", "call_depth", "expanded_nodes", "rank", "aliased_bytes"});
  }
  const ModelLimits usual;
  return {.nesting = read_limit(file, "nesting", usual.nesting, deepest),
          .call_depth = read_limit(file, "call_depth", usual.call_depth, deepest),
          .expanded_nodes = read_limit(file, "expanded_nodes", usual.expanded_nodes),
          .rank = read_limit(file, "rank", usual.rank)};
}

/// A list, as the command would take it.
std::string listed_text(const yaml::Part& part) {
  if (!part.is_list()) return part.text();
  std::string text;
  for (const yaml::Part& item : part.items()) text += (text.empty() ? "" : ",") + listed_text(item);
  return text;
}

tools::Boundary read_boundary(const yaml::Part& section) {
  section.allow_keys({"from", "to"});
  tools::Boundary boundary;
  for (const yaml::Part& name : section.items("from")) boundary.from.push_back(name.text());
  for (const yaml::Part& name : section.items("to")) boundary.to.push_back(name.text());
  return boundary;
}

void refuse_operator_file(const yaml::Part& file) {
  const auto defines_operator = [](const yaml::Part& part) { return part.is_mapping() && part.find("name"); };
  if (!file.is_mapping()) return;
  if (!defines_operator(file) && std::ranges::none_of(file.items("operators"), defines_operator)) return;
  file.fail("this defines operators, so give it with --operators, or list it under `operators` in a pipeline");
}

void load_listed_files(const std::vector<yaml::Part>& items, const std::function<void(const std::string&)>& load) {
  for (const yaml::Part& item : items) {
    const std::string path = item.path();
    try {
      load(path);
    } catch (const Error& error) {
      throw error.with_note("listed at " + item.place());
    }
  }
}

}  // namespace

Pipeline Pipeline::load(const std::string& path, Registry& registry) {
  const yaml::Part file = yaml::Part::load(path, read_alias_limit);
  refuse_operator_file(file);
  file.allow_keys({"plugins", "operators", "dims", "shapes", "values", "constant_weights", "rules", "passes", "require",
                   "limits", "extract"});
  load_listed_files(file.items("plugins"), [&](const std::string& listed) { registry.load_plugin(listed); });
  load_listed_files(file.items("operators"),
                    [&](const std::string& listed) { registry.load_operator_file(listed, read_alias_limit(file)); });

  Pipeline pipeline{.limits = read_model_limits(file)};
  for (const yaml::Part::Entry& dim : file.entries("dims")) {
    pipeline.settings.dims[dim.first] = at_line_of(dim.second, [&] { return parse_dim_range(dim.second.text()); });
  }
  for (const yaml::Part::Entry& shape : file.entries("shapes")) {
    pipeline.settings.shapes[shape.first] =
        at_line_of(shape.second, [&] { return parse_input_shape(listed_text(shape.second)); });
  }
  for (const yaml::Part::Entry& value : file.entries("values")) {
    pipeline.settings.values[value.first] =
        at_line_of(value.second, [&] { return parse_input_value(listed_text(value.second)); });
  }
  if (const std::optional<yaml::Part> constant = file.find("constant_weights"))
    pipeline.constant_weights = constant->boolean();
  if (const std::optional<yaml::Part> rules = file.find("rules")) pipeline.rules = yaml::define_rules(*rules, registry);
  for (const auto& [key, part] : file.entries()) {
    if (key == "require") pipeline.gate = yaml::read_gate(part, registry);
  }
  if (const std::optional<yaml::Part> cut = file.find("extract")) pipeline.boundary = read_boundary(*cut);
  if (const std::optional<yaml::Part> passes = file.find("passes")) {
    pipeline.passes.emplace();
    for (const yaml::Part& item : passes->items()) read_pass(registry, item, pipeline);
  }
  return pipeline;
}

}  // namespace onnxray
