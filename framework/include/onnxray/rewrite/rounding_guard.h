#pragma once

// When a rewrite or a kernel may round otherwise than the model's own nodes do.

#include "onnxray/rewrite.h"
#include "onnxray/rounding.h"

namespace onnxray::rewrites {

/// Which discontinuities (onnxray/rounding.h) forbid a change of rounding.
enum class Discontinuities {
  /// For a model that is written: it has to agree with the original in one and the same runtime.
  All,
  /// For a backend. A trained layer sums in an order that each runtime chooses, so no last bit behind it is the
  /// model's own. Nor does a quantizer count that feeds such a layer.
  BeforeLayers,
};

/// It looks at the model when it is first asked, which has to be before any new node is made.
class ONNXRAY_API RoundingGuard {
 public:
  using TypeOf = std::function<const Type&(const Value&)>;

  RoundingGuard(const Registry& registry, const Model& model, TypeOf type_of, Discontinuities guarded);
  explicit RoundingGuard(const RewriteContext& context, Discontinuities guarded = Discontinuities::All);

  /// Whether the last bits of the node's outputs may change.
  [[nodiscard]] bool allows(const Node& node) const;
  /// Whether the node is a trained layer: it sums many products with weights that `look_trained`.
  [[nodiscard]] bool is_layer(const Node& node) const;

 private:
  [[nodiscard]] RoundingReach trace() const;

  const Registry* registry_;
  const Model* model_;
  TypeOf type_of_;
  Discontinuities guarded_;
  mutable std::optional<RoundingReach> reach_;
};

/// What a rewrite's option `behind_layers` asks for.
inline Discontinuities guarded_by_option(const RewriteContext& context) {
  return context.option<bool>("behind_layers") ? Discontinuities::BeforeLayers : Discontinuities::All;
}

/// False for weights that were made by hand, such as ones, zeros and halves, whose sums may be exact.
ONNXRAY_API bool look_trained(const StoredTensor& weights);
/// Whether every runtime gives these results of the operator bit for bit.
ONNXRAY_API bool is_rounded_alike(const Operator& definition, std::span<const Datum> inputs,
                                  std::span<const Datum> outputs);
/// Whether `number` is 0, or one that `type` holds with all of its precision: no subnormal, infinity or NaN.
ONNXRAY_API bool holds_in_full(ElementType type, double number);
/// Whether adding `a` and then `b` wipes out low bits that adding their sum would keep. Models round in this way.
ONNXRAY_API bool terms_cancel(double a, double b);

}  // namespace onnxray::rewrites
