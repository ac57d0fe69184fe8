#include "data/readers.h"

#include <dlfcn.h>

#include "onnxray/registry.h"

namespace onnxray::cli {

const formats::Readers& library_readers() {
  const std::string path = library_folder() + "/libonnxray_data_formats.so";
  void* library = dlopen(path.c_str(), RTLD_NOW);
  const void* readers = library != nullptr ? dlsym(library, "onnxray_data_readers") : nullptr;
  if (readers == nullptr) {
    throw Error("the reader of this format cannot be loaded: " + printable(dlerror()))
        .with_note("it is built where libzip, libcsv, libsndfile, soxr and WebP are installed");
  }
  return *static_cast<const formats::Readers*>(readers);
}

}  // namespace onnxray::cli
