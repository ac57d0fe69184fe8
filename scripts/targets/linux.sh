# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# A manylinux_2_28 wheel for Python 3.12 and later. That for aarch64 is tested under qemu.

processor=${target#linux-}
platform=linux-${processor/x86_64/64}
policy=manylinux_2_28_$processor
sysroot=$ONNXRAY_TOOLCHAIN/$processor-conda-linux-gnu/sysroot
builder=$tools/wheel-builder
python=$tools/$target/python
libraries+=("${decoders[@]}")

install_conda "$ONNXRAY_TOOLCHAIN" "gxx_impl_$platform=14" "sysroot_$platform=2.28"
# This g++ would have everything that it links look for libraries in its own folder.
sed -i "s|-rpath $ONNXRAY_TOOLCHAIN/lib||" "$ONNXRAY_TOOLCHAIN"/lib/gcc/*/*/specs
gcc_folder=$(echo "$ONNXRAY_TOOLCHAIN"/lib/gcc/*/*)
runtime=$gcc_folder:$ONNXRAY_TOOLCHAIN/lib

package() {
  install_conda "$builder" python=3.12 pip patchelf
  install_conda "$python" --platform "$platform" python=3.12
  install_onnxruntime_headers
  "$builder/bin/pip" install --quiet --root-user-action ignore 'scikit-build-core>=1.2,<2' 'nanobind>=3.1,<4' auditwheel wheel
  rm -rf "$build/wheel"
  # The strip of Debian's binutils knows only its own processor.
  ln -sf "$ONNXRAY_TOOLCHAIN/bin/$processor-conda-linux-gnu-strip" "$ONNXRAY_PREFIX/strip"
  export PATH=$builder/bin:$ONNXRAY_PREFIX:$PATH
  _PYTHON_HOST_PLATFORM=linux-$processor pip wheel --verbose --no-build-isolation --no-deps -w "$build/wheel" . \
    -Cbuild-dir="$build" -Ccmake.toolchain-file="$toolchain" \
    -Ccmake.define.Python_INCLUDE_DIR="$python/include/python3.12" \
    -Ccmake.define.ONNXRAY_ONNXRUNTIME_INCLUDE_DIR="$PWD/build/onnxruntime/include/onnxruntime/core/session" \
    -Ccmake.define.ONNXRAY_BUILD_TESTS=ON -Ccmake.define.ONNXRAY_TEST_PYTHON=
  AUDITWHEEL_LD_LIBRARY_PATH=$ONNXRAY_PREFIX/lib:$runtime auditwheel repair --strip -w "$build/wheel/repaired" "$build"/wheel/*.whl
  # It may find that an older glibc would do, but none is tested.
  wheel tags --remove --platform-tag "$policy" "$build"/wheel/repaired/*.whl
  cp "$build"/wheel/repaired/*.whl dist
}

check() {
  local wheel root=$build/root
  wheel=$(echo "$build"/wheel/repaired/*.whl)
  "$builder/bin/auditwheel" show "$wheel" | tr '\n' ' ' | grep -E 'following platform tag: *"manylinux_2_(17|2[4-8])_'
  (($(stat -c %s "$wheel") < 15000000))

  # A system with nothing but glibc 2.28, libgcc, Python and what pip installs.
  rm -rf "$root" && mkdir -p "$root"/{lib64,tmp,dev}
  ln -s lib64 "$root/lib"
  cp -L "$sysroot"/lib64/{ld-linux*,lib{c,m,dl,rt,pthread,util}.so.?} "$gcc_folder/libgcc_s.so.1" "$root/lib64"
  cp -a "$python" "$root/python"
  # NumPy needs this. The command does not see it there.
  cp -L "$("$ONNXRAY_TOOLCHAIN/bin/$processor-conda-linux-gnu-g++" -print-file-name=libstdc++.so)" "$root/python/lib/libstdc++.so.6"
  "$builder/bin/pip" install --quiet --root-user-action ignore --only-binary :all: --platform "$policy" \
    --platform "manylinux_2_27_$processor" --target "$root/python/lib/python3.12/site-packages" --upgrade "$wheel"

  local prefix=$root/python/lib/python3.12/site-packages/onnxray runner=env compiler=g++ left_out=()
  install_packages g++ pocl-opencl-icd
  if [[ $processor == aarch64 ]]; then
    install_packages qemu-user g++-aarch64-linux-gnu
    export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu QEMU_CPU=max,pauth=off
    runner=qemu-aarch64 compiler=aarch64-linux-gnu-g++
    left_out=(--exclude-regex opencl)  # the emulated system has no driver
  fi
  LD_LIBRARY_PATH=$runtime ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${left_out[@]}"
  PORT_ROOT=$root check_port "$prefix" "$runner" "$compiler" tests/ports/check_wheel.py
}
