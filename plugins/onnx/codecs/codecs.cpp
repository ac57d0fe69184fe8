#include "codecs.h"

#include <openjpeg.h>
#include <stb_image.h>
#include <tiffio.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace onnxray::codecs {
namespace {

using Bytes = std::span<const uint8_t>;

/// Makes room for the pixels. A header of a few bytes can claim any size, so there is a limit.
bool resize(Picture& picture, int64_t height, int64_t width) {
  constexpr int64_t most_pixels = int64_t{1} << 28;
  if (height < 1 || width < 1 || height > most_pixels / width) return false;
  picture = {height, width, decltype(Picture::pixels)(height * width)};
  return true;
}

uint8_t* bytes_of(Picture& picture) { return reinterpret_cast<uint8_t*>(picture.pixels.data()); }

/// A file in memory, for libraries that read through callbacks.
struct Cursor {
  Bytes file;
  uint64_t position = 0;

  static Cursor& of(void* handle) { return *static_cast<Cursor*>(handle); }

  size_t read(void* buffer, size_t wanted) {
    const Bytes rest = file.subspan(std::min(position, file.size()));
    const size_t count = std::min(wanted, rest.size());
    std::copy_n(rest.begin(), count, static_cast<uint8_t*>(buffer));
    position += count;
    return count;
  }
};

bool decode_with_stb(Bytes file, Picture& picture) {
  const int size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  int channels = 0;
  if (stbi_info_from_memory(file.data(), size, &width, &height, &channels) == 0) return false;
  if (!resize(picture, std::abs(int64_t{height}), width)) return false;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(file.data(), size, &width, &height, &channels, 3), stbi_image_free);
  if (!pixels || height != picture.height || width != picture.width) return false;
  std::memcpy(bytes_of(picture), pixels.get(), picture.pixels.size() * 3);
  return true;
}

bool decode_jpeg(Bytes file, Picture& picture) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
  if (!decoder ||
      tjDecompressHeader3(decoder.get(), file.data(), file.size(), &width, &height, &sampling, &colours) != 0 ||
      !resize(picture, height, width)) {
    return false;
  }
  const auto decode = [&](uint8_t* pixels, int format) {
    return tjDecompress2(decoder.get(), file.data(), file.size(), pixels, width, 0, height, format,
                         TJFLAG_LIMITSCANS) == 0;
  };
  if (colours != TJCS_CMYK && colours != TJCS_YCCK) return decode(bytes_of(picture), TJPF_RGB);
  // JPEG files have the inks inverted: 255 is none.
  std::vector<uint8_t> inks(4 * picture.pixels.size());
  if (!decode(inks.data(), TJPF_CMYK)) return false;
  for (size_t i = 0; i < picture.pixels.size(); ++i) {
    for (size_t channel = 0; channel < 3; ++channel) {
      picture.pixels[i][channel] = (inks[4 * i + channel] * inks[4 * i + 3] + 127) / 255;
    }
  }
  return true;
}

/// The numbers of a PBM, PGM or PPM file. Each is -1 if it is missing.
class PnmReader {
 public:
  explicit PnmReader(Bytes rest) : rest_(rest) {}

