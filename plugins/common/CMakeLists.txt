# What the operator sets share. Like them, it uses the public API alone.
onnxray_sources(sources)
add_library(onnxray_operator_common STATIC ${sources})
target_include_directories(onnxray_operator_common PUBLIC ..)
target_link_libraries(onnxray_operator_common PUBLIC onnxray::onnxray fmt::fmt)
