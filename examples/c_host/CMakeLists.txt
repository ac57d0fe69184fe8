cmake_minimum_required(VERSION 3.25)
project(c_host LANGUAGES C)
find_package(onnxray REQUIRED)

add_executable(c_host main.c)
target_link_libraries(c_host PRIVATE onnxray::onnxray)
set_target_properties(c_host PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
