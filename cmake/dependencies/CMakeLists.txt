# The libraries that onnxray needs, for a system that has no packages of them. scripts/build-for runs this with a
# toolchain. SOURCES holds Debian's source packages, each in a folder of its name. Headers come from the build machine.
cmake_minimum_required(VERSION 3.25)
project(onnxray_dependencies LANGUAGES C)
include(ExternalProject)

set(prefix ${CMAKE_INSTALL_PREFIX})
set(notices ${prefix}/share/notices)
set(flags "-O2 -DNDEBUG")
if(EMSCRIPTEN)
  set(flags "-Oz -DNDEBUG")
endif()

# A library of headers, from the Debian package `package`. The other arguments are its paths under /usr.
function(headers package)
  foreach(path IN LISTS ARGN)
    cmake_path(GET path PARENT_PATH folder)
    file(COPY /usr/${path} DESTINATION ${prefix}/${folder})
  endforeach()
  configure_file(/usr/share/doc/${package}/copyright ${notices}/${package}.txt COPYONLY)
endfunction()

headers(libboost-dev include/boost)
headers(nlohmann-json3-dev include/nlohmann share/cmake/nlohmann_json)
headers(libcli11-dev include/CLI share/cmake/CLI11)
headers(libstb-dev include/stb)
headers(opencl-c-headers include/CL)
headers(libprotobuf-dev include/google)
file(COPY /usr/include/doctest DESTINATION ${prefix}/include)
file(WRITE ${prefix}/lib/cmake/doctest/doctestConfig.cmake "add_library(doctest::doctest INTERFACE IMPORTED)
target_include_directories(doctest::doctest INTERFACE ${prefix}/include)\n")

# library(NAME [SHARED] [AFTER library...] [ON option...] [OFF option...] [WITH more for CMake, or ExternalProject_Add...])
function(library name)
  cmake_parse_arguments(PARSE_ARGV 1 library SHARED "" "AFTER;ON;OFF;WITH")
  list(TRANSFORM library_ON REPLACE ".+" "-D\\0=ON")
  list(TRANSFORM library_OFF REPLACE ".+" "-D\\0=OFF")
  ExternalProject_Add(${name} SOURCE_DIR ${SOURCES}/${name} BINARY_DIR ${name} DEPENDS ${library_AFTER}
    CMAKE_ARGS --toolchain ${CMAKE_TOOLCHAIN_FILE} -DCMAKE_INSTALL_PREFIX=${prefix} -DCMAKE_INSTALL_LIBDIR:PATH=lib
      -DCMAKE_BUILD_TYPE=Release "-DCMAKE_C_FLAGS_RELEASE=${flags}" "-DCMAKE_CXX_FLAGS_RELEASE=${flags}"
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_RPATH=$ORIGIN -DBUILD_SHARED_LIBS=${library_SHARED}
      -DBUILD_TESTING=OFF ${library_ON} ${library_OFF} ${library_WITH}
    LOG_CONFIGURE ON LOG_BUILD ON LOG_INSTALL ON LOG_OUTPUT_ON_FAILURE ON)
  configure_file(${SOURCES}/${name}/debian/copyright ${notices}/${name}.txt COPYONLY)
endfunction()

# Without this macro, each plugin of a wheel would carry libstdc++'s locales, which nothing uses.
file(WRITE ${CMAKE_BINARY_DIR}/no_locale.cmake "add_compile_definitions(FMT_STATIC_THOUSANDS_SEPARATOR=44)\n")
library(fmtlib OFF FMT_TEST FMT_DOC WITH -DCMAKE_PROJECT_INCLUDE=${CMAKE_BINARY_DIR}/no_locale.cmake)
library(yaml-cpp ON YAML_CPP_INSTALL OFF YAML_CPP_BUILD_TESTS YAML_CPP_BUILD_TOOLS YAML_BUILD_SHARED_LIBS)
# Debian leaves out the generated tables.
library(re2 OFF RE2_BUILD_TESTING WITH
  PATCH_COMMAND make REBUILD_TABLES=1 re2/perl_groups.cc re2/unicode_casefold.cc re2/unicode_groups.cc)
library(protobuf OFF protobuf_BUILD_TESTS protobuf_BUILD_PROTOC_BINARIES protobuf_WITH_ZLIB WITH
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target libprotobuf-lite
  INSTALL_COMMAND ${CMAKE_COMMAND} -E copy libprotobuf-lite.a ${prefix}/lib/libprotobuf-lite.a)

# A page has the browser's decoders.
if(EMSCRIPTEN)
  install(CODE "")  # the others install themselves, but the target must exist
else()
  include(Decoders.cmake)
endif()
