// Model::save and Model::to_bytes.

#include <fmt/core.h>

#include "io/model_writer.h"
#include "onnxray/model_files.h"

namespace onnxray {
namespace io {
namespace {

constexpr size_t usual_bytes_per_node = 768;

/// A model, laid out for saving.
struct Layout {
  MessageWriter message;
  std::optional<DataPlacement> placement;
  std::string data_path;  ///< empty if no data file needs to be written
};

Layout lay_out(const Model& model, const std::string& path, bool moves_weights) {
  // A file that exists is never replaced: any model may have its weights there, even if the old one at `path` does.
  for (size_t attempt = 0;; ++attempt) {
    Layout layout;
    const std::string data_path = attempt == 0 ? path + ".data" : fmt::format("{}.{}.data", path, attempt);
    DataPlacement& placement =
        layout.placement.emplace(path, std::filesystem::path(data_path).filename().string(), moves_weights);
    layout.message.reserve(usual_bytes_per_node * model.node_capacity());
    ModelWriter(layout.message, &placement).write_model(model);
    if (placement.is_empty()) return layout;
    if (placement.is_location_in_use()) continue;
    if (placement.is_written_at(data_path)) return layout;
    std::error_code absent;
    if (std::filesystem::exists(std::filesystem::symlink_status(data_path, absent))) continue;
    if (has_external_data_in(model, data_path)) continue;
    layout.data_path = data_path;
    return layout;
  }
}

}  // namespace
}  // namespace io

std::string Model::to_bytes() const {
  check_files(*this);
  io::MessageWriter message;
  io::ModelWriter(message, nullptr).write_model(*this);
  return message.to_string();
}

void Model::save(const std::string& path, const SaveOptions& options) const {
  check_files(*this);
  refuse_to_replace_weights(*this, path);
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
  if (!layout.data_path.empty()) layout.placement->write(data.emplace(layout.data_path));
  file.write_each(layout.message.pieces());

  // The only copy of a model is replaced only by one that would outlast a power failure.
  const std::optional<io::FileVersion> old = io::FileVersion::at(path);
  const std::optional<io::FileVersion> source = io::FileVersion::at(store_->path);
  if (old && source && old->is_same_file(*source)) {
    if (data) data->flush();
    file.flush();
  }
  if (data) data->commit_as_new();
  file.commit();
}

}  // namespace onnxray
