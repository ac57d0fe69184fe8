#include "runtime/loader.h"

#include <string>

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"

namespace onnxray::opencl {
namespace {

#if defined(_WIN32)
constexpr const char* loader_file = "OpenCL.dll";
#elif defined(__APPLE__)
constexpr const char* loader_file = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
constexpr const char* loader_file = "libOpenCL.so.1";
#endif

}  // namespace

void* loader_function(const char* name) {
  void* function = nullptr;
  try {
    function = platform::system_function(loader_file, name);
  } catch (const Error& failure) {
    throw Error(std::string("there is no OpenCL device, as ") + loader_file + " cannot be loaded")
        .with_note(failure.diagnostic().message)
        .with_note("install the OpenCL driver for your GPU, or pocl-opencl-icd to run OpenCL on the CPU");
  }
  if (function == nullptr) throw Error(std::string(loader_file) + " lacks " + name + "; OpenCL 1.2 is needed");
  return function;
}

}  // namespace onnxray::opencl
