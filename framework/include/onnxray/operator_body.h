#pragma once

#include "onnxray/registry.h"

namespace onnxray {

/// Functions that stand for the operators of their names, and give those a shape rule and a reference kernel.
///
///     const char* text = R"(<domain: "vendor"> Twice (x) => (y) { y = Add(x, x) })";
///     const OperatorBodies bodies(registry, parse_functions(text));
///     bodies.define(registry.op("vendor", "Twice"), bodies.functions()[0]);
class ONNXRAY_API OperatorBodies {
 public:
  /// The functions may call each other, and use the operators that `registry` has now.
  OperatorBodies(const Registry& registry, std::vector<Function> functions);

  [[nodiscard]] const std::vector<Function>& functions() const;
  /// Gives an operator the attributes, rule and kernel of its function, and that as its decomposition. It is
  /// deterministic if all nodes there are.
  OperatorBuilder define(OperatorBuilder op,
                         const Function& function) const;  // NOLINT(modernize-use-nodiscard): chains
  /// The rule alone, for one that does more.
  void infer(ShapeContext& node) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace onnxray
