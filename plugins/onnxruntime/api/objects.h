#pragma once

// What stands behind the opaque pointers of ONNX Runtime's C API.

#include <onnxruntime_c_api.h>

#include <deque>

#include "onnxray/kernel_context.h"

static_assert(ORT_API_VERSION >= 18);

struct OrtStatus {
  OrtErrorCode code;
  std::string message;
};

struct OrtCustomOpDomain {
  std::string name;
  std::vector<const OrtCustomOp*> operators = {};
};

/// Collects what a library registers. The domains are the library's, which may add to them until it returns.
struct OrtSessionOptions {
  std::vector<const OrtCustomOpDomain*> domains;
};

struct OrtValue {
  onnxray::Tensor tensor;
};

struct OrtTensorTypeAndShapeInfo {
  onnxray::ElementType element_type = onnxray::ElementType::Unknown;
  onnxray::Sizes sizes = {};            ///< negative where it is no number
  std::vector<std::string> names = {};  ///< of such sizes; may be shorter
  bool has_rank = true;

  static OrtTensorTypeAndShapeInfo of(const onnxray::Type& type);
};

struct OrtTypeInfo {
  OrtTensorTypeAndShapeInfo tensor;
};

struct OrtMemoryInfo {
  std::string name = "Cpu";
  OrtAllocatorType allocator = OrtDeviceAllocator;
  int id = 0;
  OrtMemType memory = OrtMemTypeDefault;

  bool operator==(const OrtMemoryInfo&) const = default;
};

struct OrtLogger {};

struct OrtOpAttr {
  const onnxray::Attribute* attribute;
  uint32_t version;  ///< of the API that its reader was built for
};

struct OrtKernelInfo {
  const onnxray::Node* node;
  std::vector<OrtTensorTypeAndShapeInfo> inputs = {};
  std::vector<OrtTensorTypeAndShapeInfo> outputs = {};
  std::map<size_t, OrtValue> constants = {};
};

struct OrtKernelContext {
  onnxray::KernelContext& node;
  /// The input whose memory an output shares in ONNX Runtime, for those that the kernel has not yet asked for.
  std::map<size_t, size_t> aliases;
  mutable std::deque<OrtValue> lent = {};
};

struct OrtShapeInferContext {
  std::vector<OrtOpAttr> attributes;
  std::vector<OrtTensorTypeAndShapeInfo> inputs;
  mutable std::vector<std::optional<OrtTensorTypeAndShapeInfo>> outputs;
};

namespace onnxray::ort {

// These throw Error for a type that the two number differently.
ElementType from_ort(ONNXTensorElementDataType type);
ONNXTensorElementDataType to_ort(ElementType type);

/// Takes a status that a library returned, and throws it as an Error.
void throw_if_failed(OrtStatus* status);

/// Stands in for `OrtGetApiBase`.
const OrtApiBase* api_base() noexcept;
const OrtApi& api();

}  // namespace onnxray::ort
