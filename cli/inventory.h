#pragma once

#include "onnxray/model.h"

namespace onnxray::cli {

/// What the graphs and function bodies of a model hold; a body counts once, however often it is called.
struct Inventory {
  int64_t nodes = 0;
  int64_t subgraphs = 0;
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  std::map<std::string, int64_t> operators;

  explicit Inventory(const Model& model);
  [[nodiscard]] std::vector<std::pair<std::string, int64_t>> most_used_first() const;

 private:
  void add(const Model& model);
  void add(const StoredTensor& tensor);
};

/// The producer, versions and sizes, each with a label.
std::vector<std::pair<std::string, std::string>> model_facts(const Model& model, const Inventory& inventory);

}  // namespace onnxray::cli
