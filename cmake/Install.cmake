# The install tree, which can be moved: each part finds the others by a relative path. Plugins install themselves.

include(CMakePackageConfigHelpers)

set_target_properties(onnxray_cli PROPERTIES EXPORT_NAME cli)
# A wheel leaves out the component of the link libonnxray.so, as it would hold that as a second copy.
install(TARGETS onnxray onnxray_cli EXPORT onnxrayTargets
  RUNTIME DESTINATION bin ARCHIVE DESTINATION lib LIBRARY DESTINATION lib NAMELINK_COMPONENT link)
install(DIRECTORY framework/include/onnxray DESTINATION include)
install(DIRECTORY config DESTINATION share/onnxray)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION share/doc/onnxray)
install(DIRECTORY docs DESTINATION share/doc/onnxray)
if(ONNXRAY_PREFIX)
  install(DIRECTORY ${ONNXRAY_PREFIX}/share/notices DESTINATION share/doc/onnxray)
endif()
if(MINGW)
  include(${CMAKE_CURRENT_LIST_DIR}/WindowsRuntime.cmake)
endif()

file(GENERATE OUTPUT completion/onnxray CONTENT "eval \"$(onnxray completion bash)\"\n")
install(FILES ${PROJECT_BINARY_DIR}/completion/onnxray DESTINATION share/bash-completion/completions)

install(EXPORT onnxrayTargets NAMESPACE onnxray:: DESTINATION lib/cmake/onnxray)
write_basic_package_version_file(onnxrayConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/onnxrayConfig.cmake cmake/AddPlugin.cmake ${PROJECT_BINARY_DIR}/onnxrayConfigVersion.cmake
  DESTINATION lib/cmake/onnxray)
