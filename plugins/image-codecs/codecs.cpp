#include "image-codecs/codecs.h"

#include <openjpeg.h>
#include <stb_image.h>
#include <tiffio.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>
#include <string_view>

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
  return decoder &&
         tjDecompressHeader3(decoder.get(), file.data(), file.size(), &width, &height, &sampling, &colours) == 0 &&
         resize(picture, height, width) &&
         tjDecompress2(decoder.get(), file.data(), file.size(), bytes_of(picture), width, 0, height, TJPF_RGB,
                       TJFLAG_LIMITSCANS) == 0;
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

bool decode_tiff(Bytes file, Picture& picture) {
  Cursor cursor{file};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(open_tiff(cursor), TIFFClose);
  uint32_t width = 0;
  uint32_t height = 0;
  if (!tiff || TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width) == 0 ||
      TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height) == 0 || !resize(picture, height, width)) {
    return false;
  }
  std::vector<uint32_t> packed(picture.pixels.size());
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, packed.data(), ORIENTATION_TOPLEFT, 1) == 0) return false;
  std::ranges::transform(packed, picture.pixels.begin(), [](uint32_t pixel) {
    return std::array{static_cast<uint8_t>(TIFFGetR(pixel)), static_cast<uint8_t>(TIFFGetG(pixel)),
                      static_cast<uint8_t>(TIFFGetB(pixel))};
  });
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
    {"P5", decode_with_stb},
    {"P6", decode_with_stb},
    {"RIFF", decode_webp},
    {"II", decode_tiff},
    {"MM", decode_tiff},
    {"\0\0\0\x0CjP"sv, decode_jpeg2000<OPJ_CODEC_JP2>},
    {"\xFF\x4F\xFF\x51", decode_jpeg2000<OPJ_CODEC_J2K>},
};

}  // namespace

void onnxray_decode_image(Bytes file, Picture& picture) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  for (const Codec& codec : known_codecs) {
    if (text.starts_with(codec.signature) && file.size() <= INT_MAX && codec.decode(file, picture)) return;
  }
  picture = {};
}

}  // namespace onnxray::codecs
