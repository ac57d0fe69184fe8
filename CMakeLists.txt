cmake_minimum_required(VERSION 3.25)
project(onnxray VERSION 0.1.0 DESCRIPTION "Plugin-based graph analysis for ONNX models" LANGUAGES CXX)

option(ONNXRAY_BUILD_TESTS "Build the tests" OFF)
option(ONNXRAY_BUILD_PYTHON "Build the Python module, into python/ of the build folder" OFF)
option(ONNXRAY_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/BuildSettings.cmake)
include(cmake/AddPlugin.cmake)

add_subdirectory(framework)
add_subdirectory(analyses)
add_subdirectory(plugins)
add_subdirectory(gpu-opencl)
add_subdirectory(cli)
if(ONNXRAY_BUILD_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()

if(ONNXRAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
