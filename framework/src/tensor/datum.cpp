#include "onnxray/datum.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>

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

/// Widens `type` so that it also describes `other`.
void widen_to(Type& type, const Type& other) {
  if (!type.shape || !other.shape || type.shape->size() != other.shape->size()) return type.shape.reset();
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    if ((*type.shape)[axis] != (*other.shape)[axis]) (*type.shape)[axis] = Dim::unknown();
  }
}

}  // namespace

/// Sequences that were made by appending are prefixes of one buffer. The first to claim the next place may fill it.
struct Datum::Items {
  struct Buffer {
    std::vector<Datum> places;
    std::atomic<size_t> filled = 0;
  };

  void count(const Datum& item) { length++ == 0 ? void(item_type = item.type()) : widen_to(item_type, item.type()); }

  size_t length = 0;
  Type item_type;
  std::shared_ptr<Buffer> buffer;
  mutable std::vector<Datum> list;
  mutable std::once_flag is_listed;
};

Datum::Datum(Tensor tensor) : kind_(Kind::Tensor), tensor_(std::move(tensor)) {}

Datum Datum::sequence(std::vector<Datum> items) {
  Datum datum;
  datum.kind_ = Kind::Sequence;
  const auto own = std::make_shared<Items>();
  for (const Datum& item : items) own->count(item);
  own->list = std::move(items);
  datum.items_ = own;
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
  const Items& own = *items_;
  if (own.buffer) std::call_once(own.is_listed, [&] { own.list.assign(&item(0), &item(0) + own.length); });
  return own.list;
}

size_t Datum::length() const {
  require_datum_kind(kind_, Kind::Sequence);
  return items_->length;
}

const Datum& Datum::item(size_t position) const {
  if (position >= length()) throw Error(fmt::format("a sequence of {} has no item {}", length(), position));
  return (items_->buffer ? items_->buffer->places : items_->list)[position];
}

Type Datum::type() const {
  switch (kind_) {
    case Kind::Tensor:
      return Type::tensor(tensor_.element_type(), Shape(tensor_.shape().begin(), tensor_.shape().end()));
    case Kind::Sequence: return Type::sequence(items_->item_type);
    case Kind::Map: return Type::map(keys().element_type(), Type::tensor(values().element_type(), Shape{}));
    default: return Type::optional({});
  }
}

Datum Datum::appended(Tensor item) const {
  const size_t place = length();
  const auto longer = std::make_shared<Items>();
  longer->length = place;
  longer->item_type = items_->item_type;
  longer->buffer = items_->buffer;
  size_t filled = place;
  if (!longer->buffer || longer->buffer->places.size() == place ||
      !longer->buffer->filled.compare_exchange_strong(filled, place + 1)) {
    longer->buffer = std::make_shared<Items::Buffer>();
    longer->buffer->places.resize(2 * place + 1);
    longer->buffer->filled = place + 1;
    for (size_t i = 0; i < place; ++i) longer->buffer->places[i] = this->item(i);
  }
  longer->count(longer->buffer->places[place] = std::move(item));
  Datum datum = *this;
  datum.items_ = longer;
  return datum;
}

const Tensor& Datum::keys() const {
  require_datum_kind(kind_, Kind::Map);
  return items_->list.front().tensor();
}

const Tensor& Datum::values() const {
  require_datum_kind(kind_, Kind::Map);
  return items_->list.back().tensor();
}

Datum Datum::clone() const {
  if (kind_ == Kind::None) return {};
  if (kind_ == Kind::Tensor) return tensor_.clone();
  std::vector<Datum> items;
  items.reserve(items_->length);
  for (const Datum& item : kind_ == Kind::Map ? items_->list : this->items()) items.push_back(item.clone());
  Datum copy = sequence(std::move(items));
  copy.kind_ = kind_;
  return copy;
}

}  // namespace onnxray
