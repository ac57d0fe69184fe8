# With ONNXRAY_BUILD_FUZZERS, all code checks itself and reports to libFuzzer which branches it takes.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "ONNXRAY_BUILD_FUZZERS needs clang. fuzz/run sets up a build folder for it.")
endif()

# The checks of virtual and indirect calls mistake types that plugins hide for different ones.
set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function)
add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Without the sanitizers' own operator new, a request that is too large throws, as it does in the product.
add_link_options(${sanitizers} -fno-sanitize-link-c++-runtime)
