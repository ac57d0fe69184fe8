cmake_minimum_required(VERSION 3.25)
project(fuse_dense LANGUAGES CXX)
find_package(onnxray REQUIRED)

onnxray_add_plugin(fuse_dense fuse_dense.cpp)
# A pipeline's paths are relative to it, so it goes beside the library.
configure_file(pipeline.yaml . COPYONLY)
