// Model::save and Model::to_bytes.

#include <fmt/core.h>

#include "io/model_writer.h"

namespace onnxray {
namespace io {
namespace {

constexpr size_t usual_bytes_per_node = 768;

/// A model, laid out for saving.
struct Layout {
  MessageWriter message;
  std::optional<DataPlacement> placement;
  std::string data_path;
};

Layout lay_out(const Model& model, const std::string& path, bool moves_weights) {
  // The data gets a name of its own if the usual one is in use: the old model must stay whole until it is replaced.
  for (size_t attempt = 0;; ++attempt) {
    Layout layout;
    layout.data_path = attempt == 0 ? path + ".data" : fmt::format("{}.{}.data", path, attempt);
    DataPlacement& placement =
        layout.placement.emplace(path, std::filesystem::path(layout.data_path).filename(), moves_weights);
    layout.message.reserve(usual_bytes_per_node * model.node_capacity());
    ModelWriter(layout.message, &placement).write_model(model);
    if (placement.reads_from(path)) throw Error(path, "this file holds the model's external data");
    if (placement.is_empty() || !placement.reads_from(layout.data_path)) return layout;
  }
}

}  // namespace
}  // namespace io

std::string Model::to_bytes() const {
  io::MessageWriter message;
  io::ModelWriter(message, nullptr).write_model(*this);
  return message.to_string();
}

void Model::save(const std::string& path, const SaveOptions& options) const {
  io::OutputFile file(path);
  io::Layout layout;
  if (file.is_stream()) {
    io::ModelWriter(layout.message, nullptr).write_model(*this);
  } else {
    layout = io::lay_out(*this, path, false);
    if (layout.message.size() > options.max_file_bytes) layout = io::lay_out(*this, path, true);
  }
  if (layout.message.size() > std::max(options.max_file_bytes, SaveOptions().max_file_bytes)) {
    throw Error(path,
                fmt::format("the model would take {} bytes here, more than protobuf reads", layout.message.size()));
  }
  std::optional<io::OutputFile> data;
  if (layout.placement && !layout.placement->is_empty()) layout.placement->write(data.emplace(layout.data_path));
  file.write_each(layout.message.pieces());

  // The only copy of a model is replaced only by one that would outlast a power failure.
  std::error_code absent;
  if (std::filesystem::equivalent(path, store_->path, absent)) {
    if (data) data->flush();
    file.flush();
  }
  if (data) data->commit();
  file.commit();
}

}  // namespace onnxray
