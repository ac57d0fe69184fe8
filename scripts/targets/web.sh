# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# The npm package and the page.

install_conda "$ONNXRAY_TOOLCHAIN" emscripten=4.0.9
# The Binaryen that comes with it fails at -O2.
install_conda "$tools/web/binaryen" binaryen=121
export EM_BINARYEN_ROOT=$tools/web/binaryen PATH=$ONNXRAY_TOOLCHAIN/bin:$PATH

package() {
  cmake -S . -B "$build" --toolchain "$toolchain"
  cmake --build "$build"
  local archive
  archive=$(npm pack --offline --silent --pack-destination dist "$build/package")
  tar -C "$build" -czf "dist/${archive%.tgz}-page.tar.gz" page
}

# The tests compare with the native command, which scripts/test builds along with their Python.
check() {
  [[ -x build/venv/bin/pytest && -x build/bin/onnxray ]] || scripts/test -R web
  install_conda "$tools/web/node" typescript esbuild
  ONNXRAY_WEB=$build CONDA_PREFIX=$tools/web/node PATH=$tools/web/node/bin:$PATH build/venv/bin/pytest tests/web
}
