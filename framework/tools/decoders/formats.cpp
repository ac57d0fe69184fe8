#include "formats.h"

#include <csv.h>
#include <sndfile.h>
#include <soxr.h>
#include <webp/decode.h>
#include <webp/demux.h>
#include <zip.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "onnxray/diagnostics.h"

namespace onnxray::formats {
namespace {

template <class T, class Release> auto owned(T* pointer, Release release) {
  return std::unique_ptr<T, Release>(pointer, release);
}

constexpr size_t items_per_read = size_t{1} << 16U;

/// A header may claim any length, so this takes only what is really there.
std::string read_archived(zip_t* archive, zip_uint64_t index) {
  const auto file = owned(zip_fopen_index(archive, index, 0), &zip_fclose);
  if (!file) throw Error(std::string("the archive cannot be read: ") + zip_strerror(archive));
  std::string content;
  std::string part(items_per_read, '\0');
  while (const zip_int64_t count = zip_fread(file.get(), part.data(), part.size())) {
    if (count < 0) throw Error(std::string("the archive is damaged: ") + zip_file_strerror(file.get()));
    content.append(part, 0, count);
  }
  return content;
}

std::vector<ArchivedFile> unzip(std::string_view file) {
  auto source = owned(zip_source_buffer_create(file.data(), file.size(), 0, nullptr), &zip_source_free);
  const auto archive = owned(zip_open_from_source(source.get(), ZIP_RDONLY, nullptr), &zip_discard);
  if (!archive) throw Error("this is no zip archive, or one that is cut short");
  static_cast<void>(source.release());  // NOLINT(bugprone-unused-return-value): the archive has taken it
  std::vector<ArchivedFile> files;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    const char* name = zip_get_name(archive.get(), index, 0);
    files.push_back({name != nullptr ? name : "", read_archived(archive.get(), index)});
  }
  return files;
}

std::vector<Row> split_csv(std::string_view text, char delimiter) {
  struct Table {
    std::vector<Row> rows;
    Row next = {1, {}};
  } table;
  const auto add_cell = [](void* start, size_t length, void* state) {
    static_cast<Table*>(state)->next.cells.emplace_back(std::string_view(static_cast<const char*>(start), length));
  };
  const auto end_row = [](int, void* state) {
    auto& [rows, next] = *static_cast<Table*>(state);
    rows.push_back({next.line, std::move(next.cells)});
    next.cells.clear();
  };
  csv_parser state = {};
  csv_init(&state, 0);
  const auto parser = owned(&state, &csv_free);
  csv_set_delim(parser.get(), delimiter);
  for (; !text.empty(); ++table.next.line) {
    size_t length = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
    if (text.substr(length - 1).starts_with("\r\n")) ++length;
    if (csv_parse(parser.get(), text.data(), length, add_cell, end_row, &table) != length) {
      throw Error("line " + std::to_string(table.next.line) + " cannot be read: " + csv_strerror(csv_error(&state)));
    }
    text.remove_prefix(length);
  }
  --table.next.line;
  csv_set_opts(parser.get(), CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(parser.get(), add_cell, end_row, &table) != 0) {
    throw Error("a quote after line " + std::to_string(table.rows.empty() ? 0 : table.rows.back().line) +
                " is never closed");
  }
  return std::move(table.rows);
}

/// A file in memory, for libsndfile.
struct Cursor {
  std::string_view file;
  sf_count_t position = 0;

