#include "onnxray/datum.h"

#include <fmt/core.h>

#include "onnxray/diagnostics.h"

namespace onnxray {
namespace {

std::string_view datum_kind_name(Datum::Kind kind) {
  switch (kind) {
    case Datum::Kind::Tensor: return "a tensor";
    case Datum::Kind::Sequence: return "a sequence";
    case Datum::Kind::Map: return "a map";
    default: return "nothing";
  }
}

void require_datum_kind(Datum::Kind kind, Datum::Kind expected) {
  if (kind != expected)
    throw Error(fmt::format("expected {}, but got {}", datum_kind_name(expected), datum_kind_name(kind)));
}

}  // namespace

Datum::Datum(Tensor tensor) : kind_(Kind::Tensor), tensor_(std::move(tensor)) {}

Datum Datum::sequence(std::vector<Datum> items) {
  Datum datum;
  datum.kind_ = Kind::Sequence;
  datum.items_ = std::make_shared<const std::vector<Datum>>(std::move(items));
  return datum;
}

Datum Datum::map(Tensor keys, Tensor values) {
  if (keys.size() != values.size())
    throw Error(fmt::format("a map has {} keys but {} values", keys.size(), values.size()));
  Datum datum = sequence({std::move(keys), std::move(values)});
  datum.kind_ = Kind::Map;
  return datum;
}

const Tensor& Datum::tensor() const {
  require_datum_kind(kind_, Kind::Tensor);
  return tensor_;
}

const std::vector<Datum>& Datum::items() const {
  require_datum_kind(kind_, Kind::Sequence);
  return *items_;
}

const Tensor& Datum::keys() const {
  require_datum_kind(kind_, Kind::Map);
  return items_->front().tensor();
}

const Tensor& Datum::values() const {
  require_datum_kind(kind_, Kind::Map);
  return items_->back().tensor();
}

Datum Datum::clone() const {
  if (kind_ == Kind::None) return {};
  if (kind_ == Kind::Tensor) return tensor_.clone();
  std::vector<Datum> items;
  items.reserve(items_->size());
  for (const Datum& item : *items_) items.push_back(item.clone());
  Datum copy = sequence(std::move(items));
  copy.kind_ = kind_;
  return copy;
}

}  // namespace onnxray
