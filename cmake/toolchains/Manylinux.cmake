# Linux with glibc 2.28, by conda-forge's g++ in the folder that ONNXRAY_TOOLCHAIN names.
set(CMAKE_SYSTEM_NAME Linux)
set(triple ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER $ENV{ONNXRAY_TOOLCHAIN}/bin/${triple}-gcc)
set(CMAKE_CXX_COMPILER $ENV{ONNXRAY_TOOLCHAIN}/bin/${triple}-g++)
set(CMAKE_FIND_ROOT_PATH $ENV{ONNXRAY_TOOLCHAIN}/${triple}/sysroot)
# Such a system's libstdc++ is too old, so each library has a private copy of what it uses.
# With this glibc, locks and shared pointers are safe only in what was loaded together with libpthread.
set(threads "-Wl,--push-state,--no-as-needed -lpthread -Wl,--pop-state")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -Wl,--exclude-libs,ALL -Wl,--gc-sections ${threads}")
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/Common.cmake)
