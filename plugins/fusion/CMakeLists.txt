# The fusions that the backends share. Like them, it uses the public API alone.
onnxray_sources(sources)
add_library(onnxray_fusion STATIC ${sources})
target_link_libraries(onnxray_fusion PUBLIC onnxray_rewrite_common fmt::fmt)
