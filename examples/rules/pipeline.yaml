rules:
  dense:
    match: Add(MatMul(x, w), b)
    where: rank(x) == 2 and rank(w) == 2 and is_constant(w) and shape(b) == shape(w)[1:]
    replace: Gemm(x, w, b)
  square:
    match: Pow(x, 2)
    replace: Mul(x, x)
