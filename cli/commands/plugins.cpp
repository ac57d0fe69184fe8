#include <fmt/format.h>

#include <set>

#include "commands.h"
#include "onnxray/backend.h"
#include "onnxray/rewrite.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// What one plugin has defined.
struct Contribution {
  std::vector<std::string> operators;
  std::vector<std::string> analyses;
  std::vector<std::string> rewrites;

  Contribution(const Registry& registry, const PluginInfo& plugin) {
    std::set<std::string> keys;
    for (const Operator* definition : registry.operators()) {
      if (definition->plugin == plugin.name) keys.insert(definition->key());
    }
    operators.assign(keys.begin(), keys.end());
    for (const Analysis* analysis : registry.analyses()) {
      if (analysis->plugin == plugin.name) analyses.push_back(analysis->name);
    }
    for (const Rewrite* rewrite : registry.rewrites()) {
      if (rewrite->plugin == plugin.name) rewrites.push_back(rewrite->name);
    }
  }

  [[nodiscard]] std::string to_string() const {
    std::vector<std::string> parts = analyses;
    if (!rewrites.empty()) parts.push_back(count_of(std::ssize(rewrites), "rewrite"));
    if (!operators.empty()) parts.push_back(count_of(static_cast<int64_t>(operators.size()), "operator"));
    return fmt::to_string(fmt::join(parts, ", "));
  }
};

Json option_value_json(const OptionValue& value) {
  const auto convert = []<class T>(const T& content) {
    if constexpr (std::is_same_v<T, TextMap>) {
      Json object = Json::object();
      for (const auto& [key, text] : content) object.add(key, text);
      return object;
    } else {
      return Json(content);
    }
  };
  return std::visit(convert, value);
}

Json option_specs_json(const std::vector<OptionSpec>& options) {
  Json list = Json::array();
  for (const OptionSpec& option : options) {
    list.push(Json::object()
                  .add("name", option.name)
                  .add("default", option_value_json(option.fallback))
                  .add("choices", option.choices)
                  .add("help", option.help));
  }
  return list;
}

Json backends_json(const std::vector<Backend>& backends) {
  Json list = Json::array();
  for (const Backend& backend : backends) {
    list.push(Json::object()
                  .add("name", backend.name)
                  .add("description", backend.description)
                  .add("options", option_specs_json(backend.options)));
  }
  return list;
}

Json plugins_json(const Registry& registry) {
  Json plugins = Json::array();
  for (const PluginInfo& plugin : registry.plugins()) {
    const Contribution given(registry, plugin);
    plugins.push(Json::object()
                     .add("name", plugin.name)
                     .add("path", plugin.path)
                     .add("operators", given.operators)
                     .add("analyses", given.analyses)
                     .add("rewrites", given.rewrites));
  }
  Json analyses = Json::array();
  for (const Analysis* analysis : registry.analyses()) {
    analyses.push(Json::object()
                      .add("name", analysis->name)
                      .add("description", analysis->description)
                      .add("needs", analysis->needs)
                      .add("uses", analysis->uses)
                      .add("options", option_specs_json(analysis->options)));
  }
  Json rewrites = Json::array();
  for (const Rewrite* rewrite : registry.rewrites()) {
    rewrites.push(Json::object()
                      .add("name", rewrite->name)
                      .add("description", rewrite->description)
                      .add("is_default", rewrite->is_default)
                      .add("options", option_specs_json(rewrite->options)));
  }
  return Json::object()
      .add("plugins", std::move(plugins))
      .add("analyses", std::move(analyses))
      .add("rewrites", std::move(rewrites));
}

void add_option_rows(const std::vector<OptionSpec>& options, Table& table) {
  for (const OptionSpec& option : options) {
    std::vector<std::string> choices = option.choices;
    if (option.is_path) choices.emplace_back("PATH");
    const std::string values = choices.empty() ? to_string(option.fallback) : fmt::to_string(fmt::join(choices, " | "));
    table.add({"", printable(fmt::format("  {}: {}", option.name, values))});
    table.add({"", printable("    " + option.help)});
  }
}

void print_plugins(const Registry& registry) {
  Table plugins({Style::Cyan, Style::Plain, Style::Faint});
  for (const PluginInfo& plugin : registry.plugins()) {
    plugins.add(
        {printable(plugin.name), printable(Contribution(registry, plugin).to_string()), printable(plugin.path)});
  }
  print_line(styled("plugins", Style::Bold));
  plugins.print("  ");

  Table analyses({Style::Cyan});
  for (const Analysis* analysis : registry.analyses()) {
    const std::string needs =
        analysis->needs.empty() ? "" : fmt::format(" (needs {})", fmt::join(analysis->needs, ", "));
    analyses.add({printable(analysis->name), printable(analysis->description + needs)});
    add_option_rows(analysis->options, analyses);
  }
  print_line("\n" + styled("analyses", Style::Bold));
  analyses.print("  ");

  Table rewrites({Style::Cyan});
  for (const Rewrite* rewrite : registry.rewrites()) {
    rewrites.add(
        {printable(rewrite->name), printable(rewrite->description + (rewrite->is_default ? "" : " (on request)"))});
    add_option_rows(rewrite->options, rewrites);
  }
  print_line("\n" + styled("rewrites", Style::Bold));
  rewrites.print("  ");
}

void print_backends(const std::vector<Backend>& backends) {
  Table table({Style::Cyan});
  for (const Backend& backend : backends) {
    table.add({printable(backend.name), printable(backend.description)});
    add_option_rows(backend.options, table);
  }
  print_line("\n" + styled("backends", Style::Bold));
  table.print("  ");
}

int run_plugins(const Arguments& arguments) {
  const Registry& registry = open_workspace(arguments).registry;
  if (arguments.has("--json")) {
    print_json(plugins_json(registry).add("backends", backends_json(all_backends(registry))));
  } else {
    print_plugins(registry);
    print_backends(all_backends(registry));
  }
  return 0;
}

}  // namespace

Command plugins_command() {
  return {"plugins",
          "List the plugins that are loaded, and the passes and backends with their options",
          Command::Takes::Plugins,
          {flag("--json", "Print them as JSON")},
          run_plugins};
}

}  // namespace onnxray::cli
