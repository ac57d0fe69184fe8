#pragma once

// Walks protobuf's wire format in place. protobuf's own parser copies every payload and stops at 2 GiB, so messages
// that can hold weights are walked, and it parses the rest.

#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <vector>

#include "onnxray/diagnostics.h"

namespace onnxray::io {

static_assert(std::endian::native == std::endian::little, "raw tensor data is used in place");

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

/// Bytes that are no valid message.
class DamagedMessage : public Error {
 public:
  /// `missing` is how many more bytes the field at `position` needs, if that is the fault.
  explicit DamagedMessage(const char* position, uint64_t missing = 0);
  const char* position;
  uint64_t missing;
};

inline uint64_t take_long_varint(std::string_view& rest) {
  uint64_t number = 0;
  for (size_t length = 0; length < 10; ++length) {
    if (length == rest.size()) throw DamagedMessage(rest.data(), 1);
    const auto byte = static_cast<uint8_t>(rest[length]);
    number |= uint64_t{byte & 0x7FU} << (7 * length);
    if (byte < 0x80) {
      rest.remove_prefix(length + 1);
      return number;
    }
  }
  throw DamagedMessage(rest.data());
}

/// Takes a varint off the front of `rest`.
[[gnu::always_inline]] inline uint64_t take_varint(std::string_view& rest) {
  if (rest.empty() || static_cast<uint8_t>(rest[0]) >= 0x80) return take_long_varint(rest);
  const auto number = static_cast<uint8_t>(rest[0]);
  rest.remove_prefix(1);
  return number;
}

/// One field. The accessors throw DamagedMessage if it has another wire type.
struct Field {
  int number = 0;
  WireType type = WireType::Varint;
  uint64_t varint = 0;
  std::string_view payload;
  std::string_view whole;  ///< with its tag

  [[nodiscard]] std::string_view bytes() const { return checked(WireType::Bytes).payload; }
  [[nodiscard]] int64_t integer() const { return static_cast<int64_t>(checked(WireType::Varint).varint); }
  [[nodiscard]] float real() const;
  /// Adds the elements of a repeated field, packed or not.
  void append_to(std::vector<int64_t>& integers) const;
  void append_to(std::vector<float>& reals) const;

 private:
  [[nodiscard]] const Field& checked(WireType expected) const {
    if (type != expected) throw DamagedMessage(whole.data());
    return *this;
  }
};

/// The fields of a message, for a range-based loop.
class Fields {
 public:
  explicit Fields(std::string_view message) : rest_(message) { ++*this; }

  [[nodiscard]] Fields begin() const { return *this; }
  [[nodiscard]] std::nullptr_t end() const { return nullptr; }
  bool operator==(std::nullptr_t) const { return field_.number == 0; }
  const Field& operator*() const { return field_; }
  const Field* operator->() const { return &field_; }

  [[gnu::always_inline]] Fields& operator++() {
    field_.number = 0;
    if (rest_.empty()) return *this;
    const char* start = rest_.data();
    const uint64_t tag = take_varint(rest_);
    if (tag < 8 || tag > std::numeric_limits<uint32_t>::max()) throw DamagedMessage(start);
    field_.type = static_cast<WireType>(tag & 7U);
    uint64_t length = 0;
    switch (field_.type) {
      case WireType::Varint: field_.varint = take_varint(rest_); break;
      case WireType::Fixed64: length = 8; break;
      case WireType::Bytes: length = take_varint(rest_); break;
      case WireType::Fixed32: length = 4; break;
      default: throw DamagedMessage(start);
    }
    if (length > rest_.size()) throw DamagedMessage(start, length - rest_.size());
    field_.number = static_cast<int>(tag >> 3U);
    field_.payload = {rest_.data(), static_cast<size_t>(length)};
    rest_.remove_prefix(length);
    field_.whole = {start, rest_.data()};
    return *this;
  }

 private:
  std::string_view rest_;
  Field field_;
};

/// A set of field numbers under 32.
constexpr uint32_t field_set(std::initializer_list<int> numbers) {
  uint32_t set = 0;
  for (const int number : numbers) set |= uint32_t{1} << number;
  return set;
}

inline bool is_in(uint32_t set, int number) { return number < 32 && (set >> number & 1U) != 0; }

/// Throws Error at the second part of a message that should come once. See `merge_split_messages`.
class SingularFields {
 public:
  explicit SingularFields(uint32_t singular) : singular_(singular) {}
  void see(const Field& field) {
    if (!is_in(singular_, field.number)) return;
    if (is_in(seen_, field.number)) throw Error("a message is stored in several parts, and the file is damaged");
    seen_ |= field_set({field.number});
  }

 private:
  uint32_t singular_;
  uint32_t seen_ = 0;
};

/// The payload of the last field of that number; empty if there is none.
std::string_view find_bytes(std::string_view message, int number);

/// Has protobuf parse `bytes` into `message`.
template <class Message> [[nodiscard]] bool parses_into(Message& message, std::string_view bytes) {
  return bytes.size() <= std::numeric_limits<int>::max() &&
         message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

template <class Message> void parse_into(Message& message, std::string_view bytes) {
  if (!parses_into(message, bytes)) throw DamagedMessage(bytes.data());
}

}  // namespace onnxray::io
