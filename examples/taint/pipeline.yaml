plugins: [libtaint.so]
passes:
  - taint: {input: secret}
