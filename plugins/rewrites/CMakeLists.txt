find_package(Boost 1.74 REQUIRED)

onnxray_standard_plugin(onnxray_rewrites)
target_link_libraries(onnxray_rewrites PRIVATE Boost::headers)
