# Without OpenMP, the backend runs on one thread.
if(NOT EMSCRIPTEN)
  find_package(OpenMP COMPONENTS CXX)
endif()

onnxray_standard_backend(cpu)
get_target_property(sources onnxray_backend_cpu SOURCES)
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "/simd/[^/]+$")
list(FILTER sources EXCLUDE REGEX "/simd/[^/]+$")
set_target_properties(onnxray_backend_cpu PROPERTIES SOURCES "${sources}")
target_link_libraries(onnxray_backend_cpu PRIVATE ${OpenMP_CXX_LIBRARIES})
set_source_files_properties(runtime/thread_pool.cpp PROPERTIES COMPILE_OPTIONS "${OpenMP_CXX_FLAGS}")

# The inner loops are compiled once for each instruction set, and one set is chosen at run time.
function(onnxray_cpu_kernels name)
  add_library(onnxray_cpu_${name} OBJECT ${simd_sources})
  target_include_directories(onnxray_cpu_${name} PRIVATE ..)
  target_compile_definitions(onnxray_cpu_${name} PRIVATE ONNXRAY_ISA=${name})
  target_compile_options(onnxray_cpu_${name} PRIVATE -O3 -ffp-contract=fast -fno-math-errno -fno-trapping-math
    -fopenmp-simd ${ARGN})
  set_target_properties(onnxray_cpu_${name} PROPERTIES UNITY_BUILD ON)
  target_link_libraries(onnxray_backend_cpu PRIVATE onnxray_cpu_${name})
  if(EMSCRIPTEN)  # the backend is objects too, which pass on no others by themselves
    target_link_libraries(onnxray_backend_cpu INTERFACE $<TARGET_OBJECTS:onnxray_cpu_${name}>)
  endif()
endfunction()

onnxray_cpu_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  onnxray_cpu_kernels(avx2 -mavx2 -mfma -mf16c)
  onnxray_cpu_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
endif()
