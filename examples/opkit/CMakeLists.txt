cmake_minimum_required(VERSION 3.25)
project(opkit LANGUAGES CXX)
find_package(onnxray REQUIRED)

onnxray_add_plugin(opkit_ops opkit_ops.cpp)
