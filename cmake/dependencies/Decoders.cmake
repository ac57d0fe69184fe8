# What reads images, sounds, tables and archives. Those under the LGPL must be shared libraries, for users to replace.

# A library whose sources have no CMake project that works here.
function(plain_library name kind)
  add_library(${name} ${kind} ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${name} PRIVATE -O2 -w)
  install(TARGETS ${name} RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
endfunction()

# For pkg-config, where a library does not describe itself on every system.
function(describe package library headers)
  file(WRITE ${prefix}/lib/pkgconfig/${package}.pc
    "Name: ${package}\nDescription:\nVersion: 0\nLibs: -L${prefix}/lib -l${library}\nCflags: -I${prefix}/${headers}\n")
endfunction()

plain_library(csv SHARED ${SOURCES}/libcsv/libcsv.c)
install(FILES ${SOURCES}/libcsv/csv.h DESTINATION include)
configure_file(${SOURCES}/libcsv/debian/copyright ${notices}/libcsv.txt COPYONLY)

file(CONFIGURE OUTPUT stb.c CONTENT "#define STB_IMAGE_IMPLEMENTATION\n#include \"${prefix}/include/stb/stb_image.h\"\n")
plain_library(stb STATIC ${CMAKE_CURRENT_BINARY_DIR}/stb.c)
describe(stb stb include/stb)

file(GLOB zlib_sources ${SOURCES}/zlib/*.c)
list(FILTER zlib_sources EXCLUDE REGEX "/gz[a-z]+.c$")
plain_library(z STATIC ${zlib_sources})
add_custom_command(TARGET z POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:z> ${prefix}/lib)
file(COPY ${SOURCES}/zlib/zlib.h ${SOURCES}/zlib/zconf.h DESTINATION ${prefix}/include)
describe(zlib z include)
configure_file(${SOURCES}/zlib/debian/copyright ${notices}/zlib.txt COPYONLY)

library(libzip SHARED AFTER z OFF BUILD_TOOLS BUILD_REGRESS BUILD_EXAMPLES BUILD_DOC ENABLE_BZIP2 ENABLE_LZMA
  ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_WINDOWS_CRYPTO)

library(libwebp SHARED OFF WEBP_BUILD_ANIM_UTILS WEBP_BUILD_CWEBP WEBP_BUILD_DWEBP WEBP_BUILD_GIF2WEBP
  WEBP_BUILD_IMG2WEBP WEBP_BUILD_VWEBP WEBP_BUILD_WEBPINFO WEBP_BUILD_WEBPMUX WEBP_BUILD_LIBWEBPMUX WEBP_BUILD_EXTRAS)
library(libjpeg-turbo SHARED OFF ENABLE_STATIC WITH_SIMD)
library(tiff SHARED AFTER z libjpeg-turbo OFF tiff-tools tiff-tests tiff-contrib tiff-docs cxx webp)
library(openjpeg2 SHARED ON BUILD_PKGCONFIG_FILES OFF BUILD_CODEC BUILD_STATIC_LIBS)

library(libogg OFF INSTALL_DOCS)
library(libvorbis AFTER libogg)
# Its release lacks a file that only chooses the build type.
library(opus OFF OPUS_STACK_PROTECTOR WITH PATCH_COMMAND ${CMAKE_COMMAND} -E touch opus_buildtype.cmake)
library(flac AFTER libogg OFF BUILD_CXXLIBS BUILD_PROGRAMS BUILD_EXAMPLES BUILD_DOCS INSTALL_MANPAGES WITH_ASM
  WITH_STACK_PROTECTOR WITH_FORTIFY_SOURCE)
library(libsndfile SHARED AFTER libvorbis opus flac OFF BUILD_PROGRAMS BUILD_EXAMPLES ENABLE_MPEG ENABLE_CPACK
  INSTALL_MANPAGES WITH -DCMAKE_C_FLAGS=-DFLAC__NO_DLL)
library(libsoxr SHARED OFF BUILD_TESTS BUILD_EXAMPLES WITH_OPENMP WITH_LSR_BINDINGS WITH_CR32S WITH_CR64S)
describe(soxr soxr include)
