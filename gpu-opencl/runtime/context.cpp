#include "runtime/context.h"

#include <fmt/format.h>

#include <array>
#include <sstream>

#include "runtime/kernel_text.h"
#include "runtime/parameters.h"
#include "runtime/queue.h"

namespace onnxray::opencl {
namespace {

/// Users' kernels that nothing uses are dropped beyond this number. Only macros that follow sizes make so many.
constexpr size_t most_kernels = 512;

using gpu::mebibytes;

constexpr gpu::FunctionSyntax function_syntax = {"INLINE V $0($1)", "V $0", "const V $0 = $1;", "(V)"};

Error compile_error(cl_program program, cl_device_id device, const std::string& entry) {
  std::istringstream log(queried_text(
      [&](auto... rest) { return clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, rest...); }));
  Diagnostic problem{"", fmt::format("the OpenCL kernel {} does not compile", in_quotes(entry))};
  for (std::string line; std::getline(log, line);) {
    if (!line.empty()) problem.notes.push_back(line);
  }
  return Error(problem);
}

std::string binary_of(cl_program program) {
  size_t size = 0;
  if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) != CL_SUCCESS) return {};
  std::string binary(size, '\0');
  char* target = binary.data();
  return clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(target), &target, nullptr) == CL_SUCCESS ? binary : "";
}

}  // namespace

Buffer::Buffer(Context& context, int64_t bytes, const void* content)
    : gpu::Buffer(std::max<int64_t>(bytes, 1)), context_(&context) {
  const int64_t size = this->bytes();
  const DeviceInfo& device = context.device();
  if (size > device.largest_buffer) {
    throw Error(fmt::format("out of device memory: a tensor takes {}, and {} allows at most {} in one buffer",
                            mebibytes(size), in_quotes(device.name), mebibytes(device.largest_buffer)));
  }
  if (context.allocated_ + size > device.memory) {
    throw Error(fmt::format("out of device memory: {} more are needed, and {} of the {} of {} are in use",
                            mebibytes(size), mebibytes(context.allocated_), mebibytes(device.memory),
                            in_quotes(device.name)));
  }
  const bool copies = content != nullptr && bytes > 0;
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateBuffer(context.handle(), CL_MEM_READ_WRITE | (copies ? CL_MEM_COPY_HOST_PTR : 0), size,
                               copies ? const_cast<void*>(content) : nullptr, &status));
  if (status != CL_SUCCESS) check(status, "allocate " + mebibytes(size));
  context.allocated_ += size;
}

Buffer::Buffer(const Context& context, const Tensor& tensor)
    : gpu::Buffer(std::ssize(tensor.bytes())),
      shared_(tensor),
      is_aligned_(reinterpret_cast<uintptr_t>(tensor.bytes().data()) % context.device().alignment == 0) {
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateBuffer(context.handle(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, bytes(),
                               const_cast<std::byte*>(tensor.bytes().data()), &status));
  check(status, "share a tensor with the device");
}

Buffer::Buffer(std::shared_ptr<const Buffer> whole, int64_t offset, int64_t bytes)
    : gpu::Buffer(bytes), whole_(std::move(whole)), offset_(offset) {
  const cl_buffer_region region{static_cast<size_t>(offset), static_cast<size_t>(bytes)};
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateSubBuffer(whole_->handle(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
  check(status, "take a part of the arena");
}

Buffer::~Buffer() {
  if (context_ != nullptr) context_->allocated_ -= bytes();
}

Context::Context(DeviceInfo device, ElementType precision)
    : gpu::Context({precision, device.alignment, device.largest_buffer, 16, true}), device_(std::move(device)) {
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.platform_id), 0};
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateContext(properties.data(), 1, &device_.id, nullptr, nullptr, &status));
  check(status, "open " + in_quotes(device_.name));
}

gpu::BufferPtr Context::allocate(int64_t bytes, const void* content) {
  return std::make_shared<Buffer>(*this, bytes, content);
}

std::unique_ptr<gpu::Queue> Context::open_queue() { return std::make_unique<Queue>(*this); }

