# shellcheck shell=bash disable=SC2154  # scripts/build-for sets the variables
# A manylinux_2_28 wheel. That for aarch64 is tested under qemu.

processor=${target#linux-}
platform=linux-${processor/x86_64/64}
install_conda "$ONNXRAY_TOOLCHAIN" "gxx_impl_$platform=14" "sysroot_$platform=2.28"
libraries+=("${decoders[@]}")
