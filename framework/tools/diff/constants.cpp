// The part of Table that numbers constants, bit for bit.

#include <algorithm>
#include <cstring>

#include "diff/table.h"
#include "onnxray/stored_bytes.h"

namespace onnxray::terms {
namespace {

std::string_view bytes_of(const StoredTensor& tensor) {
  const std::span<const std::byte> bytes = stored_bytes(tensor);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The first position of `axis`, if the others repeat it; else null.
TensorPtr without_repeats(const StoredTensor& tensor, size_t axis) {
  Sizes shape = tensor.shape();
  if (shape[axis] == 1 || tensor.size() == 0 || bit_width(tensor.element_type()) < 8) return nullptr;
  const std::string_view bytes = bytes_of(tensor);
  const size_t blocks = element_count(std::span(shape).first(axis));
  const size_t block = bytes.size() / blocks;
  const size_t part = block / shape[axis];
  for (size_t at = 0; at < bytes.size(); at += block) {
    if (bytes.substr(at, block - part) != bytes.substr(at + part, block - part)) return nullptr;
  }
  shape[axis] = 1;
  Tensor first(tensor.element_type(), shape);
  for (size_t i = 0; i < blocks; ++i) std::memcpy(&first.mutable_bytes()[i * part], &bytes[i * block], part);
  return StoredTensor::of(std::move(first));
}

}  // namespace

size_t Table::constant_number(const TensorPtr& row) {
  if (row->element_type() == ElementType::String) {
    Key key("strings");
    for (const std::string& text : row->load().data<std::string>()) key.add(text);
    return number(key);
  }
  const std::string_view bytes = bytes_of(*row);
  const size_t hash = std::hash<std::string_view>()(bytes);
  for (auto [entry, end] = constants_by_hash_.equal_range(hash); entry != end; ++entry) {
    const StoredTensor& old = *constant_rows_.at(entry->second);
    if (old.element_type() == row->element_type() && old.size() == row->size() && bytes_of(old) == bytes)
      return entry->second;
  }
  const size_t id = new_number();
  constants_by_hash_.emplace(hash, id);
  constant_rows_.emplace(id, row);
  return id;
}

// A constant that repeats along an axis is a broadcast, whether a model stores it so or computes it.
Term Table::constant(const TensorPtr& tensor) {
  if (const auto known = constant_terms_.find(tensor); known != constant_terms_.end()) return known->second;
  TensorPtr row = tensor;
  for (size_t axis = 0; axis < tensor->shape().size(); ++axis) {
    if (TensorPtr shorter = without_repeats(*row, axis)) row = std::move(shorter);
  }
  const auto shape_of = [](const TensorPtr& one) { return Shape(one->shape().begin(), one->shape().end()); };
  Term term = expanded({{constant_number(row)}, tensor->element_type(), shape_of(row)}, shape_of(tensor));
  term.content = tensor;
  return constant_terms_[tensor] = term;
}

const StoredTensor* Table::constant_row(size_t id) const {
  const auto found = constant_rows_.find(id);
  return found != constant_rows_.end() ? found->second.get() : nullptr;
}

Term Table::sizes(ElementType type, const Sizes& shape, std::vector<Dim> elements) {
  Key key("sizes");
  key.add(type);
  std::vector<int64_t> integers;
  for (Dim& element : elements) {
    add(key, element = canonical(element));
    if (element.is_integer()) integers.push_back(element.integer());
  }
  if (integers.size() == elements.size()) {
    Tensor tensor(type, shape);
    tensor.assign(integers);
    return constant(StoredTensor::of(std::move(tensor)));
  }
  const size_t id = number(key);
  sizes_rows_.try_emplace(id, std::move(elements));
  return {{id}, type, Shape(shape.begin(), shape.end())};
}

const std::vector<Dim>* Table::sizes_row(size_t id) const {
  const auto found = sizes_rows_.find(id);
  return found != sizes_rows_.end() ? &found->second : nullptr;
}

}  // namespace onnxray::terms
