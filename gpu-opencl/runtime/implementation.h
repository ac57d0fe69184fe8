#pragma once

// What the backend knows about an operator: whether it can run a node, and how. Views need no implementation.

#include <map>

#include "onnxray/source_kernel.h"
#include "runtime/step.h"

namespace onnxray::opencl {

/// Which element types an implementation takes, in all outputs and in the inputs that are not read on the host.
enum class Types {
  Floats,      ///< float, float16 and bfloat16
  Computable,  ///< those, bool, and integers of 8 to 64 bits
  Movable,     ///< all of 8 to 64 bits
  Packed,      ///< those, and the narrower ones
};

[[nodiscard]] bool is_among(ElementType type, Types types);

/// A node as it is known at load: sizes may be symbols, and ranks unknown. Floats are as the model has them.
class Query : public LaunchContext {
 public:
  Query(const LaunchContext& node, std::vector<bool> constants)
      : LaunchContext(node), constants_(std::move(constants)) {}

  [[nodiscard]] bool is_constant(size_t input) const { return input < constants_.size() && constants_[input]; }

 private:
  std::vector<bool> constants_;
};

/// The condition that a node does not meet, as `it has 3 spatial axes, and only 1 or 2 are supported`; or nothing.
using Refusal = std::optional<std::string>;

struct Implementation {
  std::function<void(StepRecorder&)> record;
  Types types = Types::Floats;
  /// Inputs that `record` reads by `StepRecorder::known`: axes, pads, scales. If one is data, the node is recorded in
  /// each run.
  Positions host_inputs = {};
  /// Asked at load, after the types are accepted. If a rank is unknown then, it is asked again in the run.
  std::function<Refusal(const Query&)> refuses = {};
  /// What `refuses` asks for, in a few words, for the table of operators.
  std::string conditions = {};
  /// The launches are right if output 0 is the memory of an input that the definition lets it overwrite.
  bool in_place = false;
  OpsetRange opsets = {};
};

class Implementations {
 public:
  /// The default domain is "".
  void add(std::string_view domain, std::string_view name, Implementation implementation);
  /// Null if there is none.
  [[nodiscard]] const Implementation* find(std::string_view domain, std::string_view name, int opset) const;

 private:
  std::multimap<std::string, Implementation, std::less<>> by_key_;
};

}  // namespace onnxray::opencl
