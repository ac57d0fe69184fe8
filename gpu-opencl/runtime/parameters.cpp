#include "runtime/parameters.h"

#include <fmt/format.h>

#include <array>
#include <map>

namespace onnxray::opencl {
namespace {

/// The type of a number or of a vector's lanes, without regard to sign; unknown for all else.
ElementType lane_type(std::string type) {
  using enum ElementType;
  static const std::map<std::string, ElementType> types = {{"char", Int8},    {"short", Int16},  {"int", Int32},
                                                           {"long", Int64},   {"half", Float16}, {"float", Float},
                                                           {"double", Double}};
  type.erase(type.find_last_not_of("0123456789* ") + 1);
  for (const std::string_view sign : {"unsigned ", "u"}) {
    if (type.starts_with(sign)) type.erase(0, sign.size());
  }
  const auto found = types.find(type);
  return found != types.end() ? found->second : Unknown;
}

}  // namespace

std::vector<KernelParameter> declared_parameters(cl_program program, const std::string& entry) {
  cl_int status = CL_SUCCESS;
  const Owned<cl_kernel> kernel(clCreateKernel(program, entry.c_str(), &status));
  cl_uint count = 0;
  if (status != CL_SUCCESS) return {};
  check(clGetKernelInfo(kernel.get(), CL_KERNEL_NUM_ARGS, sizeof(count), &count, nullptr), "query a kernel");
  std::vector<KernelParameter> parameters;
  for (cl_uint i = 0; i < count; ++i) {
    const auto ask = [&](cl_kernel_arg_info what, auto& answer) {
      return clGetKernelArgInfo(kernel.get(), i, what, sizeof(answer), &answer, nullptr) == CL_SUCCESS;
    };
    std::array<char, 256> name{};
    std::array<char, 256> type{};
    cl_kernel_arg_type_qualifier qualifiers = 0;
    if (!ask(CL_KERNEL_ARG_NAME, name) || !ask(CL_KERNEL_ARG_TYPE_NAME, type) ||
        !ask(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers))
      return {};
    parameters.push_back({name.data(), type.data(), (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0});
  }
  return parameters;
}

std::optional<std::string> mismatch(const KernelParameter& parameter, const Argument& argument) {
  const auto because = [&](const std::string& given) {
    return printable(fmt::format("`{}{} {}`, is given {}", parameter.is_read_only ? "const " : "", parameter.type,
                                 parameter.name, given));
  };
  const bool is_pointer = parameter.type.ends_with('*');
  const ElementType declared = lane_type(parameter.type);
  const auto* tensor = std::get_if<Operand>(&argument.value);
  if (tensor == nullptr) {
    const bool is_real = holds_alternative<float>(argument.value);
    const bool fits =
        declared == ElementType::Unknown || declared == (is_real ? ElementType::Float : ElementType::Int64);
    return fits && !is_pointer ? std::nullopt : std::optional(because(is_real ? "a float" : "a long"));
  }
  if (!is_pointer) return because("a tensor");
  if (parameter.is_read_only && tensor->home == Operand::Home::Output) return because("an output");
  // Any tensor may be read as bytes.
  if (!*tensor || declared == ElementType::Unknown || declared == ElementType::Int8) return std::nullopt;
  if (bit_width(declared) == bit_width(tensor->type) && is_floating(declared) == is_floating(tensor->type))
    return std::nullopt;
  return because(fmt::format("a tensor of {}", name_of(tensor->type)));
}

}  // namespace onnxray::opencl
