#pragma once

// The C API of OpenCL 1.2, with ownership and exceptions.

#include <memory>
#include <string>
#include <string_view>

#include "runtime/loader.h"

namespace onnxray::opencl {

struct Release {
  void operator()(cl_context handle) const { clReleaseContext(handle); }
  void operator()(cl_command_queue handle) const { clReleaseCommandQueue(handle); }
  void operator()(cl_mem handle) const { clReleaseMemObject(handle); }
  void operator()(cl_program handle) const { clReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { clReleaseKernel(handle); }
  void operator()(cl_event handle) const { clReleaseEvent(handle); }
};

template <class Handle> using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Throws Error unless `status` is success. `action` follows "could not".
void check(cl_int status, std::string_view action);

/// The answer to `query(size, buffer, size_out)`, one of the clGet...Info calls. Empty if there is none.
template <class Query> std::string queried_text(Query query) {
  size_t size = 0;
  if (query(size_t{0}, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.erase(text.find_last_not_of(std::string_view("\0 \n", 3)) + 1);
  return text;
}

}  // namespace onnxray::opencl
