#include "runtime/kernel_text.h"

#include <fmt/format.h>

#include <utility>

#include "onnxray/diagnostics.h"

namespace onnxray::opencl {
namespace {

/// A line of a kernel, with the macros of prelude.cl that frame each one. `is_in_head` is true until its body opens.
std::string framed(std::string_view given, bool& is_in_head) {
  std::string line(given);
  if (line.starts_with("kernel ")) {
    line.insert(line.find('(') + 1, "KERNEL_PARAMETERS ");
    is_in_head = true;
  }
  if (line.ends_with('{') && std::exchange(is_in_head, false)) line += " KERNEL_START";
  return line.starts_with('}') ? "KERNEL_END " + line : line;
}

}  // namespace

std::string kernel_text(std::string_view file, std::string_view entry) {
  std::string_view rest = kernel_file(file);
  if (rest.empty()) throw Error("there is no kernel file " + in_quotes(file));
  const std::string head = fmt::format("kernel void {}(", entry);
  std::string text = fmt::format("#line 1 \"{}\"\n", file);
  enum { outside, in_entry, in_other } place = outside;
  bool is_in_head = false;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.starts_with("kernel ")) place = line.starts_with(head) ? in_entry : in_other;
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.starts_with("#include \"")) {
      const size_t first = line.find('"') + 1;
      text += kernel_text(line.substr(first, line.rfind('"') - first), entry);
      text += fmt::format("#line {} \"{}\"", number + 1, file);
    } else if (place != in_other) {
      text += place == in_entry ? framed(line, is_in_head) : line;
    }
    text += '\n';
    if (line.starts_with('}')) place = outside;
  }
  return text;
}

std::string_view spelled(ElementType type) {
  switch (type) {
    case ElementType::Float: return "float";
    case ElementType::Double: return "double";
    case ElementType::Bool:
    case ElementType::UInt8: return "uchar";
    case ElementType::Int8: return "char";
    case ElementType::UInt16: return "ushort";
    case ElementType::Int16: return "short";
    case ElementType::UInt32: return "uint";
    case ElementType::Int32: return "int";
    case ElementType::UInt64: return "ulong";
    case ElementType::Int64: return "long";
    default: throw Error(fmt::format("OpenCL has no type for {}", name_of(type)));
  }
}

std::string type_declaration(std::string_view name, ElementType type) {
  const bool is_float = is_floating(type);
  const bool is_narrow = type == ElementType::Float16 || type == ElementType::BFloat16;
  const std::string_view stored = is_narrow ? "ushort" : spelled(type);
  std::string_view form = "PLAIN";
  if (is_narrow) form = type == ElementType::Float16 ? "HALF" : "BFLOAT";
  std::string lowest = "-INFINITY";
  std::string highest = "INFINITY";
  if (!is_float) {
    const int bits = type == ElementType::Bool ? 1 : bit_width(type) - (is_signed(type) ? 1 : 0);
    highest = fmt::format("({}){}UL", stored, ~uint64_t{0} >> (64 - bits));
    lowest = fmt::format("({})({})", stored, is_signed(type) ? "~" + highest : "0");
  }
  return fmt::format(
      "DECLARE_{1}({0}, {2})\n#define {0}_IS_FLOAT {3:d}\n#define {0}_LOWEST ({4})\n#define {0}_HIGHEST ({5})\n", name,
      form, stored, is_float, lowest, highest);
}

}  // namespace onnxray::opencl
