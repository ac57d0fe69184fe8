#include "data/orientation.h"

#include <algorithm>

namespace onnxray::tools {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view exif_name = "Exif\0\0"sv;

/// As much of the range as there is.
std::string_view bytes_at(std::string_view bytes, size_t offset, size_t count) {
  return bytes.substr(std::min(offset, bytes.size()), count);
}

size_t number_at(std::string_view bytes, size_t offset, size_t width, bool is_big_endian = true) {
  const std::string_view digits = bytes_at(bytes, offset, width);
  size_t number = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    number = number << 8 | static_cast<unsigned char>(digits[is_big_endian ? i : digits.size() - 1 - i]);
  }
  return number;
}

/// Each segment is a marker of two bytes, and a length that counts itself.
std::string_view exif_in_jpeg(std::string_view file) {
  for (size_t at = 2; number_at(file, at, 1) == 0xFF; at += 2 + number_at(file, at + 2, 2)) {
    const std::string_view segment = bytes_at(file, at, 2 + number_at(file, at + 2, 2));
    if (segment.starts_with("\xFF\xE1") && bytes_at(segment, 4, exif_name.size()) == exif_name)
      return segment.substr(4);
  }
  return {};
}

/// Each chunk is a length, a name, the content and a checksum.
std::string_view exif_in_png(std::string_view file) {
  // A length could make a 32-bit offset wrap around.
  for (size_t at = 8; at < file.size(); at += 12 + std::min(number_at(file, at, 4), file.size() - at)) {
    if (bytes_at(file, at + 4, 4) == "eXIf") return bytes_at(file, at + 8, number_at(file, at, 4));
  }
  return {};
}

}  // namespace

Orientation orientation_of(std::string_view file) {
  return orientation_in_exif(file.starts_with("\x89PNG") ? exif_in_png(file) : exif_in_jpeg(file));
}

Orientation orientation_in_exif(std::string_view exif) {
  constexpr size_t orientation_tag = 0x112;
  constexpr size_t entry_bytes = 12;
  if (exif.starts_with(exif_name)) exif.remove_prefix(exif_name.size());
  const auto read = [&](size_t offset, size_t width) { return number_at(exif, offset, width, exif.starts_with("MM")); };
  const size_t directory = read(4, 4);
  for (size_t i = 0; i < read(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * entry_bytes;
    if (read(entry, 2) != orientation_tag) continue;
    const size_t code = read(entry + 8, 2);
    return {.transposed = code >= 5 && code <= 8,
            .rows_reversed = code == 3 || code == 4 || code == 6 || code == 7,
            .columns_reversed = code == 2 || code == 3 || code == 7 || code == 8};
  }
  return {};
}

}  // namespace onnxray::tools
