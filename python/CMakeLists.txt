# The package `onnxray`. In a wheel, its folder holds the whole install tree; in the build tree, it links to it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)

set(package ${CMAKE_CURRENT_BINARY_DIR}/onnxray)
onnxray_sources(sources)
# onnx uses nanobind too. With a domain of its own, the module shares no state with it.
nanobind_add_module(onnxray_python STABLE_ABI NB_DOMAIN onnxray NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(onnxray_python PRIVATE onnxray_program)
target_include_directories(onnxray_python PRIVATE ../cli)
set_target_properties(onnxray_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
onnxray_finds_library(onnxray_python lib)
install(TARGETS onnxray_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS onnxray/*.py onnxray/*.pyi onnxray/py.typed)
foreach(file IN LISTS files CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/onnxray_command ${package}_command SYMBOLIC)