  int64_t byte() {
    if (rest_.empty()) return -1;
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  int64_t two_bytes() {
    const int64_t high = byte();
    const int64_t low = byte();
    return low < 0 ? -1 : 256 * high + low;
  }

  /// After any blanks and comments.
  int64_t decimal(int most_digits = 12) {
    for (bool in_comment = false; !rest_.empty(); byte()) {
      in_comment = rest_[0] == '#' || (in_comment && rest_[0] != '\n' && rest_[0] != '\r');
      if (!in_comment && std::isspace(rest_[0]) == 0) break;
    }
    int64_t number = -1;
    for (; most_digits > 0 && !rest_.empty() && std::isdigit(rest_[0]) != 0; --most_digits) {
      number = 10 * std::max<int64_t>(number, 0) + byte() - '0';
    }
    return number;
  }

 private:
  Bytes rest_;
};

/// P1 to P3 are bits, greys and colours as text; P4 to P6 the same as bytes. stb reads few of these forms rightly.
bool decode_pnm(Bytes file, Picture& picture) {
  if (file.size() < 2 || file[1] < '1' || file[1] > '6') return false;
  const bool is_text = file[1] <= '3';
  const bool has_bits = file[1] == '1' || file[1] == '4';
  const bool has_colour = file[1] == '3' || file[1] == '6';
  PnmReader reader(file.subspan(2));
  const int64_t width = reader.decimal();
  const int64_t height = reader.decimal();
  const int64_t white = has_bits ? 1 : reader.decimal();
  if (white < 1 || white > UINT16_MAX || reader.byte() < 0 || !resize(picture, height, width)) return false;

  int64_t bits = 0;
  const auto sample = [&](int64_t column) {
    if (is_text) return has_bits ? reader.decimal(1) : reader.decimal();
    if (!has_bits) return white > UINT8_MAX ? reader.two_bytes() : reader.byte();
    if (column % 8 == 0) bits = reader.byte();
    return bits < 0 ? bits : bits >> (7 - column % 8) & 1;
  };
  for (int64_t i = 0; i < height * width; ++i) {
    int64_t level = 0;
    for (size_t channel = 0; channel < 3; ++channel) {
      if (channel == 0 || has_colour) level = sample(i % width);
      if (level < 0 || level > white) return false;
      picture.pixels[i][channel] = has_bits ? 255 * (1 - level) : (255 * level + white / 2) / white;
    }
  }
  return true;
}

bool decode_webp(Bytes file, Picture& picture) {
  int width = 0;
  int height = 0;
  return WebPGetInfo(file.data(), file.size(), &width, &height) != 0 && resize(picture, height, width) &&
         WebPDecodeRGBInto(file.data(), file.size(), bytes_of(picture), picture.pixels.size() * 3, width * 3) !=
             nullptr;
}

TIFF* open_tiff(Cursor& cursor) {
  const auto read = [](thandle_t handle, void* buffer, tmsize_t size) -> tmsize_t {
    return Cursor::of(handle).read(buffer, size);
  };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; };
  const auto seek = [](thandle_t handle, toff_t offset, int origin) -> toff_t {
    Cursor& own = Cursor::of(handle);
    return own.position = offset + (origin == SEEK_SET ? 0 : origin == SEEK_CUR ? own.position : own.file.size());
  };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return Cursor::of(handle).file.size(); };
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };

  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  if (!options) return nullptr;
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignore, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);
  return TIFFClientOpenExt("image", "rm", &cursor, read, write, seek, close, size, nullptr, nullptr, options.get());
}

/// libtiff multiplies the colours by the alpha, unless it is told that they have been.
void keep_colours_under_alpha(TIFF* tiff) {
  uint16_t count = 0;
  uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count == 0) return;
  std::vector<uint16_t> associated(count, EXTRASAMPLE_ASSOCALPHA);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, associated.data());
}

bool decode_tiff(Bytes file, Picture& picture) {
  Cursor cursor{file};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(open_tiff(cursor), TIFFClose);
  uint32_t width = 0;
  uint32_t height = 0;
  if (!tiff || TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width) == 0 ||
      TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height) == 0 || !resize(picture, height, width)) {
    return false;
  }
  keep_colours_under_alpha(tiff.get());
  // libtiff mirrors, but never swaps rows and columns. Where that is left to do, it must mirror the other axis.
  uint16_t stored = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &stored);
  const bool is_transposed = stored >= ORIENTATION_LEFTTOP;
  const int wanted =
      stored == ORIENTATION_RIGHTTOP || stored == ORIENTATION_LEFTBOT ? ORIENTATION_BOTRIGHT : ORIENTATION_TOPLEFT;
  std::vector<uint32_t> packed(picture.pixels.size());
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, packed.data(), wanted, 1) == 0) return false;
  if (is_transposed) std::swap(picture.height, picture.width);
  for (size_t i = 0; i < packed.size(); ++i) {
    picture.pixels[is_transposed ? i % width * height + i / width : i] = {static_cast<uint8_t>(TIFFGetR(packed[i])),
                                                                          static_cast<uint8_t>(TIFFGetG(packed[i])),
                                                                          static_cast<uint8_t>(TIFFGetB(packed[i]))};
  }
  return true;
}

