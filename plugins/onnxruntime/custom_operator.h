#pragma once

#include "api/objects.h"
#include "onnxray/operator.h"

namespace onnxray::ort {

/// The inputs or the outputs of a custom operator.
struct Parameters {
  struct Entry {
    ONNXTensorElementDataType type;  ///< undefined: any
    OrtCustomOpInputOutputCharacteristic presence;
  };

  std::vector<Entry> entries;
  size_t least_variadic = 0;

  /// The one that stands for this position of a node, or null.
  [[nodiscard]] const Entry* at(size_t position) const;
  /// Whether `is_present` passes for all that are required, and for no position that has no entry.
  [[nodiscard]] bool admits(size_t count, const std::function<bool(size_t)>& is_present) const;
  /// `(float, optional int64, any...)`
  [[nodiscard]] std::string to_string() const;
};

/// What a library states of one implementation of an operator. It may have several, as for other types.
struct CustomOperator {
  CustomOperator(std::string domain, const OrtCustomOp& op);

  /// A struct of an older version ends before the newer members.
  [[nodiscard]] bool has_shape_function() const { return op->version >= 17 && op->InferOutputShapeFn != nullptr; }

  const OrtCustomOp* op;
  std::string domain;
  std::string name;
  bool is_for_cpu = true;
  bool has_mixed_outputs = false;  ///< its variadic outputs may each have another type
  OpsetRange opsets = {1};
  Parameters inputs;
  Parameters outputs;
  std::map<size_t, size_t> aliases;  ///< the input whose memory an output shares
};

/// All implementations of an operator, those for the CPU first.
using Overloads = std::vector<CustomOperator>;

/// Those that suit the node. `types` has one for each input, which may be unknown. Fails if none does.
std::vector<const CustomOperator*> suitable(const Overloads& overloads, const NodeContext& node,
                                            const std::vector<ElementType>& types);

/// The shape rule and the kernel.
void infer_outputs(const Overloads& overloads, ShapeContext& node);
void run_kernel(const Overloads& overloads, KernelContext& node);

}  // namespace onnxray::ort
