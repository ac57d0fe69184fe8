# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# A manylinux_2_28 wheel for Python 3.12 and later. That for aarch64 is tested under qemu.

processor=${target#linux-}
platform=linux-${processor/x86_64/64}
policy=manylinux_2_28_$processor
sysroot=$ONNXRAY_TOOLCHAIN/$processor-conda-linux-gnu/sysroot
runtime=$ONNXRAY_TOOLCHAIN/$processor-conda-linux-gnu/lib
builder=$tools/wheel-builder
python=$tools/$target/python
libraries+=("${decoders[@]}")

install_conda "$ONNXRAY_TOOLCHAIN" "gxx_impl_$platform=14" "sysroot_$platform=2.28"

package() {
  install_conda "$builder" python=3.12 pip patchelf
  install_conda "$python" --platform "$platform" python=3.12
  install_onnxruntime_headers
  "$builder/bin/pip" install --quiet --root-user-action ignore 'scikit-build-core>=1.2,<2' 'nanobind>=3.1,<4' auditwheel
  rm -rf "$build/wheel"
  export PATH=$builder/bin:$PATH
  _PYTHON_HOST_PLATFORM=linux-$processor pip wheel --verbose --no-build-isolation --no-deps -w "$build/wheel" . \
    -Cbuild-dir="$build" -Ccmake.toolchain-file="$toolchain" \
    -Ccmake.define.Python_INCLUDE_DIR="$python/include/python3.12" \
    -Ccmake.define.ONNXRAY_ONNXRUNTIME_INCLUDE_DIR="$PWD/build/onnxruntime/include/onnxruntime/core/session" \
    -Ccmake.define.ONNXRAY_BUILD_TESTS=ON -Ccmake.define.ONNXRAY_TEST_PYTHON=
  AUDITWHEEL_LD_LIBRARY_PATH=$ONNXRAY_PREFIX/lib:$runtime auditwheel repair --plat "$policy" --only-plat -w dist "$build"/wheel/*.whl
}
