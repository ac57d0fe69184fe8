#include "io/wire.h"

namespace onnxray::io {

DamagedMessage::DamagedMessage(const char* position, uint64_t missing)
    : Error("the data is damaged: it is no valid protobuf message"), position(position), missing(missing) {}

float Field::real() const {
  float number = 0;
  std::memcpy(&number, checked(WireType::Fixed32).payload.data(), sizeof(number));
  return number;
}

void Field::append_to(std::vector<int64_t>& integers) const {
  if (type == WireType::Varint) return integers.push_back(integer());
  for (std::string_view rest = bytes(); !rest.empty();) integers.push_back(static_cast<int64_t>(take_varint(rest)));
}

void Field::append_to(std::vector<float>& reals) const {
  if (type == WireType::Fixed32) return reals.push_back(real());
  if (bytes().size() % sizeof(float) != 0) throw DamagedMessage(whole.data());
  if (payload.empty()) return;
  const size_t before = reals.size();
  reals.resize(before + payload.size() / sizeof(float));
  std::memcpy(&reals[before], payload.data(), payload.size());
}

std::string_view find_bytes(std::string_view message, int number) {
  std::string_view found;
  for (const Field& field : Fields(message)) {
    if (field.number == number) found = field.bytes();
  }
  return found;
}

}  // namespace onnxray::io
