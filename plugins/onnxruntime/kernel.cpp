// Making a library's kernel once for each node, and calling it.

#include "custom_operator.h"

namespace onnxray::ort {
namespace {

OrtTensorTypeAndShapeInfo declared_info(const Value* value, ElementType type) {
  if (value == nullptr) return {};
  return OrtTensorTypeAndShapeInfo::of(Type::tensor(type, value->declared_type().shape));
}

/// A fixed initializer, or the tensor of a Constant node, is what ONNX Runtime calls constant.
bool is_constant_input(const Value& value) {
  const Node* producer = value.producer();
  return producer != nullptr ? producer->domain().empty() && producer->op_type() == "Constant"
                             : value.is_fixed_initializer();
}

OrtKernelInfo kernel_info(const KernelContext& context, const std::vector<ElementType>& types) {
  const Node& node = context.node();
  OrtKernelInfo info{&node};
  for (size_t i = 0; i < types.size(); ++i) {
    info.inputs.push_back(declared_info(node.input(i), types[i]));
    if (node.input(i) == nullptr || !is_constant_input(*node.input(i))) continue;
    const TensorPtr& stored = node.input(i)->initializer();
    const Tensor& tensor = info.constants[i].tensor = stored ? stored->load() : context.input(i).clone();
    info.inputs.back() = {types[i], tensor.shape()};
  }
  for (size_t i = 0; i < context.output_count(); ++i)
    info.outputs.push_back(declared_info(node.output(i), context.output_type(i).element_type));
  return info;
}

/// As in ONNX Runtime, it may run on several threads at once.
class LibraryKernel {
 public:
  LibraryKernel(const CustomOperator& overload, OrtKernelInfo info)
      : op_(*overload.op), aliases_(overload.aliases), info_(std::move(info)) {
    if (op_.version >= 16 && op_.CreateKernelV2 != nullptr) {
      throw_if_failed(op_.CreateKernelV2(&op_, &api(), &info_, &kernel_));
    } else {
      kernel_ = op_.CreateKernel(&op_, &api(), &info_);
    }
  }
  LibraryKernel(const LibraryKernel&) = delete;
  LibraryKernel& operator=(const LibraryKernel&) = delete;
  ~LibraryKernel() { op_.KernelDestroy(kernel_); }

  void run(KernelContext& node) const {
    OrtKernelContext context{node, aliases_};
    if (op_.version >= 16 && op_.KernelComputeV2 != nullptr) {
      throw_if_failed(op_.KernelComputeV2(kernel_, &context));
    } else {
      op_.KernelCompute(kernel_, &context);
    }
  }

 private:
  const OrtCustomOp& op_;
  std::map<size_t, size_t> aliases_;
  OrtKernelInfo info_;  ///< kernels keep pointers to it
  void* kernel_ = nullptr;
};

std::unique_ptr<LibraryKernel> make_kernel(const Overloads& overloads, const KernelContext& node) {
  std::vector<ElementType> types(node.input_count());
  for (size_t i = 0; i < types.size(); ++i) {
    if (node.has_input(i)) types[i] = node.input(i).element_type();
  }
  const CustomOperator& overload = *suitable(overloads, node, types)[0];
  if (!overload.is_for_cpu) node.fail("the library's kernel for these types is not for the CPU");
  return std::make_unique<LibraryKernel>(overload, kernel_info(node, types));
}

}  // namespace

void run_kernel(const Overloads& overloads, KernelContext& node) {
  node.state_of({}, [&] { return make_kernel(overloads, node); })->run(node);
}

}  // namespace onnxray::ort
