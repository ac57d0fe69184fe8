find_package(Threads REQUIRED)
foreach(name IN ITEMS many_runs many_sessions)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE onnxray::onnxray fmt::fmt Threads::Threads)
endforeach()
add_test(NAME many_runs COMMAND many_runs 4000 reference)

# Each source in targets/ is a libFuzzer program. A build for the tests only compiles them, so that they do not rot.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(fuzz_support STATIC ${support_sources})
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC onnxray::onnxray fmt::fmt)
# The fuzzers should seek new branches in the product, not here.
target_compile_options(fuzz_support PUBLIC -O0 -fno-sanitize=all)

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
if(NOT ONNXRAY_SANITIZE STREQUAL "address")
  add_library(fuzz_targets OBJECT ${targets} capped_memory.cpp)
  target_link_libraries(fuzz_targets PRIVATE fuzz_support)
  set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD OFF)
  return()
endif()

foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source} capped_memory.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
