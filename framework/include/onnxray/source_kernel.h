#pragma once

#include "onnxray/node_context.h"
#include "onnxray/operator.h"
#include "onnxray/options.h"

namespace onnxray {

/// A node with the types of its inputs and outputs. That of an omitted one is unknown.
class ONNXRAY_API LaunchContext : public NodeContext {
 public:
  LaunchContext(const Node& node, const Operator& definition, std::span<const Type> inputs,
                std::span<const Type> outputs)
      : NodeContext(node, definition), inputs_(inputs), outputs_(outputs) {}

  [[nodiscard]] const Type& input_type(size_t index) const;
  [[nodiscard]] const Type& output_type(size_t index) const;
  /// These fail unless every extent is a number, as it is for a launch. Tensors are dense; strides count elements.
  [[nodiscard]] Sizes input_shape(size_t index) const;
  [[nodiscard]] Sizes output_shape(size_t index) const;
  [[nodiscard]] Sizes input_strides(size_t index) const;
  [[nodiscard]] Sizes output_strides(size_t index) const;

 private:
  std::span<const Type> inputs_;
  std::span<const Type> outputs_;
};

/// How a kernel is built and called for one node at one size.
struct Launch {
  struct Input {
    size_t index;
  };
  struct Output {
    size_t index;
  };
  /// A pointer to a tensor's first element, a 64-bit integer, a float, or a pointer to 64-bit integers.
  using Argument = std::variant<Input, Output, int64_t, float, Sizes>;

  Sizes global;  ///< work items along one to three axes
  std::vector<Argument> arguments;
  Sizes local = {};  ///< the work-group; empty leaves it to the backend
  /// Macros that name element types, which the backend spells in its language; and plain ones.
  std::map<std::string, ElementType, std::less<>> types = {};
  TextMap macros = {};
  /// Of the arguments, by position. A WGSL kernel knows its tensors and lists by these.
  std::vector<std::string> names = {};
};

/// A kernel as source text, which a backend compiles for its device. `Registry::add_kernel` takes one.
/// It is used in place of the backend's own kernel, and of those added before it. Its outputs overlap no input.
struct SourceKernel {
  std::string backend;
  std::string domain;
  std::string name;  ///< of the operator
  OpsetRange opsets = {};

  std::string source;
  std::string file = {};  ///< where the source is from, for the compiler's messages
  std::string entry;      ///< the function to call
  std::function<Launch(const LaunchContext&)> launch;
  /// The condition that a node does not meet, or nothing. Asked at load, when sizes may be symbols.
  std::function<std::optional<std::string>(const LaunchContext&)> refuses = {};
};

}  // namespace onnxray
