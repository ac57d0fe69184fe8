# ONNXRAY_SANITIZE makes all code check itself: for memory errors and undefined behaviour, or for data races.
# With `address` it also reports to libFuzzer which branches it takes, and the fuzzers are built.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "ONNXRAY_SANITIZE needs clang. The scripts in fuzz/ set up a build folder for it.")
endif()

if(ONNXRAY_SANITIZE STREQUAL "address")
  # The checks of virtual and indirect calls mistake types that plugins hide for different ones.
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function)
  add_compile_options(-O1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(ONNXRAY_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "ONNXRAY_SANITIZE is address or thread, not ${ONNXRAY_SANITIZE}.")
endif()
add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${sanitizers})
