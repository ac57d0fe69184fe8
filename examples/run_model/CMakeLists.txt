cmake_minimum_required(VERSION 3.25)
project(run_model LANGUAGES CXX)
find_package(onnxray REQUIRED)

add_executable(run_model main.cpp)
target_link_libraries(run_model PRIVATE onnxray::onnxray)
