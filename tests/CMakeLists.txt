# Each folder here is one doctest executable for its C++ sources, and one run of pytest for its Python tests.
# Tests are not optimised, to build quickly.

set(ONNXRAY_TEST_PYTHON python3 CACHE STRING "A Python with the packages in tests/requirements.txt; if empty, only C++ is tested")

find_package(doctest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS ONNXRAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC onnxray::onnxray doctest::doctest fmt::fmt)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF)

# Each fixtures/NAME_plugin.cpp becomes tests/plugins/libNAME_plugin.so in the build folder.
add_custom_target(test_fixtures)
file(GLOB_RECURSE fixtures CONFIGURE_DEPENDS *_plugin.cpp)
list(FILTER fixtures INCLUDE REGEX "/fixtures/[^/]+$")
if(NOT ONNXRAY_TEST_PYTHON)  # only those tests load them
  set(fixtures "")
endif()
foreach(source IN LISTS fixtures)
  cmake_path(GET source STEM name)
  onnxray_add_plugin(${name} ${source})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
  add_dependencies(test_fixtures ${name})
endforeach()

if(TARGET onnxray_onnxruntime AND ONNXRAY_TEST_PYTHON)
  add_library(custom_operators MODULE onnxruntime/fixtures/custom_operators.cpp)
  target_include_directories(custom_operators SYSTEM PRIVATE ${ONNXRAY_ONNXRUNTIME_INCLUDE_DIR})
  # ONNX Runtime loads it too, in a Python without a sanitizer.
  target_compile_options(custom_operators PRIVATE -O0 -fno-sanitize=all)
  target_link_options(custom_operators PRIVATE -fno-sanitize=all)
  set_target_properties(custom_operators PROPERTIES
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
  add_dependencies(test_fixtures custom_operators)
endif()

if(TARGET onnxray_backend_webgpu AND ONNXRAY_TEST_PYTHON)
  add_library(odd_adapter MODULE webgpu/fixtures/odd_adapter.cpp)
  target_include_directories(odd_adapter SYSTEM PRIVATE ${ONNXRAY_WGPU_INCLUDE_DIR})
  set_target_properties(odd_adapter PROPERTIES
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
  add_dependencies(test_fixtures odd_adapter)
endif()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  if(folder STREQUAL "support" OR NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    continue()
  endif()
  if(folder STREQUAL "python" AND NOT ONNXRAY_BUILD_PYTHON)
    continue()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/fixtures/")
  if(sources)
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_support)
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  if(scripts AND ONNXRAY_TEST_PYTHON)
    add_test(NAME ${folder}.py COMMAND ${ONNXRAY_TEST_PYTHON} -m pytest -q tests/${folder}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${folder}.py PROPERTIES ENVIRONMENT ONNXRAY=$<TARGET_FILE:onnxray_cli>)
  endif()
endforeach()
