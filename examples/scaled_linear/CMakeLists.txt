cmake_minimum_required(VERSION 3.25)
project(scaled_linear LANGUAGES CXX)
find_package(onnxray REQUIRED)

onnxray_add_plugin(scaled_linear scaled_linear.cpp)

add_executable(scaled_linear_host host.cpp)
target_link_libraries(scaled_linear_host PRIVATE onnxray::onnxray)

enable_testing()
add_test(NAME rule_and_kernel_agree
  COMMAND onnxray::cli verify ${PROJECT_SOURCE_DIR}/model.onnx --plugin $<TARGET_FILE:scaled_linear>)
add_test(NAME right_numbers
  COMMAND scaled_linear_host $<TARGET_FILE:scaled_linear> ${PROJECT_SOURCE_DIR}/model.onnx)
set_tests_properties(right_numbers PROPERTIES PASS_REGULAR_EXPRESSION "Y = 22 44 66")
