# Settings for Emscripten. There are no shared libraries: web/ links the framework and all standard plugins together.

set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
# A page waits for the download, so all is made small. The cpu backend's inner loops ask for speed themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-Oz -DNDEBUG")
# An instance has one thread, and is dropped without being ended.
add_compile_options(-fno-threadsafe-statics -fno-c++-static-destructors)
# This std::function needs no class for each lambda. It has another layout, so none may be passed to a library.
add_compile_definitions(_LIBCPP_ABI_OPTIMIZED_FUNCTION)

# Makes `target` of the sources a plugin that web/ links, and that the loader finds in `folder` as it would a library.
function(onnxray_linked_plugin target folder)
  onnxray_add_plugin(${target} STATIC ${ARGN})
  # Each gets a descriptor and a list of its own, as a library has.
  target_compile_definitions(${target} PRIVATE onnxray_plugin=${target}_descriptor LinkedPlugin=LinkedPlugin_${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF ONNXRAY_FOLDER ${folder})
  set_property(GLOBAL APPEND PROPERTY ONNXRAY_LINKED_PLUGINS ${target})
endfunction()
