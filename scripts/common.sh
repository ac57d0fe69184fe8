# shellcheck shell=bash
# What the scripts share. Sourcing it changes to the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Going on as if it had the equivalents of: $*" >&2
    return
  fi
  for package; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# Installs the packages, and builds into build/. The arguments go to CMake.
build_onnxray() {
  install_packages g++ make cmake ninja-build ccache \
    libprotobuf-dev protobuf-compiler libboost-dev libboost-graph-dev libyaml-cpp-dev libcli11-dev libfmt-dev \
    nlohmann-json3-dev libstb-dev opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd graphviz \
    libre2-dev pkg-config libturbojpeg0-dev libwebp-dev libtiff-dev libopenjp2-7-dev \
    libzip-dev libcsv-dev libsndfile1-dev libsoxr-dev
  install_wgpu
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} CMAKE_PREFIX_PATH=$PWD/build/wgpu${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH} \
    cmake -S . -B build "$@"
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# Debian 12 has no package with wgpu-native.
install_wgpu() {
  if command -v micromamba >/dev/null; then
    install_packages libvulkan1 mesa-vulkan-drivers
    [[ -d build/wgpu/include ]] || micromamba create --quiet --yes --no-deps -p "$PWD/build/wgpu" -c conda-forge \
      wgpu-native=27.0.4.0 webgpu-headers=0.0.0.2024.11.12.bac5208
  else
    echo "There is no micromamba to install wgpu-native. Unless CMake finds it, the webgpu backend is left out." >&2
  fi
}

# Makes build/venv, with what the tests import.
install_test_python() {
  install_packages python3 python3-venv ca-certificates
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check --requirement tests/requirements.txt
}

# Debian 12 has no package with ONNX Runtime's headers.
install_onnxruntime_headers() {
  if command -v micromamba >/dev/null; then
    [[ -d build/onnxruntime/include ]] ||
      micromamba create --quiet --yes --no-deps -p "$PWD/build/onnxruntime" -c conda-forge 'onnxruntime-cpp=1.24.2=*cpu'
  else
    echo "There is no micromamba to install ONNX Runtime's headers. Unless CMake finds them, their plugin is left out." >&2
  fi
}
