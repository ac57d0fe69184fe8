# shellcheck shell=bash
# What the scripts in this folder share. They need the Python environment and the command that scripts/test makes.
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

python=$PWD/build/venv/bin/python
[[ -x $python ]] || { echo "Run scripts/test first." >&2 && exit 1; }
export LSAN_OPTIONS=suppressions=$PWD/fuzz/kept_memory.txt:print_suppressions=0

# build_sanitized KIND [CMAKE ARGUMENT...] builds into build-KIND/.
build_sanitized() {
  install_packages clang-14 libclang-rt-14-dev llvm-14 libomp-14-dev
  cmake -S . -B "build-$1" -G Ninja -DCMAKE_CXX_COMPILER=clang++-14 -DCMAKE_BUILD_TYPE=Sanitized \
    -DONNXRAY_SANITIZE="$1" "${@:2}"
  cmake --build "build-$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

build_with_address_sanitizer() {
  build_sanitized address -DONNXRAY_BUILD_TESTS=ON -DONNXRAY_TEST_PYTHON="$python" \
    -DONNXRAY_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python"
}
