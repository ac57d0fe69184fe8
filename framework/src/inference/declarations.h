#pragma once

#include <deque>
#include <unordered_map>

#include "onnxray/model.h"

namespace onnxray::inference {

class Inferrer;

/// The type of each value as it goes into a file.
///
/// Readers want sizes under the model's names, but a runtime acts on what it reads: it folds numbers, infers into
/// branches that never run, and hands the memory of one value to another whose shape is spelled alike. Where that would
/// be unsafe, a size gets a term such as `+ 0*2`, which changes its spelling and nothing else.
class Declarations {
 public:
  /// `spelled` gives the expressions, and `proved` what holds in every run. They may be one inferrer.
  Declarations(const Inferrer& spelled, const Inferrer& proved);

  [[nodiscard]] const Type& operator[](const Value& value) const { return *types_[value]; }
  /// Whether its rank is only the file's word.
  [[nodiscard]] bool has_declared_rank(const Value& value) const;
  [[nodiscard]] const Inferrer& spelled() const { return spelled_; }

 private:
  /// What a runtime must not learn about a value, lest it refuse the model or infer a wrong size. New numbers are those
  /// that the file does not declare yet.
  enum class Withheld : uint8_t { Nothing, NewNumbers, Numbers, Rank };

  void withhold_sources(const Graph& graph, Withheld what);
  void withhold_sources(std::vector<const Value*> pending, Withheld what);
  void withhold_from_misleading_nodes();
  void withhold_around_subgraphs(const std::vector<const Graph*>& graphs);
  [[nodiscard]] Type reconciled(const Type& spelled, const Type& proved, Withheld withheld);
  [[nodiscard]] Type declaration_of(const Value& value);
  void declare(const Graph& graph);
  [[nodiscard]] Dim text_of(const Dim& size);
  /// `size` in a spelling that no other `proved` size has.
  [[nodiscard]] Dim set_apart(const Dim& size, const Dim& proved);

  const Inferrer& spelled_;
  const Inferrer& proved_;
  std::deque<Type> distinct_types_ = {Type()};
  ValueMap<const Type*> types_;
  ValueMap<Withheld> withheld_;
  std::unordered_map<Dim, Dim> texts_;
  std::unordered_map<Dim, std::unordered_map<Dim, size_t>> variants_;
};

}  // namespace onnxray::inference
