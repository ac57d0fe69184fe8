# onnxray_add_plugin(my_ops my_ops.cpp ...) builds libmy_ops.so, for `--plugin` or a pipeline's `plugins`.
function(onnxray_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE onnxray::onnxray)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
