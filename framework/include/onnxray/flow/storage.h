#pragma once

// Which values have one storage in a runtime that copies nothing for a view, and which output fits over which input.
// aliases.h has the wider question: what some runtime may share.

#include "onnxray/model.h"
#include "onnxray/operator.h"

namespace onnxray {

class Registry;
class ShapeInference;

/// The views of all graphs and calls. A value that is no view owns its storage.
class ONNXRAY_API SharedStorage {
 public:
  /// `may_share` lets a runtime copy for some views, as it must where the two have unlike layouts.
  SharedStorage(const Registry& registry, const Model& model, const std::function<bool(const Value&)>& may_share = {});

  /// The input of its node that it is a view of, or null.
  [[nodiscard]] const Value* viewed(const Value& value) const { return links_[value].viewed; }
  /// The value at the end of that chain.
  [[nodiscard]] const Value& owner(const Value& value) const {
    return links_[value].owner != nullptr ? *links_[value].owner : value;
  }

 private:
  struct Link {
    const Value* viewed = nullptr;
    const Value* owner = nullptr;
  };
  ValueMap<Link> links_;
};

/// An output that may take over the storage of an input of its node; both by position.
struct Reuse {
  /// The input's bytes against the output's. With `Greater` the two have as many elements, of unlike widths.
  enum class Kind : uint8_t { Equal, Greater };

  uint32_t output = 0;
  uint32_t input = 0;
  Kind kind = Kind::Equal;

  /// As in annotations: `0:1:equal`.
  [[nodiscard]] std::string to_string() const {
    return std::to_string(output) + ':' + std::to_string(input) + (kind == Kind::Equal ? ":equal" : ":greater");
  }
  bool operator==(const Reuse&) const = default;
};

/// Whether two values are known to, or may, have one storage.
using SharesStorage = std::function<bool(const Value&, const Value&)>;

/// The inputs that `output` can be written over: `is_free` passes for the input, the operator allows it, the sizes are
/// proved to fit, and the node does not need that storage in another role. Only the first 16 inputs are tried, which
/// keeps the time for a very wide node linear.
ONNXRAY_API std::vector<Reuse> overwritable_inputs(const Node& node, const Operator& definition, size_t output,
                                                   const ShapeInference& shapes,
                                                   const std::function<bool(const Value&)>& is_free,
                                                   const SharesStorage& shares_storage);

}  // namespace onnxray
