plugins: [libfuse_dense.so]
passes: [dense]
