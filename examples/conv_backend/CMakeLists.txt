cmake_minimum_required(VERSION 3.25)
project(conv_backend LANGUAGES CXX)
find_package(onnxray REQUIRED)

onnxray_add_plugin(conv_backend conv_backend.cpp)
