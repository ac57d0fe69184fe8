find_library(RE2_LIBRARY re2 REQUIRED)

onnxray_standard_plugin(onnxray_ops_onnx)
target_link_libraries(onnxray_ops_onnx PRIVATE ${RE2_LIBRARY})
add_subdirectory(codecs)
# One table over all families, which is edited and compiled by itself.
set_source_files_properties(costs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
