add_subdirectory(common)
add_subdirectory(onnx)
add_subdirectory(onnx-ml)
add_subdirectory(microsoft)
