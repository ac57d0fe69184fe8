find_library(RE2_LIBRARY re2 REQUIRED)

onnxray_standard_plugin(onnxray_ops_microsoft)
target_link_libraries(onnxray_ops_microsoft PRIVATE ${RE2_LIBRARY})
# One table over all families, which is edited and compiled by itself.
set_source_files_properties(costs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
