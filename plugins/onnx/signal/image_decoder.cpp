// ImageDecoder.

#include "onnx/codecs/codecs.h"
#include "onnx/signal/groups.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/platform.h"

namespace onnxray::ops::signals {
namespace {

enum class PixelFormat { Rgb, Bgr, Grey };

PixelFormat pixel_format(const NodeContext& node) {
  return static_cast<PixelFormat>(choice_of(node, "pixel_format", {"RGB", "BGR", "Grayscale"}));
}

void infer_image_decoder(ShapeContext& node) {
  const int64_t channels = pixel_format(node) == PixelFormat::Grey ? 1 : 3;
  node.input(0).with_rank(1);
  node.set_output(0, ElementType::UInt8, {node.data_dependent(), node.data_dependent(), channels});
}

/// The codecs are loaded on first use, as their libraries would slow the start of every command.
codecs::Picture decode_picture(const KernelContext& node) {
  const void* decoder = nullptr;
  try {
    const std::string path = platform::library_path(library_folder(), "onnxray_image_codecs");
    decoder = platform::library_symbol(path, "onnxray_image_decoder");
    if (decoder == nullptr) throw Error(path + " is another library");
  } catch (const Error& error) {
    node.fail("the image codecs cannot be loaded: " + printable(error.diagnostic().message));
  }
  return (*static_cast<const codecs::Decoder*>(decoder))(node.input(0).data<uint8_t>());
}

void run_image_decoder(KernelContext& node) {
  const codecs::Picture picture = decode_picture(node);
  const bool grey = pixel_format(node) == PixelFormat::Grey;
  const bool reversed = pixel_format(node) == PixelFormat::Bgr;
  uint8_t* next = node.output(0, {picture.height, picture.width, grey ? 1 : 3}).mutable_data<uint8_t>().data();
  for (const auto& [red, green, blue] : picture.pixels) {
    if (grey) {
      // The luma of ITU-R BT.601, in 16-bit fixed point.
      *next++ = (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
    } else {
      *next++ = reversed ? blue : red;
      *next++ = green;
      *next++ = reversed ? red : blue;
    }
  }
}

}  // namespace

void register_image_decoder(Registry& registry) {
  registry.op("", "ImageDecoder", {20})
      .inputs(1)
      .outputs(1)
      .attribute("pixel_format", "RGB")
      .deterministic()
      .shape(infer_image_decoder)
      .kernel(run_image_decoder);
}

}  // namespace onnxray::ops::signals
