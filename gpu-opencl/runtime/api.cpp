#include "runtime/api.h"

#include <fmt/format.h>

#include "onnxray/diagnostics.h"

namespace onnxray::opencl {
namespace {

std::string_view cause_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of memory or other resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    case CL_INVALID_ARG_VALUE:
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_MEM_OBJECT: return "an argument does not fit its parameter";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE: return "the work-group does not suit the device or the number of work items";
    case CL_INVALID_GLOBAL_WORK_SIZE: return "there are too many work items";
    default: return "the driver refused";
  }
}

}  // namespace

void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) {
    throw Error(fmt::format("could not {}: {} (OpenCL error {})", action, cause_of(status), status));
  }
}

}  // namespace onnxray::opencl
