# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# A zip file with the command, the library, its plugins and its headers. It is tested under Wine.

install_packages g++-mingw-w64-x86-64-posix
libraries+=("${decoders[@]}")

package() {
  cmake -S . -B "$build" --toolchain "$toolchain" -DONNXRAY_BUILD_TESTS=ON -DONNXRAY_TEST_PYTHON=
  cmake --build "$build"
  rm -rf "$build/package"
  cpack --config "$build/CPackConfig.cmake" -B "$build/package"
  cp "$build"/package/*.zip dist/
}

check() {
  install_packages wine wine64 unzip pocl-opencl-icd
  export WINEPREFIX=$build/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  # Otherwise each program would start Wine's services anew, and they would hold its pipes.
  wineboot --init >/dev/null 2>&1 && wineserver --wait
  wineserver --persistent && wineboot >/dev/null 2>&1
  trap 'wineserver --kill' EXIT
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error
  rm -rf "$build/unpacked" && unzip -q "$build"/package/*.zip -d "$build/unpacked"
  check_port "$build"/unpacked/* wine x86_64-w64-mingw32-g++-posix tests/ports/check_windows.py
}
