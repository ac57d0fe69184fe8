cmake_minimum_required(VERSION 3.25)
project(taint LANGUAGES CXX)
find_package(onnxray REQUIRED)

onnxray_add_plugin(taint taint.cpp)
configure_file(pipeline.yaml . COPYONLY)
