#pragma once

// What is assumed of a model's input sizes, as opposed to proved.

#include "inference/symbols.h"

namespace onnxray::inference {

class Assumptions {
 public:
  /// Collects the named dimensions of the model's inputs. Throws Error if `options` name another, or an empty range.
  Assumptions(const Model& model, const InferenceOptions& options);

  /// The type that an input of the main graph is declared or said to have.
  [[nodiscard]] const Type& input_type(const Value& input) const;
  [[nodiscard]] const std::vector<std::pair<std::string, Interval>>& dims() const { return dims_; }
  [[nodiscard]] Names names() const;
  /// The symbol or number that an input dimension stands for; unknown for other names.
  [[nodiscard]] Dim find(std::string_view name) const;
  /// Lets an input dimension be 0.
  void allow_empty(std::string_view name);

  /// See ShapeContext::assume_within.
  bool assume_within(const Facts& facts, const Dim& value, Interval range);
  void forget_limits() { limits_.clear(); }
  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  void collect(const Type& type, bool in_container);
  void set_range(size_t position, Interval range);
  [[nodiscard]] bool breaks_only_when_huge(const Facts& facts, const Condition& limit) const;

  const InferenceOptions* options_;
  std::vector<std::pair<std::string, Interval>> dims_;
  std::vector<Dim> sizes_;
  std::map<std::string, size_t, std::less<>> positions_;
  Names item_names_;
  std::vector<Condition> limits_;
};

}  // namespace onnxray::inference
