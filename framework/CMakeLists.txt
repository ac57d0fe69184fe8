onnxray_sources(sources)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/platform/posix/")
else()
  list(FILTER sources EXCLUDE REGEX "/platform/windows/")
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(FILTER sources EXCLUDE REGEX "/platform/elf/")
endif()
add_library(onnxray SHARED ${sources})
add_library(onnxray::onnxray ALIAS onnxray)
target_compile_features(onnxray PUBLIC cxx_std_20)
target_include_directories(onnxray
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src tools)
target_link_libraries(onnxray PRIVATE fmt::fmt)
onnxray_finds_library(onnxray .)

# Each folder is compiled as one batch, so that a new file rebuilds only its neighbours.
set_target_properties(onnxray PROPERTIES SOVERSION ${ONNXRAY_ABI} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
target_link_libraries(onnxray PRIVATE Boost::headers ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json yaml-cpp)

find_package(Protobuf REQUIRED)
set(schema ${CMAKE_CURRENT_BINARY_DIR}/schema.pb)
add_custom_command(OUTPUT ${schema}.cc ${schema}.h
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} -I${CMAKE_CURRENT_SOURCE_DIR}/src/io schema.proto
  DEPENDS src/io/schema.proto VERBATIM)
target_sources(onnxray PRIVATE ${schema}.cc ${schema}.h)
set_source_files_properties(${schema}.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(onnxray SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(onnxray PRIVATE protobuf::libprotobuf-lite)

find_path(ONNXRAY_STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
target_include_directories(onnxray SYSTEM PRIVATE ${ONNXRAY_STB_INCLUDE_DIR})
set_source_files_properties(tools/data/stb.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
include(tools/report/EmbedPage.cmake)
onnxray_embed_report_page()
include(tools/targets/InstallProfiles.cmake)
add_subdirectory(tools/decoders)
