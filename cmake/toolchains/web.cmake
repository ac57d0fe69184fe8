# WebAssembly, by conda-forge's Emscripten in the folder that ONNXRAY_TOOLCHAIN names.
file(GLOB emscripten $ENV{ONNXRAY_TOOLCHAIN}/lib/emscripten-*)
set(CMAKE_C_FLAGS_INIT "-msimd128")
set(CMAKE_CXX_FLAGS_INIT "-msimd128 -fwasm-exceptions")
include(${emscripten}/cmake/Modules/Platform/Emscripten.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Common.cmake)
