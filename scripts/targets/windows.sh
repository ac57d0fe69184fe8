# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# A zip file with the command, the library, its plugins and its headers. It is tested under Wine.

install_packages g++-mingw-w64-x86-64-posix
libraries+=("${decoders[@]}")

package() {
  cmake -S . -B "$build" --toolchain "$toolchain" -DONNXRAY_BUILD_TESTS=ON -DONNXRAY_TEST_PYTHON=
  cmake --build "$build"
  cpack --config "$build/CPackConfig.cmake" -B "$build/package"
  cp "$build"/package/*.zip dist/
}
