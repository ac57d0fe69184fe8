onnxray_sources(sources)
add_library(onnxray SHARED ${sources})
add_library(onnxray::onnxray ALIAS onnxray)
target_compile_features(onnxray PUBLIC cxx_std_20)
target_include_directories(onnxray
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_link_libraries(onnxray PRIVATE fmt::fmt)
