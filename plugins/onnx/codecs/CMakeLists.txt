# ImageDecoder's codecs. They are a library of their own, so that only models with that operator load them.
find_package(PkgConfig)
pkg_check_modules(CODECS IMPORTED_TARGET stb libturbojpeg libwebp libtiff-4>=4.5 libopenjp2)
if(NOT CODECS_FOUND)
  message(STATUS "ImageDecoder will not run: it needs stb, TurboJPEG, WebP, libtiff 4.5 and OpenJPEG")
  return()
endif()

add_library(onnxray_image_codecs MODULE codecs.cpp)
target_link_libraries(onnxray_image_codecs PRIVATE onnxray::onnxray PkgConfig::CODECS)
set_target_properties(onnxray_image_codecs PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/onnxray)
onnxray_finds_library(onnxray_image_codecs ..)
install(TARGETS onnxray_image_codecs LIBRARY DESTINATION lib/onnxray)
add_dependencies(onnxray_ops_onnx onnxray_image_codecs)
