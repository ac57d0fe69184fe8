# onnxray_embed_kernels(name) gives the backend `name` the function onnxray::name::kernel_file, which has the text of
# each file in kernels/. The build runs this file as a script to write it.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(onnxray_embed_kernels name)
    file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
    set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)
    add_custom_command(OUTPUT ${embedded}
      COMMAND ${CMAKE_COMMAND} -DBACKEND=${name} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels -DOUTPUT=${embedded}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${kernels} ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
    target_sources(onnxray_backend_${name} PRIVATE ${embedded})
    set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endfunction()
  return()
endif()

file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(code "#include <string_view>\nnamespace onnxray::${BACKEND} {\nstd::string_view kernel_file(std::string_view name) {\n")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND code "if (name == \"${name}\") return R\"kernel(${text})kernel\";\n")
endforeach()
file(WRITE ${OUTPUT} "${code}return {};\n}\n}\n")
