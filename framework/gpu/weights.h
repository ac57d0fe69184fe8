#pragma once

#include "onnxray/execution/program.h"
#include "onnxray/gpu/device.h"

namespace onnxray::gpu {

/// `tensor` with elements of the float type `type`; itself if it has them.
Tensor converted(const Tensor& tensor, ElementType type);

/// The constants of a program on the device. Each is uploaded or packed once, when it is first needed.
/// Safe to use from several threads.
class Weights {
 public:
  Weights(Context& context, const execution::Program& program) : context_(&context), program_(&program) {}

  /// Whether it is a tensor that all runs share.
  [[nodiscard]] bool has(const Value& value) const;
  /// The element type and sizes of such a value.
  [[nodiscard]] std::pair<ElementType, Sizes> outline(const Value& value) const;
  /// Such a value on the host. Only small ones are kept there.
  [[nodiscard]] Tensor content(const Value& value) const;
  /// A copy on the device that is not kept.
  [[nodiscard]] BufferPtr copy(const Value& value) const;
  [[nodiscard]] BufferPtr buffer(const Value& value);
  /// Tells the value from all others, for a key. Its id does not, as the body of each call counts from 0.
  [[nodiscard]] static std::string key_of(const Value& value);
  /// What `make` gave when it was first called for this key.
  [[nodiscard]] BufferPtr kept(const std::string& key, const std::function<BufferPtr()>& make);

 private:
  Context* context_;
  const execution::Program* program_;
  std::recursive_mutex lock_;
  std::unordered_map<std::string, BufferPtr> buffers_;
};

}  // namespace onnxray::gpu
