#pragma once

// The changes that let a node take other sizes.

#include <functional>
#include <map>

#include "free_sizes/layout.h"
#include "onnxray/model.h"

namespace onnxray::free_sizes {

/// One element of a list of sizes: a number, times some sizes that a run reads.
struct SizeEntry {
  int64_t number = 1;
  Layout factors = {};
  /// In place of those: the element that the node's present list has here.
  bool is_kept = false;
};
using SizeList = std::vector<SizeEntry>;

/// The entry for an axis of this frozen size, on which `factors` lie.
SizeEntry entry_for(int64_t frozen, Layout factors);

/// A constant that repeats itself along the freed sizes.
struct Repetition {
  Tensor part;       ///< what is repeated, with an axis of size 1 for each factor
  SizeList repeats;  ///< for each axis of `part`
  SizeList shape;    ///< of the whole
};
/// Nothing if the tensor varies along one of the factors.
std::optional<Repetition> find_repetition(const Tensor& tensor, const Layout& layout);

class Editor {
 public:
  explicit Editor(Model& model) : model_(&model) {}

  /// Gives the node this list as an input.
  void set_sizes(const Node& node, size_t input, const SizeList& sizes);
  /// Turns the node into a Reshape of its first input.
  void reshape(const Node& node, const SizeList& target);
  void repeat(const Node& node, size_t input, const Repetition& repetition);
  /// Has a Gather or GatherND index each row by itself. `rows` is the outermost factor of its data, frozen at 1.
  void gather_by_rows(const Node& node, const Factor& rows, size_t data_rank, size_t index_rank);

 private:
  const Value& add(const Node& user, const char* op, const std::vector<ValueRef>& inputs,
                   std::vector<Attribute> attributes = {});
  const Value& element_of(const Node& user, const Value& list, size_t index);
  const Value& write(const Node& user, const SizeList& sizes, const Value* present = nullptr);

  Model* model_;
  std::map<std::pair<const Value*, size_t>, const Value*> read_sizes_;
};

using Edit = std::function<void(Editor&)>;

}  // namespace onnxray::free_sizes
