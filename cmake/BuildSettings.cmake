# Compiler settings and the layout of the build tree, which is that of the install tree.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Compiling sources in batches makes a clean build several times shorter. -DCMAKE_UNITY_BUILD=OFF suits editing.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()

if(MSVC)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "The kernels need vector types, which cl lacks. Visual Studio's clang-cl has them.")
  endif()
  add_compile_options(/utf-8 /clang:-ffp-contract=off -D_CRT_SECURE_NO_WARNINGS)
  link_libraries(clang_rt.builtins-x86_64)  # divides integers of 128 bits
else()
  add_compile_options(-Wall -Wextra -Wno-sign-compare $<$<BOOL:${ONNXRAY_WERROR}>:-Werror>)
  # Results must not depend on the processor. On Arm, a*b + c would be rounded once, and char would have no sign.
  add_compile_options(-ffp-contract=off -fsigned-char)
endif()
# g++ 12 reports this for checked uses of std::optional.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Binding our own functions at link time saves the loader a symbol search for each of them.
  add_link_options(LINKER:-Bsymbolic-functions LINKER:--as-needed)
elseif(MINGW)
  include(${CMAKE_CURRENT_LIST_DIR}/MendMinGW.cmake)
  add_compile_options(-Wa,-mbig-obj -fno-keep-inline-dllexport)
  # g++ does not align the stack for the wide vectors that it keeps there.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
  add_link_options(LINKER:--stack,8388608)  # as on Linux, for which the limits on nesting are set
elseif(EMSCRIPTEN)
  include(${CMAKE_CURRENT_LIST_DIR}/WebAssembly.cmake)
endif()
if(EMSCRIPTEN OR APPLE)  # they have libc++
  add_compile_options("SHELL:-include \"${PROJECT_SOURCE_DIR}/framework/src/platform/libcxx/float_charconv.h\"")
  add_compile_definitions(BOOST_NO_CXX98_FUNCTION_BASE)  # or Boost before 1.81 uses what C++17 removed
endif()

find_program(ONNXRAY_CCACHE ccache)
if(ONNXRAY_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ONNXRAY_CCACHE})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_package(fmt REQUIRED)

# Makes an installed target find the framework at `path`, relative to itself, in the build tree too. Otherwise CMake
# leaves an empty entry in its search path there, which the loader takes for the working directory.
function(onnxray_finds_library target path)
  set(origin $ORIGIN)
  if(APPLE)
    set(origin @loader_path)
  endif()
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${origin}/${path}" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Sets `variable` to the C++ sources in and under the current folder, but for folders with targets of their own.
function(onnxray_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE lists */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    file(GLOB_RECURSE theirs ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# A plugin of the sources in the current folder, which the loader finds in lib/onnxray/`folder`.
function(onnxray_shipped_plugin target folder)
  onnxray_sources(sources)
  if(EMSCRIPTEN)
    onnxray_linked_plugin(${target} ${folder} ${sources})
  else()
    onnxray_add_plugin(${target} ${sources})
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/onnxray/${folder})
    onnxray_finds_library(${target} ../..)
    install(TARGETS ${target} LIBRARY DESTINATION lib/onnxray/${folder})
  endif()
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_include_directories(${target} PRIVATE ..)
endfunction()

# One that every host loads.
function(onnxray_standard_plugin name)
  onnxray_shipped_plugin(${name} plugins)
endfunction()

# The backend `name`. It is loaded only when it is asked for.
function(onnxray_standard_backend name)
  onnxray_shipped_plugin(onnxray_backend_${name} backends)
endfunction()

# A library in lib/onnxray that is loaded on first use. The other arguments are the libraries that it links.
function(onnxray_lazy_library target source)
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE onnxray::onnxray ${ARGN})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/onnxray)
  onnxray_finds_library(${target} ..)
  install(TARGETS ${target} LIBRARY DESTINATION lib/onnxray)
endfunction()
