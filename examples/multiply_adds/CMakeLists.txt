cmake_minimum_required(VERSION 3.25)
project(multiply_adds LANGUAGES CXX)
find_package(onnxray REQUIRED)

onnxray_add_plugin(multiply_adds multiply_adds.cpp)
# A pipeline's paths are relative to it, so it goes beside the library.
configure_file(pipeline.yaml . COPYONLY)
