cmake_minimum_required(VERSION 3.25)
project(node_by_node LANGUAGES CXX)
find_package(onnxray REQUIRED)

add_executable(node_by_node main.cpp)
target_link_libraries(node_by_node PRIVATE onnxray::onnxray)
