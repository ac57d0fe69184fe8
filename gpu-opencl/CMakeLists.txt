# The loader is found at run time.
find_path(ONNXRAY_OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT ONNXRAY_OPENCL_INCLUDE_DIR)
  message(STATUS "No OpenCL headers (opencl-c-headers): the opencl backend is left out")
  return()
endif()

onnxray_standard_backend(opencl)
target_include_directories(onnxray_backend_opencl PRIVATE .)
target_include_directories(onnxray_backend_opencl SYSTEM PRIVATE ${ONNXRAY_OPENCL_INCLUDE_DIR})

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedKernels.cmake
  DEPENDS ${kernels} EmbedKernels.cmake)
target_sources(onnxray_backend_opencl PRIVATE ${embedded})
set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