  static Cursor& of(void* handle) { return *static_cast<Cursor*>(handle); }
};

/// The length that a WAV file's header or an Ogg file's pages state, or 0.
uint64_t stated_length(std::string_view file) {
  uint64_t length = 0;
  if (file.starts_with("RIFF") && file.size() >= 8) {
    constexpr uint64_t unknown_length = 0x7FFF0000;  // a program that wrote to a pipe has put a huge one
    std::memcpy(&length, file.data() + 4, 4);
    return length < unknown_length ? length + 8 : 0;
  }
  if (file.starts_with("RF64") && file.size() >= 28) {
    std::memcpy(&length, file.data() + 20, 8);
    return length + 8;
  }
  // The header of a page ends with the number of its segments. Their lengths follow.
  constexpr size_t page_header = 27;
  while (length < file.size() && file.substr(length).starts_with("OggS")) {
    const std::string_view page = file.substr(length);
    if (page.size() < page_header) return length + page_header;
    const auto segments = static_cast<uint8_t>(page[page_header - 1]);
    length += page_header + segments;
    for (const char segment : page.substr(page_header, segments)) length += static_cast<uint8_t>(segment);
  }
  return length;
}

/// Otherwise the decoder only estimates it. The mark is in the first frame, behind any ID3 tag.
bool states_mp3_length(std::string_view file) {
  constexpr size_t tag_header = 10;
  if (file.starts_with("ID3") && file.size() >= tag_header) {
    size_t tag_length = 0;
    for (const char seven_bits : file.substr(6, 4)) tag_length = tag_length << 7U | (seven_bits & 0x7FU);
    file.remove_prefix(std::min(tag_header + tag_length, file.size()));
  }
  const std::string_view head = file.substr(0, 42);
  return head.find("Xing") != std::string_view::npos || head.find("Info") != std::string_view::npos;
}

Sound decode_sound(std::string_view file) {
  // The decoder would take what there is without a word. Some programs count a WAV file's first 8 bytes too.
  if (const uint64_t length = stated_length(file); length > file.size() + (file.starts_with("RIFF") ? 8 : 0)) {
    throw Error("the sound is cut short: the file has " + std::to_string(file.size()) + " bytes, and needs at least " +
                std::to_string(length));
  }
  SF_VIRTUAL_IO calls = {
      .get_filelen = [](void* handle) -> sf_count_t { return std::ssize(Cursor::of(handle).file); },
      .seek = [](sf_count_t offset, int origin, void* handle) -> sf_count_t {
        auto& [bytes, position] = Cursor::of(handle);
        return position = offset + (origin == SEEK_SET ? 0 : origin == SEEK_CUR ? position : std::ssize(bytes));
      },
      .read = [](void* buffer, sf_count_t wanted, void* handle) -> sf_count_t {
        auto& [bytes, position] = Cursor::of(handle);
        const auto count = static_cast<sf_count_t>(
            bytes.copy(static_cast<char*>(buffer), wanted, std::min<size_t>(position, bytes.size())));
        position += count;
        return count;
      },
      .write = nullptr,
      .tell = [](void* handle) { return Cursor::of(handle).position; }};
  Cursor cursor{file};
  SF_INFO format = {};
  const auto decoder = owned(sf_open_virtual(&calls, SFM_READ, &format, &cursor), &sf_close);
  if (!decoder) throw Error(std::string("the sound cannot be decoded: ") + sf_strerror(nullptr));
  Sound sound{format.samplerate, format.channels, {}};
  std::vector<float> part(items_per_read / format.channels * format.channels);
  while (const sf_count_t count = sf_read_float(decoder.get(), part.data(), std::ssize(part))) {
    sound.samples.insert(sound.samples.end(), part.begin(), part.begin() + count);
    if (sf_error(decoder.get()) != SF_ERR_NO_ERROR) break;
  }
  if (sf_error(decoder.get()) != SF_ERR_NO_ERROR) {
    throw Error(std::string("the sound is damaged: ") + sf_strerror(decoder.get()));
  }
  sound.samples.resize(sound.samples.size() / sound.channels * sound.channels);  // the file may end inside a moment
  const bool is_mp3 = (format.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
  if (is_mp3 && std::ssize(sound.samples) / sound.channels < format.frames && states_mp3_length(file)) {
    throw Error("the sound is cut short: it has fewer samples than its header says");
  }
  if (sound.samples.empty()) throw Error("the sound has no samples, or its recorder never wrote their number");
  return sound;
}

Sound resample(const Sound& sound, int64_t rate) {
  const size_t length = sound.samples.size() / sound.channels;
  const size_t room = length * rate / sound.rate + 1;
  Sound result{rate, sound.channels, std::vector<float>(room * sound.channels)};
  size_t made = 0;
  if (const soxr_error_t failure =
          soxr_oneshot(static_cast<double>(sound.rate), static_cast<double>(rate), sound.channels, sound.samples.data(),
                       length, nullptr, result.samples.data(), room, &made, nullptr, nullptr, nullptr)) {
    throw Error(std::string("the sound cannot be resampled: ") + failure);
  }
  result.samples.resize(made * sound.channels);
  return result;
}

WebpImage decode_webp(std::string_view file) {
  const WebPData data = {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  WebPBitstreamFeatures features = {};
  if (WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK && features.has_animation != 0) {
    throw Error("this is an animation, not one image");
  }
  WebpImage image;
  const auto pixels = owned(WebPDecodeRGBA(data.bytes, data.size, &image.width, &image.height), &WebPFree);
  if (!pixels) throw Error("the image cannot be decoded: it is damaged");
  image.rgba.assign(pixels.get(), pixels.get() + int64_t{4} * image.width * image.height);
  const auto chunks = owned(WebPDemux(&data), &WebPDemuxDelete);
  WebPChunkIterator exif = {};
  if (chunks && WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) != 0) {
    image.exif.assign(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
    WebPDemuxReleaseChunkIterator(&exif);
  }
  return image;
}

}  // namespace

const Readers onnxray_data_readers = {unzip, split_csv, decode_sound, resample, decode_webp};

}  // namespace onnxray::formats
