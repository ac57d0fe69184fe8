# Builds all examples against an installed onnxray. Each is also a project of its own.
#
#     cmake --install build --prefix /tmp/onnxray
#     cmake -S examples -B /tmp/examples -DCMAKE_PREFIX_PATH=/tmp/onnxray && cmake --build /tmp/examples
cmake_minimum_required(VERSION 3.25)
project(onnxray_examples LANGUAGES CXX)

enable_testing()
add_subdirectory(c_host)
add_subdirectory(check_model)
add_subdirectory(conv_backend)
add_subdirectory(five_analyses)
add_subdirectory(fuse_dense)
add_subdirectory(multiply_adds)
add_subdirectory(node_by_node)
add_subdirectory(opkit)
add_subdirectory(run_model)
add_subdirectory(scaled_linear)
add_subdirectory(taint)
