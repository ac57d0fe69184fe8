#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <cstring>

#include "data/text_file.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tools/data.h"

namespace onnxray::tools {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, ElementType>, 14> npy_codes = {{
    {"f2", ElementType::Float16},
    {"f4", ElementType::Float},
    {"f8", ElementType::Double},
    {"b1", ElementType::Bool},
    {"i1", ElementType::Int8},
    {"i2", ElementType::Int16},
    {"i4", ElementType::Int32},
    {"i8", ElementType::Int64},
    {"u1", ElementType::UInt8},
    {"u2", ElementType::UInt16},
    {"u4", ElementType::UInt32},
    {"u8", ElementType::UInt64},
    {"c8", ElementType::Complex64},
    {"c16", ElementType::Complex128},
}};

[[noreturn]] void fail_npy_header() { throw Error("the header of this .npy file is damaged"); }

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view npy_field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_npy_header();
  return trimmed(header.substr(colon + 1));
}

int64_t npy_number(std::string_view text) {
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc() || number < 0)
    fail_npy_header();
  return number;
}

Sizes npy_shape(std::string_view field) {
  const size_t close = field.find(')');
  if (!field.starts_with('(') || close == std::string_view::npos) fail_npy_header();
  Sizes shape;
  for (size_t start = 1; start < close;) {
    const size_t end = std::min(field.find(',', start), close);
    const std::string_view item = trimmed(field.substr(start, end - start));
    if (!item.empty()) shape.push_back(npy_number(item));
    start = end + 1;
  }
  return shape;
}

Tensor from_column_major(const Tensor& stored) {
  const Sizes& shape = stored.shape();
  Tensor tensor(stored.element_type(), shape);
  for (int64_t to = 0; to < tensor.size(); ++to) {
    int64_t from = 0;
    int64_t rest = to;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) from = from * shape[axis] + rest % shape[axis];
    tensor.copy_from(stored, from, to, 1);
  }
  return tensor;
}

/// `descr` is as `<f4`.
Tensor npy_elements(std::string_view descr, Sizes shape, std::string data) {
  const std::string_view code = descr.substr(1);
  const auto known = std::find_if(npy_codes.begin(), npy_codes.end(), [&](const auto& c) { return c.first == code; });
  const bool is_text = code.starts_with('U') || code.starts_with('S');
  if (known == npy_codes.end() && !is_text) {
    throw Error(fmt::format("its elements are of the NumPy type {}, which is no ONNX type", in_quotes(descr)));
  }
  const int64_t length = npy_number(code.substr(1));
  const int64_t width = element_count(Sizes{length, code[0] == 'U' ? 4 : 1});
  const int64_t needed = element_count(Sizes{element_count(shape), width});
  if (width == 0) fail_npy_header();
  if (needed != data.size())
    throw Error(fmt::format("it has {} bytes of data, but its shape needs {}", data.size(), needed));

  const int64_t unit = code[0] == 'U' ? 4 : code[0] == 'S' ? 1 : code[0] == 'c' ? width / 2 : width;
  for (auto next = data.begin(); descr[0] == '>' && next != data.end(); next += unit) std::reverse(next, next + unit);
  if (code == "b1")
    std::replace_if(
        data.begin(), data.end(), [](char byte) { return byte != 0; }, 1);
  Tensor tensor(is_text ? ElementType::String : known->second, std::move(shape));
  if (!is_text) {
    std::memcpy(tensor.mutable_bytes().data(), data.data(), data.size());
    return tensor;
  }
  const char* next = data.data();
  for (std::string& text : tensor.mutable_data<std::string>()) {
    text.assign(next, width);
    if (code[0] == 'U') {
      std::u32string wide(length, 0);
      std::memcpy(wide.data(), next, width);
      text = boost::locale::conv::utf_to_utf<char>(wide);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    next += width;
  }
  return tensor;
}

std::string npy_file(std::string_view code, const Sizes& shape, std::string_view data) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(63 - (npy_magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::string file(npy_magic);
  file += {'\1', '\0', static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  return file.append(header).append(data);
}

std::string strings_to_npy(const Tensor& tensor) {
  std::vector<std::u32string> texts;
  size_t longest = 1;
  for (const std::string& text : tensor.data<std::string>()) {
    longest = std::max(longest, texts.emplace_back(boost::locale::conv::utf_to_utf<char32_t>(text)).size());
  }
  std::string data;
  for (std::u32string& text : texts) {
    text.resize(longest);
    data.append(reinterpret_cast<const char*>(text.data()), 4 * longest);
  }
  return npy_file(fmt::format("U{}", longest), tensor.shape(), data);
}

}  // namespace

Tensor parse_npy(std::string_view bytes) {
  if (!bytes.starts_with(npy_magic) || bytes.size() < 12) throw Error("this is no .npy file");
  const size_t start = bytes[6] == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = start; i-- > 8;) length = length << 8 | static_cast<unsigned char>(bytes[i]);
  if (length > bytes.size() - start) fail_npy_header();
  const std::string_view header = bytes.substr(start, length);

  const std::string_view descr = npy_field(header, "descr");
  if (descr.starts_with('[')) throw Error("its elements are records, which are no ONNX type");
  const size_t close = descr.empty() ? 0 : descr.find(descr[0], 1);
  if (close == std::string_view::npos || close < 3) fail_npy_header();
  const Tensor tensor = npy_elements(descr.substr(1, close - 1), npy_shape(npy_field(header, "shape")),
                                     std::string(bytes.substr(start + length)));
  return npy_field(header, "fortran_order").starts_with("True") ? from_column_major(tensor) : tensor;
}

std::string to_npy(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  if (type == ElementType::String) return strings_to_npy(tensor);
  const auto known = std::find_if(npy_codes.begin(), npy_codes.end(), [&](const auto& c) { return c.second == type; });
  if (known == npy_codes.end()) {
    Tensor wide(is_floating(type) ? ElementType::Float : ElementType::Int8, tensor.shape());
    wide.assign(tensor.to_vector<float>());
    return to_npy(wide);
  }
  const std::span<const std::byte> data = tensor.bytes();
  return npy_file(known->first, tensor.shape(), {reinterpret_cast<const char*>(data.data()), data.size()});
}

}  // namespace onnxray::tools
