// Packs the low bits of each of `count` bytes, the first into the lowest.
kernel void pack_codes(global const uchar* codes, global uchar* y, long count, long bits) {
  const long byte = get_global_id(0), first = byte * 8 / bits;
  if (first >= count) return;
  uint packed = 0;
  for (long i = 0; i < min(8 / bits, count - first); ++i)
    packed |= (codes[first + i] & ((1 << bits) - 1)) << (i * bits);
  y[byte] = packed;
}
