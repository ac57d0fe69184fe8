# Libraries are looked for only where scripts/build-for has put them: in the folder that ONNXRAY_PREFIX names.
set(ONNXRAY_PREFIX $ENV{ONNXRAY_PREFIX})
list(APPEND CMAKE_FIND_ROOT_PATH ${ONNXRAY_PREFIX})
list(APPEND CMAKE_PREFIX_PATH ${ONNXRAY_PREFIX})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${ONNXRAY_PREFIX}/lib/pkgconfig)
# Only the lite runtime is built, but CMake asks for the full one too.
set(Protobuf_LIBRARY ${ONNXRAY_PREFIX}/lib/libprotobuf-lite.a)
set(Protobuf_PROTOC_EXECUTABLE /usr/bin/protoc)
