#include <fmt/format.h>

#include "commands.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// Without the weights that old files list among their inputs.
std::vector<const Value*> open_ports(std::span<const Value* const> ports) {
  std::vector<const Value*> open(ports.begin(), ports.end());
  std::erase_if(open, [](const Value* port) { return port->initializer() && !port->is_output(); });
  return open;
}

Json ports_json(std::span<const Value* const> ports) {
  Json list = Json::array();
  for (const Value* port : open_ports(ports))
    list.push(Json::object().add("name", port->name()).add("type", port->declared_type().to_string()));
  return list;
}

void print_part(const Model& part, const Model& whole, const std::string& path) {
  const Inventory kept(part);
  print_line(fmt::format("wrote {}: {} of {}, {} of weights", printable(path), kept.nodes,
                         count_of(Inventory(whole).nodes, "node"), format_bytes(kept.weight_bytes)));
  Table table({Style::Faint, Style::Cyan, Style::Green});
  for (const auto& [role, ports] : {std::pair("input", part.graph().inputs()), {"output", part.graph().outputs()}}) {
    for (const Value* port : open_ports(ports))
      table.add({role, printable(port->name()), printable(port->declared_type().to_string())});
  }
  table.print("  ");
}

int run_extract(const Arguments& arguments) {
  const std::string path = arguments.text("--output");
  reserve_output_for(path);
  auto& [registry, pipeline, model] = open_workspace(arguments);
  if (arguments.has("--from")) pipeline.boundary.from = arguments.list("--from");
  if (arguments.has("--to")) pipeline.boundary.to = arguments.list("--to");
  if (pipeline.boundary.from.empty() && pipeline.boundary.to.empty())
    throw UsageError{"say where to cut, with --from, --to or a pipeline's `extract`"};

  const Pipeline::Extracted part = pipeline.extract(registry, model);
  print_warnings(part.warnings);
  if (!part.failures.empty()) {
    if (arguments.has("--json")) print_findings(Json::object().add("failures", failures_json(part.failures)));
    return print_failures(part.failures);
  }
  part.model.save(path);
  if (arguments.has("--json")) {
    const Graph& graph = part.model.graph();
    Json object = Json::object().add("output", path).add("nodes", Inventory(part.model).nodes);
    print_findings(object.add("inputs", ports_json(graph.inputs()))
                       .add("outputs", ports_json(graph.outputs()))
                       .add("failures", Json::array()));
  } else {
    print_part(part.model, model, path);
  }
  return 0;
}

}  // namespace

Command extract_command() {
  return {"extract",
          "Write the part of the model between some values",
          Command::Takes::Model,
          {option("-o,--output", "FILE", "Write the part here").required(),
           repeated("--from", "VALUE", "An input of the part; by default, those of the model that it needs"),
           repeated("--to", "VALUE", "An output of the part; by default, the model's"),
           flag("--json", "Print the summary as JSON")},
          run_extract};
}

}  // namespace onnxray::cli
