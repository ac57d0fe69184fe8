# What several analyses share. Each links its own copy, so that none needs another's library.
onnxray_sources(sources)
add_library(onnxray_analysis_common STATIC ${sources})
target_include_directories(onnxray_analysis_common PUBLIC ..)
target_link_libraries(onnxray_analysis_common PUBLIC onnxray::onnxray)
