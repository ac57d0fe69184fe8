find_package(CLI11 REQUIRED)

# The Python package runs the same code in its own process, for plugins that are written in Python.
onnxray_sources(sources)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(onnxray_program OBJECT ${sources})
target_include_directories(onnxray_program PRIVATE .)
target_link_libraries(onnxray_program PUBLIC onnxray::onnxray fmt::fmt PRIVATE CLI11::CLI11)
# CLI11 is slow to compile, so its one user is not rebuilt along with others.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(EMSCRIPTEN)  # web/ makes the program
  return()
endif()
add_executable(onnxray_cli main.cpp)
add_executable(onnxray::cli ALIAS onnxray_cli)
target_link_libraries(onnxray_cli PRIVATE onnxray_program)
set_target_properties(onnxray_cli PROPERTIES OUTPUT_NAME onnxray)
if(WIN32)
  enable_language(RC)
  target_sources(onnxray_cli PRIVATE windows/onnxray.rc)
  target_link_options(onnxray_cli PRIVATE $<$<BOOL:${MSVC}>:/MANIFEST:NO>)
endif()
onnxray_finds_library(onnxray_cli ../lib)
if(TARGET onnxray_data_formats)
  add_dependencies(onnxray_cli onnxray_data_formats)
endif()
