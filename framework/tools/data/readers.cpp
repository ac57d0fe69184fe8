#include "data/readers.h"

#include "onnxray/platform.h"
#include "onnxray/registry.h"

namespace onnxray::tools {

const formats::Readers& library_readers() {
  try {
    const std::string path = platform::library_path(library_folder(), "onnxray_data_formats");
    const void* readers = platform::library_symbol(path, "onnxray_data_readers");
    if (readers == nullptr) throw Error(path + " is another library");
    return *static_cast<const formats::Readers*>(readers);
  } catch (const Error& error) {
    throw Error("the reader of this format cannot be loaded: " + printable(error.diagnostic().message))
        .with_note("it is built where libzip, libcsv, libsndfile, soxr and WebP are installed");
  }
}

}  // namespace onnxray::tools
