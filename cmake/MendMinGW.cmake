# The std::filesystem::path of some MinGW releases, Debian 12's among them, writes UTF-8 but reads the C locale's
# letters. A copy of its header, which reads UTF-8 too, goes in front of it.
find_file(path_header bits/fs_path.h PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
  NO_CMAKE_FIND_ROOT_PATH NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(READ ${path_header} text)
string(REPLACE "_UCvt : std::codecvt<wchar_t, char, std::mbstate_t>" "_UCvt : std::codecvt_utf8_utf16<wchar_t>" mended "${text}")
if(NOT mended STREQUAL text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/mended/bits/fs_path.h CONTENT "@mended@" @ONLY)
  include_directories(SYSTEM ${PROJECT_BINARY_DIR}/mended)
endif()
