# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# The npm package and the page.

install_conda "$ONNXRAY_TOOLCHAIN" emscripten=4.0.9
# The Binaryen that comes with it fails at -O2.
install_conda "$tools/web/binaryen" binaryen=121
export EM_BINARYEN_ROOT=$tools/web/binaryen PATH=$ONNXRAY_TOOLCHAIN/bin:$PATH
