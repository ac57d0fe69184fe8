#include <fmt/format.h>

#include "commands.h"
#include "onnxray/backend.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

constexpr const char* usual_backend = "opencl";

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

/// Gives whether one of them has a device.
bool print_other_backends(Registry& registry) {
  bool has_any = false;
  for (const std::string& name : registry.backend_names()) {
    if (name == usual_backend) continue;
    try {
      const Backend& backend = registry.load_backend(name);
      if (!backend.devices) continue;
      const std::vector<Device> devices = backend.devices();
      print_line(styled("With --backend " + printable(name), Style::Bold));
      print_devices(devices);
      has_any = true;
    } catch (const Error& error) {
      print_warnings({error.diagnostic()});
    }
  }
  return has_any;
}

int run_devices(const Arguments& arguments) {
  Registry registry = open_workspace(arguments).registry.clone();
  const bool lists_all = !arguments.has("--backend") && !arguments.has("--json");
  std::optional<Error> failure;
  try {
    const Backend& backend =
        registry.load_backend(arguments.has("--backend") ? arguments.text("--backend") : usual_backend);
    if (!backend.devices) throw Error("the backend " + in_quotes(backend.name) + " has no devices to choose from");
    const std::vector<Device> devices = backend.devices();
    if (lists_all) print_line(styled("With --backend " + backend.name, Style::Bold));
    arguments.has("--json") ? print_json(devices_json(devices)) : print_devices(devices);
  } catch (const Error& error) {
    failure = error;
  }
  const bool has_others = lists_all && print_other_backends(registry);
  if (failure && !has_others) throw Error(*failure);
  if (failure) print_warnings({failure->diagnostic()});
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
