#include <fmt/format.h>

#include "commands.h"
#include "onnxray/backend.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

Json devices_json(const std::vector<Device>& devices) {
  Json list = Json::array();
  int64_t index = 0;
  for (const Device& device : devices) {
    Json entry = Json::object();
    entry.add("index", index++).add("name", device.name).add("kind", device.kind).add("is_default", device.is_default);
    Json properties = Json::object();
    for (const auto& [name, value] : device.properties) properties.add(name, value);
    list.push(std::move(entry).add("properties", std::move(properties)));
  }
  return Json::object().add("devices", std::move(list));
}

void print_devices(const std::vector<Device>& devices) {
  for (size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    print_line(fmt::format("{}: {} ({}{})", i, styled(printable(device.name), Style::Bold), printable(device.kind),
                           device.is_default ? ", the default" : ""));
    Table table({Style::Faint});
    for (const auto& [name, value] : device.properties) table.add({printable(name), printable(value)});
    table.print("  ");
  }
}

int run_devices(const Arguments& arguments) {
  Registry registry = open_workspace(arguments).registry.clone();
  const bool lists_all = !arguments.has("--backend") && !arguments.has("--json");
  const std::string chosen = arguments.has("--backend") ? arguments.text("--backend") : "opencl";
  std::vector<Diagnostic> failures;
  bool has_listed = false;
  for (const std::string& name : lists_all ? registry.backend_names() : std::vector{chosen}) {
    try {
      const Backend& backend = registry.load_backend(name);
      if (!backend.devices && lists_all) continue;
      if (!backend.devices) throw Error("the backend " + in_quotes(name) + " has no devices to choose from");
      const std::vector<Device> devices = backend.devices();
      if (lists_all) print_line(styled("With --backend " + printable(name), Style::Bold));
      arguments.has("--json") ? print_json(devices_json(devices)) : print_devices(devices);
      has_listed = true;
    } catch (const Error& error) {
      failures.push_back(error.diagnostic());
    }
  }
  if (!has_listed && failures.empty()) throw Error("no installed backend has devices to choose from");
  print_warnings({failures.begin() + (has_listed ? 0 : 1), failures.end()});
  if (!has_listed) throw Error(failures.front());
  return 0;
}

}  // namespace

Command devices_command() {
  return {"devices",
          "List the devices that --device can choose",
          Command::Takes::Plugins,
          {option("--backend", "NAME", "The backend whose devices to list; by default all, or opencl with --json"),
           flag("--json", "Print them as JSON")},
          run_devices};
}

}  // namespace onnxray::cli
