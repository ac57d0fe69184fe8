find_package(Boost 1.74 REQUIRED)

onnxray_standard_plugin(onnxray_float16)
target_link_libraries(onnxray_float16 PRIVATE Boost::headers)
