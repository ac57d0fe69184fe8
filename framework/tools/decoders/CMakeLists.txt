# What the data readers need of other libraries. It is loaded on first use, as they would slow every start.
find_package(PkgConfig)
pkg_check_modules(FORMATS IMPORTED_TARGET libzip sndfile soxr libwebp libwebpdemux)
find_library(ONNXRAY_CSV_LIBRARY csv)
if(NOT FORMATS_FOUND OR NOT ONNXRAY_CSV_LIBRARY)
  message(STATUS ".npz, CSV, sound and WebP will not be read: that needs libzip, libcsv, libsndfile, soxr and WebP")
  return()
endif()

onnxray_lazy_library(onnxray_data_formats formats.cpp PkgConfig::FORMATS ${ONNXRAY_CSV_LIBRARY})
