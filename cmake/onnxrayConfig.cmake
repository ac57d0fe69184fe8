# find_package(onnxray) gives the library onnxray::onnxray, the command onnxray::cli, and onnxray_add_plugin().
include(${CMAKE_CURRENT_LIST_DIR}/onnxrayTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddPlugin.cmake)
