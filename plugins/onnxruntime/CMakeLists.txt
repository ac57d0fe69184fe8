# Optional: it needs ONNX Runtime's C header, though not its library.
find_path(ONNXRAY_ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder of onnxruntime_c_api.h, for the plugin that loads custom-operator libraries")
if(NOT ONNXRAY_ONNXRUNTIME_INCLUDE_DIR)
  message(STATUS "onnxruntime_c_api.h is not installed, so ONNX Runtime's custom-operator libraries will not load")
  return()
endif()

set(header_path ${ONNXRAY_ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header_path})
file(READ ${header_path} header)
string(REGEX MATCH "#define ORT_API_VERSION ([0-9]+)" _ "${header}")
if(NOT CMAKE_MATCH_1 GREATER_EQUAL 18)
  message(STATUS "${header_path} is older than 1.18, so ONNX Runtime's custom-operator libraries will not load")
  return()
endif()

# The names of the header's function pointers, so that one which is not provided can say which it is.
string(REGEX MATCHALL "(ORT_API2_STATUS\\(|ORT_API_CALL\\* |ORT_API_T\\([^,]+, |ORT_CLASS_RELEASE\\()[A-Z][A-Za-z0-9_]+"
  names "${header}")
list(TRANSFORM names REPLACE "ORT_CLASS_RELEASE\\(" " Release")
list(TRANSFORM names REPLACE ".*[( ]([A-Za-z0-9_]+)$" "ONNXRAY_ORT_ENTRY(\\1)")
list(REMOVE_DUPLICATES names)
list(JOIN names "\n" names)
file(CONFIGURE OUTPUT entry_names.inc CONTENT "${names}\n")

onnxray_standard_plugin(onnxray_onnxruntime)
target_include_directories(onnxray_onnxruntime SYSTEM PRIVATE ${ONNXRAY_ONNXRUNTIME_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