Owned<cl_program> Context::build(const std::string& source, const std::string& entry, bool describes) {
  const std::string options =
      fmt::format("-cl-std=CL1.2 -w{}{}", device_.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                  describes ? " -cl-kernel-arg-info" : "");
  const std::string key = fmt::format("{}\n{}\n{}", device_.fingerprint, options, source);
  const auto builds = [&](const Owned<cl_program>& program) {
    return clBuildProgram(program.get(), 1, &device_.id, options.c_str(), nullptr, nullptr);
  };
  cl_int status = CL_SUCCESS;
  if (const std::optional<std::string> binary = binaries_.load(key)) {
    const size_t size = binary->size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
    Owned<cl_program> program(clCreateProgramWithBinary(handle(), 1, &device_.id, &size, &bytes, nullptr, &status));
    const bool is_built = status == CL_SUCCESS && builds(program) == CL_SUCCESS;
    // A binary need not keep the declarations of parameters.
    if (is_built && (!describes || !declared_parameters(program.get(), entry).empty())) return program;
  }
  const char* text = source.c_str();
  Owned<cl_program> program(clCreateProgramWithSource(handle(), 1, &text, nullptr, &status));
  check(status, "create a program");
  status = builds(program);
  if (status == CL_BUILD_PROGRAM_FAILURE) throw compile_error(program.get(), device_.id, entry);
  check(status, "compile the kernel " + in_quotes(entry));
  binaries_.store(key, binary_of(program.get()));
  return program;
}

std::shared_ptr<const CompiledKernel> Context::kernel(const std::string& source, const std::string& entry) {
  std::string key = entry + '\n' + source;
  const std::lock_guard guard(kernels_lock_);
  if (const auto found = users_kernels_.find(key); found != users_kernels_.end()) return found->second;
  if (users_kernels_.size() >= most_kernels)
    std::erase_if(users_kernels_, [](auto& kept) { return kept.second.use_count() == 1; });
  return users_kernels_.emplace(std::move(key), compile(source, entry, true)).first->second;
}

std::shared_ptr<const CompiledKernel> Context::built_in_kernel(const std::string& file, const std::string& entry,
                                                               const std::string& macros) {
  const std::lock_guard guard(kernels_lock_);
  std::shared_ptr<const CompiledKernel>& kept = built_in_kernels_[file + ' ' + entry + '\n' + macros];
  if (kept) return kept;
  const std::string source = fmt::format(
      "#define IS_CPU {:d}\n#define CUTS_LOOPS {:d}\n#define DIVIDES_EXACTLY {:d}\n"
      "#define FORMULA_FUNCTIONS {}\n{}{}{}",
      device_.traits.is_cpu, device_.cuts_loops, device_.divides_exactly, gpu::formula_functions(function_syntax),
      kernel_file("prelude.cl"), macros, kernel_text(file, entry));
  return kept = compile(source, entry, false);
}

std::shared_ptr<const CompiledKernel> Context::compile(const std::string& source, const std::string& entry,
                                                       bool describes) {
  auto made = std::make_shared<CompiledKernel>();
  made->program = build(source, entry, describes);
  made->entry = entry;
  made->is_users = describes;
  cl_int status = CL_SUCCESS;
  const Owned<cl_kernel> probe(clCreateKernel(made->program.get(), entry.c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME) throw Error("the OpenCL source has no kernel " + in_quotes(entry));
  check(status, "create a kernel");
  size_t group = 0;
  cl_uint parameters = 0;
  check(clGetKernelWorkGroupInfo(probe.get(), device_.id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(group), &group, nullptr),
        "query a kernel");
  check(clGetKernelInfo(probe.get(), CL_KERNEL_NUM_ARGS, sizeof(parameters), &parameters, nullptr), "query a kernel");
  made->largest_group = static_cast<int64_t>(group);
  made->parameters = parameters;
  if (describes) made->declared = declared_parameters(made->program.get(), entry);
  return made;
}

}  // namespace onnxray::opencl
