#pragma once

// The functions of OpenCL 1.2, from the system's loader. That is opened by the first call, so it may be absent.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace onnxray::opencl {

/// Throws Error if there is no loader, or it lacks the function.
void* loader_function(const char* name);

template <class Function, const char* Name> struct LoaderFunction;
template <class Result, class... Parameters, const char* Name> struct LoaderFunction<Result(Parameters...), Name> {
  Result operator()(Parameters... arguments) const {
    static const auto function = reinterpret_cast<Result (*)(Parameters...)>(loader_function(Name));
    return function(arguments...);
  }
};

// Each hides the declaration in cl.h.
// NOLINTBEGIN(bugprone-macro-parentheses,modernize-avoid-c-arrays)
#define ONNXRAY_FROM_LOADER(name)              \
  inline constexpr char name##_text[] = #name; \
  inline constexpr LoaderFunction<decltype(::name), name##_text> name
// NOLINTEND(bugprone-macro-parentheses,modernize-avoid-c-arrays)

ONNXRAY_FROM_LOADER(clBuildProgram);
ONNXRAY_FROM_LOADER(clCreateBuffer);
ONNXRAY_FROM_LOADER(clCreateCommandQueue);
ONNXRAY_FROM_LOADER(clCreateContext);
ONNXRAY_FROM_LOADER(clCreateKernel);
ONNXRAY_FROM_LOADER(clCreateProgramWithBinary);
ONNXRAY_FROM_LOADER(clCreateProgramWithSource);
ONNXRAY_FROM_LOADER(clCreateSubBuffer);
ONNXRAY_FROM_LOADER(clEnqueueCopyBufferRect);
ONNXRAY_FROM_LOADER(clEnqueueNDRangeKernel);
ONNXRAY_FROM_LOADER(clEnqueueReadBuffer);
ONNXRAY_FROM_LOADER(clEnqueueWriteBuffer);
ONNXRAY_FROM_LOADER(clFinish);
ONNXRAY_FROM_LOADER(clGetDeviceIDs);
ONNXRAY_FROM_LOADER(clGetDeviceInfo);
ONNXRAY_FROM_LOADER(clGetEventInfo);
ONNXRAY_FROM_LOADER(clGetKernelArgInfo);
ONNXRAY_FROM_LOADER(clGetKernelInfo);
ONNXRAY_FROM_LOADER(clGetKernelWorkGroupInfo);
ONNXRAY_FROM_LOADER(clGetPlatformIDs);
ONNXRAY_FROM_LOADER(clGetPlatformInfo);
ONNXRAY_FROM_LOADER(clGetProgramBuildInfo);
ONNXRAY_FROM_LOADER(clGetProgramInfo);
ONNXRAY_FROM_LOADER(clReleaseCommandQueue);
ONNXRAY_FROM_LOADER(clReleaseContext);
ONNXRAY_FROM_LOADER(clReleaseEvent);
ONNXRAY_FROM_LOADER(clReleaseKernel);
ONNXRAY_FROM_LOADER(clReleaseMemObject);
ONNXRAY_FROM_LOADER(clReleaseProgram);
ONNXRAY_FROM_LOADER(clSetKernelArg);

#undef ONNXRAY_FROM_LOADER

}  // namespace onnxray::opencl
