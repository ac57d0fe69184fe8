# `cpack` in the build folder makes a .deb and a tarball, or elsewhere than on Linux a zip file.

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(CPACK_GENERATOR DEB TGZ)
else()
  set(CPACK_GENERATOR ZIP)
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The onnxray authors")
set(CPACK_PACKAGE_DESCRIPTION "Proves the shape, role and lifetime of each value in a model, plans its memory,
simplifies it and runs it. This has the command, the library, its plugins and its headers.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
string(TOLOWER onnxray-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git" ${PROJECT_SOURCE_DIR}/build ${PROJECT_BINARY_DIR})
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)  # needs the packages dpkg-dev and file
# CPack would write these too, but with a warning for each plugin.
file(WRITE ${PROJECT_BINARY_DIR}/debian/shlibs "libonnxray ${ONNXRAY_ABI} onnxray (= ${PROJECT_VERSION})\n")
file(WRITE ${PROJECT_BINARY_DIR}/debian/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/shlibs ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS pocl-opencl-icd)

include(CPack)
