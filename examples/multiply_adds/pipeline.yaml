plugins: [libmultiply_adds.so]
passes: [multiply_adds]  # it needs `shape`, which runs by itself
