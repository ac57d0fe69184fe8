// ImageDecoder.

#include <dlfcn.h>

#include "image-codecs/codecs.h"
#include "onnx/signal/groups.h"

namespace onnxray::ops::signals {
namespace {

void infer_image_decoder(ShapeContext& node) {
  const auto& format = node.attribute<std::string>("pixel_format");
  if (format != "RGB" && format != "BGR" && format != "Grayscale") {
    node.fail("pixel_format is " + in_quotes(format) + ", not RGB, BGR or Grayscale");
  }
  node.input(0).with_rank(1);
  node.set_output(0, ElementType::UInt8, {node.data_dependent(), node.data_dependent(), format == "Grayscale" ? 1 : 3});
}

/// The codecs are loaded on first use, as their libraries would slow the start of every command.
codecs::Picture decode_picture(const KernelContext& node) {
  const std::string path = library_folder() + "/libonnxray_image_codecs.so";
  void* library = dlopen(path.c_str(), RTLD_NOW);
  void* decode = library != nullptr ? dlsym(library, "onnxray_decode_image") : nullptr;
  if (decode == nullptr) node.fail("the image codecs cannot be loaded: " + printable(dlerror()));
  codecs::Picture picture;
  reinterpret_cast<decltype(&codecs::onnxray_decode_image)>(decode)(node.input(0).data<uint8_t>(), picture);
  return picture;
}

void run_image_decoder(KernelContext& node) {
  const codecs::Picture picture = decode_picture(node);
  const auto& format = node.attribute<std::string>("pixel_format");
  const bool grey = format == "Grayscale";
  const bool reversed = format == "BGR";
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
