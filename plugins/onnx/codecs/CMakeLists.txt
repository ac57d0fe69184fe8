# ImageDecoder's codecs. They are a library of their own, so that only models with that operator load them.
find_package(PkgConfig)
pkg_check_modules(CODECS IMPORTED_TARGET stb libturbojpeg libwebp libtiff-4>=4.5 libopenjp2)
if(NOT CODECS_FOUND)
  message(STATUS "ImageDecoder will not run: it needs stb, TurboJPEG, WebP, libtiff 4.5 and OpenJPEG")
  return()
endif()

onnxray_lazy_library(onnxray_image_codecs codecs.cpp PkgConfig::CODECS)
add_dependencies(onnxray_ops_onnx onnxray_image_codecs)
