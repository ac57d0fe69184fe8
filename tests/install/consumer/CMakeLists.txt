# A project that fetches onnxray. The test puts the files of examples/scaled_linear beside this one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(onnxray GIT_REPOSITORY ${ONNXRAY_URL} GIT_TAG ${ONNXRAY_TAG})
FetchContent_MakeAvailable(onnxray)

onnxray_add_plugin(scaled_linear scaled_linear.cpp)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE onnxray::onnxray)
enable_testing()
add_test(NAME verify COMMAND onnxray::cli verify ${PROJECT_SOURCE_DIR}/model.onnx --plugin $<TARGET_FILE:scaled_linear>)
