cmake_minimum_required(VERSION 3.25)
project(five_analyses LANGUAGES CXX)
find_package(onnxray REQUIRED)

add_executable(five_analyses main.cpp)
target_link_libraries(five_analyses PRIVATE onnxray::onnxray)
