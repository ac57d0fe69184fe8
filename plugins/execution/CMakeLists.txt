# What the backends and `verify` share. Like them, it uses the public API alone.
onnxray_sources(sources)
add_library(onnxray_execution STATIC ${sources})
target_include_directories(onnxray_execution PUBLIC ..)
target_link_libraries(onnxray_execution PUBLIC onnxray::onnxray fmt::fmt)
