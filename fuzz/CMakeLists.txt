find_package(Threads REQUIRED)
add_executable(many_runs many_runs.cpp)
target_link_libraries(many_runs PRIVATE onnxray::onnxray fmt::fmt Threads::Threads)
add_test(NAME many_runs COMMAND many_runs 4000 reference)

# Each source in targets/ is a libFuzzer program. A build for the tests only compiles them, so that they do not rot.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(fuzz_support STATIC ${support_sources})
target_include_directories(fuzz_support PUBLIC . ../cli)
target_link_libraries(fuzz_support PUBLIC onnxray::onnxray fmt::fmt)
# The fuzzers should seek new branches in the product, not here.
target_compile_options(fuzz_support PUBLIC -O0 -fno-sanitize=all)

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
if(NOT ONNXRAY_BUILD_FUZZERS)
  add_library(fuzz_targets OBJECT ${targets})
  target_link_libraries(fuzz_targets PRIVATE fuzz_support)
  set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD OFF)
  return()
endif()

foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()

find_package(Boost 1.74 REQUIRED)
add_library(fuzz_npy_reader OBJECT ../cli/data/npy.cpp ../cli/data/text_file.cpp)
target_include_directories(fuzz_npy_reader PRIVATE ../cli)
target_link_libraries(fuzz_npy_reader PRIVATE onnxray::onnxray fmt::fmt Boost::headers)
target_link_libraries(fuzz_npy PRIVATE fuzz_npy_reader)