opj_stream_t* open_jpeg2000(Cursor& cursor) {
  opj_stream_t* stream = opj_stream_default_create(OPJ_TRUE);
  if (stream == nullptr) return nullptr;
  opj_stream_set_user_data(stream, &cursor, nullptr);
  opj_stream_set_user_data_length(stream, cursor.file.size());
  opj_stream_set_read_function(stream, [](void* buffer, OPJ_SIZE_T size, void* handle) {
    const size_t count = Cursor::of(handle).read(buffer, size);
    return count == 0 ? ~OPJ_SIZE_T{0} : count;
  });
  opj_stream_set_skip_function(stream, [](OPJ_OFF_T distance, void* handle) {
    Cursor::of(handle).position += distance;
    return distance;
  });
  opj_stream_set_seek_function(stream, [](OPJ_OFF_T position, void* handle) -> OPJ_BOOL {
    Cursor::of(handle).position = position;
    return OPJ_TRUE;
  });
  return stream;
}

/// Copies one plane, which may be subsampled, signed or of another depth, to a channel of the picture.
bool copy_plane(const opj_image_comp_t& plane, size_t channel, Picture& picture) {
  if (plane.data == nullptr || plane.w == 0 || plane.h == 0 || plane.prec < 1 || plane.prec > 31) return false;
  const int64_t brightest = (int64_t{1} << plane.prec) - 1;
  const int64_t shift = plane.sgnd != 0 ? (brightest + 1) / 2 : 0;
  for (int64_t y = 0; y < picture.height; ++y) {
    for (int64_t x = 0; x < picture.width; ++x) {
      const int64_t level = plane.data[y * plane.h / picture.height * plane.w + x * plane.w / picture.width] + shift;
      picture.pixels[y * picture.width + x][channel] = (level * 255 + brightest / 2) / brightest;
    }
  }
  return true;
}

void convert_from_ycc(Picture& picture) {
  const auto level = [](double exact) { return static_cast<uint8_t>(std::clamp(exact + 0.5, 0.0, 255.0)); };
  for (auto& pixel : picture.pixels) {
    const double luma = pixel[0];
    const double blue = pixel[1] - 128.0;
    const double red = pixel[2] - 128.0;
    pixel = {level(luma + 1.402 * red), level(luma - 0.344136 * blue - 0.714136 * red), level(luma + 1.772 * blue)};
  }
}

template <OPJ_CODEC_FORMAT Format> bool decode_jpeg2000(Bytes file, Picture& picture) {
  Cursor cursor{file};
  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(open_jpeg2000(cursor), opj_stream_destroy);
  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(opj_create_decompress(Format),
                                                                         opj_destroy_codec);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  if (!stream || !codec || opj_setup_decoder(codec.get(), &parameters) == 0) return false;
  opj_image_t* header = nullptr;
  const bool valid = opj_read_header(stream.get(), codec.get(), &header) != 0;
  const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image(header, opj_image_destroy);
  if (!valid || image->numcomps == 0 || !resize(picture, image->comps[0].h, image->comps[0].w) ||
      opj_decode(codec.get(), stream.get(), image.get()) == 0) {
    return false;
  }
  const bool coloured = image->numcomps >= 3;
  for (size_t channel = 0; channel < 3; ++channel) {
    if (!copy_plane(image->comps[coloured ? channel : 0], channel, picture)) return false;
  }
  if (image->color_space == OPJ_CLRSPC_CMYK) return false;
  if (coloured && image->color_space == OPJ_CLRSPC_SYCC) convert_from_ycc(picture);
  return true;
}

struct Codec {
  std::string_view signature;
  bool (*decode)(Bytes, Picture&);
};

using namespace std::string_view_literals;
constexpr Codec known_codecs[] = {
    {"\xFF\xD8", decode_jpeg},
    {"\x89PNG", decode_with_stb},
    {"BM", decode_with_stb},
    {"P", decode_pnm},
    {"RIFF", decode_webp},
    {"II", decode_tiff},
    {"MM", decode_tiff},
    {"\0\0\0\x0CjP"sv, decode_jpeg2000<OPJ_CODEC_JP2>},
    {"\xFF\x4F\xFF\x51", decode_jpeg2000<OPJ_CODEC_J2K>},
};

Picture decode_image(Bytes file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  for (const Codec& codec : known_codecs) {
    Picture picture;
    if (text.starts_with(codec.signature) && file.size() <= INT_MAX && codec.decode(file, picture)) return picture;
  }
  return {};
}

}  // namespace

const Decoder onnxray_image_decoder = decode_image;

}  // namespace onnxray::codecs
