// A file of data, and perhaps a preprocessor_config.json. The first byte chooses the extension, the second the input.

#include "onnxray/tools/data.h"

#include <array>

#include "onnxray/text.h"
#include "support/harness.h"
#include "support/scratch_file.h"

namespace onnxray::fuzz {
namespace {

/// seeds.py has the same order. Images, sounds and arrays are told by their content.
constexpr std::array extensions = {".csv", ".tsv", ".txt", ".json", ".npz", ".wav", ".png"};

void read_data(size_t extension, size_t input, std::string_view content) {
  static const Model model = parse_model(R"(
    inputs (float[n, 3, h, w] image, uint8[1, 6, 5, 1] grey, float[n, t] sound, int16[t, 2] stereo, float[] x,
            int64[n, 2] ids, string[n] words, seq(float16[n]) list, map(int64, float) table) => () {})");
  const auto [file, config] = two_parts(content);
  const std::string path = scratch_file(std::string("data") + extensions[extension % extensions.size()], file);
  // The folder of the configuration counts as the model's.
  tools::DataReader reader = config.empty()
                                 ? tools::DataReader(model, {}, {.normalize = "imagenet", .sample_rate = 8000})
                                 : tools::DataReader(model, scratch_file("preprocessor_config.json", config));
  const auto inputs = model.graph().inputs();
  accepts([&] { static_cast<void>(reader.read(inputs[input % inputs.size()]->name(), path)); });
  accepts([&] { static_cast<void>(reader.read_all(path)); });
  accepts([&] { tools::read_labels(path); });
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::read_data(0, 0, "1,2");  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size >= 2) onnxray::fuzz::read_data(data[0], data[1], onnxray::fuzz::as_text(data + 2, size - 2));
  return 0;
}
