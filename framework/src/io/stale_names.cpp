#include "io/stale_names.h"

#include <algorithm>
#include <utility>

#include "graph/store.h"
#include "schema.pb.h"

namespace onnxray::io {

bool mark_as_rewritten(Model& model) {
  detail::Store& store = detail::fields(model);
  if (std::exchange(store.is_rewritten, true)) return false;
  for (const Field& field : Fields(store.source)) {
    if (field.number == schema::Model::kTrainingInfoFieldNumber) return true;
  }
  return false;
}

void write_quantization_annotations(MessageWriter& out, int field, const Graph& graph) {
  const auto is_there = [&](const std::string& name) { return graph.find(name) != nullptr; };
  for (const Field& stored : Fields(detail::fields(graph).source)) {
    schema::Quantization annotation;
    if (stored.number != field || !parses_into(annotation, stored.payload)) continue;
    if (is_there(annotation.tensor_name()) &&
        std::ranges::all_of(annotation.parameter(), is_there, &schema::Entry::value)) {
      out.put_bytes(field, stored.payload);
    }
  }
}

void write_device_configurations(MessageWriter& out, int field, const Node& node) {
  const auto is_stale = [&](const schema::DeviceConfiguration::Sharding& sharding) {
    const auto is_named = [&](const Value* value) {
      return value != nullptr && value->name() == sharding.tensor_name();
    };
    return std::ranges::none_of(node.inputs(), is_named) && std::ranges::none_of(node.outputs(), is_named);
  };
  for (const Field& stored : Fields(detail::fields(node).source)) {
    schema::DeviceConfiguration configuration;
    if (stored.number != field || !parses_into(configuration, stored.payload)) continue;
    auto& shardings = *configuration.mutable_sharding();
    shardings.erase(std::remove_if(shardings.begin(), shardings.end(), is_stale), shardings.end());
    out.put_bytes(field, configuration.SerializeAsString());
  }
}

}  // namespace onnxray::io
