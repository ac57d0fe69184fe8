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
  const Backend& backend = registry.load_backend(arguments.text("--backend"));
  if (!backend.devices) throw Error("the backend " + in_quotes(backend.name) + " has no devices to choose from");
  if (arguments.has("--json")) {
    print_json(devices_json(backend.devices()));
  } else {
    print_devices(backend.devices());
  }
  return 0;
}

}  // namespace

Command devices_command() {
  return {"devices",
          "List the devices that --device can choose",
          Command::Takes::Plugins,
          {option("--backend", "NAME", "The backend whose devices to list").with_default("opencl"),
           flag("--json", "Print them as JSON")},
          run_devices};
}

}  // namespace onnxray::cli
