cmake_minimum_required(VERSION 3.25)
project(check_model LANGUAGES CXX)
find_package(onnxray REQUIRED)

add_executable(check_model main.cpp)
target_link_libraries(check_model PRIVATE onnxray::onnxray)
