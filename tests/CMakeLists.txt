# One doctest executable for each folder here that has C++ sources. Tests are not optimised, to build quickly.

find_package(doctest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS ONNXRAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC onnxray::onnxray doctest::doctest fmt::fmt)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  if(folder STREQUAL "support" OR NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    continue()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  # A `fixtures` folder holds sources that a test builds by itself, such as plugins.
  list(FILTER sources EXCLUDE REGEX "/fixtures/")
  if(sources)
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_support)
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
endforeach()
