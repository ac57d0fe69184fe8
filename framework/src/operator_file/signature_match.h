#pragma once

#include "onnxray/shape_context.h"
#include "onnxray/source_kernel.h"
#include "operator_file/expression.h"
#include "operator_file/signature.h"

namespace onnxray::operator_file {

/// What the names of a signature stand for at one node.
class SignatureMatch final : public Meanings {
 public:
  /// For a shape rule: requires all that the signature says of the inputs.
  SignatureMatch(const Signature& signature, ShapeContext& node);
  /// For a node that the rule has accepted.
  SignatureMatch(const Signature& signature, const LaunchContext& node);

  /// Sets the outputs. What they have already, from a body, must agree.
  void set_outputs();

  [[nodiscard]] Dim size(const Reference& reference) const override;
  [[nodiscard]] bool has_text(const std::string& attribute, const std::string& text) const override;
  /// The sizes that `...name` stands for, if their number is known.
  [[nodiscard]] std::optional<Shape> group(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, ElementType>& type_variables() const { return types_; }
  /// Of the first tensor of that name; unknown if the node omits it.
  [[nodiscard]] Type type_of(const std::string& tensor) const;

 private:
  /// An axis that is checked once all names are bound.
  struct Check {
    const std::string* text;
    std::string axis;
    Dim size;
  };

  void bind_attributes();
  void choose_case();
  [[nodiscard]] Truth fits(const Case& own) const;
  void bind_inputs();
  void bind_input(const TensorPattern& pattern, size_t index);
  void bind_type(const TensorPattern& pattern, const TensorForm& form, ElementType found);
  void bind_shape(const TensorPattern& pattern, const TensorForm& form, const Shape& shape);
  void check_inputs();
  [[nodiscard]] ElementType element_type(const TensorForm& form) const;
  [[nodiscard]] std::optional<Shape> output_shape(const TensorForm& form, const std::optional<Shape>& computed);
  [[nodiscard]] Dim output_size(const std::string& text, const Dim& computed);
  /// The positions of the tensors that the node has for one pattern.
  [[nodiscard]] std::vector<size_t> present(size_t position, bool are_outputs) const;
  [[nodiscard]] const Type& input_type(size_t index) const;

  const Signature& signature_;
  const NodeContext& node_;
  ShapeContext* rule_ = nullptr;
  const LaunchContext* launch_ = nullptr;
  const Case* case_ = nullptr;
  std::map<std::string, Dim> sizes_;
  std::map<std::string, Shape> groups_;
  std::map<std::string, ElementType> types_;
  std::vector<Check> checks_;
};

}  // namespace onnxray::operator_file
