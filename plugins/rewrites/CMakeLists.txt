# Matching, editing and the rules of rounding are shared with the backends' fusions.
add_library(onnxray_rewrite_common STATIC editing.cpp matching.cpp rounding.cpp)
target_include_directories(onnxray_rewrite_common PUBLIC ..)
target_link_libraries(onnxray_rewrite_common PUBLIC onnxray::onnxray)

onnxray_standard_plugin(onnxray_rewrites)
get_target_property(sources onnxray_rewrites SOURCES)
list(FILTER sources EXCLUDE REGEX "/(editing|matching|rounding)\\.cpp$")
set_target_properties(onnxray_rewrites PROPERTIES SOURCES "${sources}")
target_link_libraries(onnxray_rewrites PRIVATE onnxray_rewrite_common)
