# The loader is found at run time.
find_path(ONNXRAY_OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT ONNXRAY_OPENCL_INCLUDE_DIR)
  message(STATUS "No OpenCL headers (opencl-c-headers): the opencl backend is left out")
  return()
endif()

onnxray_standard_backend(opencl)
target_include_directories(onnxray_backend_opencl PRIVATE .)
target_include_directories(onnxray_backend_opencl SYSTEM PRIVATE ${ONNXRAY_OPENCL_INCLUDE_DIR})
onnxray_embed_kernels(opencl)
