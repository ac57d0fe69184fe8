# Builds and tests all that is released. The macOS and MSVC jobs have never been run: see docs/install.md.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  target:
    name: ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [linux-x86_64, linux-aarch64, windows, web]
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --cap-add SYS_ADMIN  # the wheel is tried in a bare root
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends git ca-certificates bzip2 g++
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/build-for ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  # The libraries come from a vcpkg of the age of Debian 12. The optional decoders are left out.
  native:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: macos-arm64, system: macos-15, triplet: arm64-osx, options: -DCMAKE_BUILD_TYPE=Release}
          - {name: msvc, system: windows-2022, triplet: x64-windows-static-md, options: -G Ninja -DCMAKE_CXX_COMPILER=clang-cl}
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: ilammy/msvc-dev-cmd@v1
      - uses: actions/checkout@v4
        with: {repository: microsoft/vcpkg, ref: 2023.04.15, path: vcpkg}
      - name: Install the libraries
        run: |
          pipx install --force cmake==3.25.2
          vcpkg/bootstrap-vcpkg.sh -disableMetrics
          vcpkg/vcpkg install --triplet ${{ matrix.triplet }} --host-triplet ${{ matrix.triplet }} \
            boost-algorithm boost-container boost-graph boost-locale cli11 doctest fmt nlohmann-json opencl \
            protobuf re2 stb yaml-cpp
          cd vcpkg/installed/${{ matrix.triplet }}/include && mkdir -p stb && cp stb_*.h stb
      - name: Build
        run: |
          cmake -S . -B build ${{ matrix.options }} \
            --toolchain "$PWD/vcpkg/scripts/buildsystems/vcpkg.cmake" -DVCPKG_TARGET_TRIPLET=${{ matrix.triplet }} \
            -DONNXRAY_BUILD_TESTS=ON -DONNXRAY_TEST_PYTHON=
          cmake --build build --parallel 3
      - name: Test
        run: |
          ctest --test-dir build --output-on-failure --no-tests=error --exclude-regex opencl
          cmake --install build --prefix "$PWD/installed"
          cmake -S examples/scaled_linear -B example ${{ matrix.options }} -DCMAKE_BUILD_TYPE=Release \
            -DCMAKE_PREFIX_PATH="$PWD/installed"
          cmake --build example
          PATH="$PWD/installed/bin:$PATH" ctest --test-dir example --output-on-failure --no-tests=error
      - run: cpack --config build/CPackConfig.cmake -B dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/*.zip
