#include "onnxray/model_files.h"

#include <algorithm>
#include <set>

#include "graph/store.h"
#include "io/file_tensor.h"

namespace onnxray {
namespace {

/// A host can move tensors and functions from one model into another, so there may be several.
void collect_sources(const Model& model, std::set<const io::Source*>& sources) {
  const auto add_tensor = [&](const TensorPtr& tensor) {
    if (const auto* lazy = dynamic_cast<const io::LazyTensor*>(tensor.get())) sources.insert(lazy->source().get());
  };
  const auto add_attribute = [&](const Attribute& attribute) {
    if (const auto* one = std::get_if<TensorPtr>(&attribute.value)) add_tensor(*one);
    if (const auto* many = std::get_if<std::vector<TensorPtr>>(&attribute.value)) {
      std::ranges::for_each(*many, add_tensor);
    }
  };
  const detail::Store& store = detail::fields(model);
  for (const io::SourcePtr& source : store.source_owners) sources.insert(source.get());
  if (store.is_as_read) return;
  for (const Value* value : store.values) add_tensor(value->initializer());
  for (const Node* node : store.nodes) std::ranges::for_each(node->attributes(), add_attribute);
  for (const Function& function : model.functions()) {
    std::ranges::for_each(function.attributes, add_attribute);
    collect_sources(*function.body, sources);
  }
}

std::set<const io::Source*> sources_of(const Model& model) {
  std::set<const io::Source*> sources;
  collect_sources(model, sources);
  return sources;
}

}  // namespace

bool has_external_data_in(const Model& model, const std::string& path) {
  return std::ranges::any_of(sources_of(model), [&](const io::Source* source) { return source->folder.lists(path); });
}

std::vector<std::string> missing_external_data(const Model& model) {
  std::set<std::string> locations;
  for (const io::Source* source : sources_of(model)) {
    for (std::string& location : source->folder.missing()) locations.insert(std::move(location));
  }
  return {locations.begin(), locations.end()};
}

void refuse_to_replace_weights(const Model& model, const std::string& path) {
  if (has_external_data_in(model, path)) throw Error(path, "this file holds the model's external data");
  const std::string name = std::filesystem::path(path).filename().string();
  const bool is_named_as_data = name.find(".onnx_data") != std::string::npos ||
                                (name.find(".onnx.") != std::string::npos && name.ends_with(".data"));
  if (is_named_as_data && io::FileVersion::at(path)) {
    throw Error(path, "this is named as a model's external data; delete it first if it is to be replaced");
  }
}

void check_files(const Model& model) {
  for (const io::SourcePtr& source : detail::fields(model).source_owners) {
    source->file->check();
    source->folder.check();
  }
}

void own_files(const Model& model) {
  for (const io::Source* source : sources_of(model)) {
    source->file->own();
    source->folder.own();
  }
}

}  // namespace onnxray
