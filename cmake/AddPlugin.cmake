# onnxray_add_plugin(my_ops my_ops.cpp ...) builds libmy_ops.so or .dll, for `--plugin` or a pipeline's `plugins`.
# onnxray_add_plugin(my_ops STATIC my_ops.cpp ...) builds the same sources for a host to link.
function(onnxray_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin STATIC "" "")
  if(plugin_STATIC)
    # The linker would drop a plugin from an archive, as no code names it.
    add_library(${name} OBJECT ${plugin_UNPARSED_ARGUMENTS})
  else()
    add_library(${name} MODULE ${plugin_UNPARSED_ARGUMENTS})
    set_target_properties(${name} PROPERTIES PREFIX lib)
  endif()
  target_link_libraries(${name} PRIVATE onnxray::onnxray)
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON)
endfunction()
