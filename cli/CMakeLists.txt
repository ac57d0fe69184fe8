find_package(CLI11 REQUIRED)

onnxray_sources(sources)
add_executable(onnxray_cli ${sources})
add_executable(onnxray::cli ALIAS onnxray_cli)
target_include_directories(onnxray_cli PRIVATE .)
target_link_libraries(onnxray_cli PRIVATE onnxray::onnxray fmt::fmt CLI11::CLI11)
set_target_properties(onnxray_cli PROPERTIES OUTPUT_NAME onnxray)
onnxray_finds_library(onnxray_cli ../lib)
# CLI11 is slow to compile, so its one user is not rebuilt along with others.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TARGET onnxray_data_formats)
  add_dependencies(onnxray_cli onnxray_data_formats)
endif()
