# The Udon compiler, for a floating-point model under its GPU attribute. docs/targets.md lists what this leaves out.
extends: udon-gpu-8bit.yaml
operators:
  Add, Sub, Mul, Div, Elu, Tanh, Sigmoid, Swish, Mish, Softmax, LogSoftmax, Hardmax, DepthToSpace:
  Reshape, Transpose, Squeeze, Unsqueeze, Flatten, Identity:

  # Types
  Cast:
    inputs: [X]
    outputs: [Y]
    types:
      X: float
      Y: float
  DequantizeLinear:  # of weights alone
    even_if_folded: true
    inputs: [X, scale, zero_point]
    types: {X: [int8, uint8, int4, uint4]}
    constant: [X, scale, zero_point]

  # Element by element
  Gelu:
    require: approximate in ['none', 'tanh']
  Pow:
    require: any(size(x) == 1 for x in fixed)
  Mod:
    require:
      - any(size(x) == 1 for x in fixed)
      - fmod == 1
  PRelu:
    inputs: [X, slope]
    constant: slope
    let: {on_axis_1: "rank(slope) >= rank(X) - 1 and size(slope) == shape(slope)[1 - rank(X)]"}
    require: size(slope) == 1 or size(slope) == shape(slope)[-1] or on_axis_1
  Where:
    inputs: [condition, X, Y]
    constant: condition
    require: is_constant(X) != is_constant(Y)
  Max, Min:
    require:
      - len(inputs) >= 2
      - len(computed) == 2 or all(shape(x) == shape(computed[0]) for x in computed)
  Sum:
    require:
      - 2 <= len(inputs) <= 8
      - len(fixed) == 0 or len(inputs) == 2
      - all(shape(x) == shape(computed[0]) for x in computed)
  Mean:
    require:
      - 2 <= len(inputs) <= 8
      - len(fixed) == 0
      - all(shape(x) == shape(inputs[0]) for x in inputs)

  # Products
  MatMul:
    require: all(rank(x) == 2 for x in fixed)
  com.microsoft.MatMulNBits:
    inputs: [A, B, scales, zero_points]
    constant: [B, scales, zero_points]
    require: bits == 4
  Gemm:
    inputs: [A, B, C]
    require:
      - transA == 0
      - is_absent(C) or size(C) == 1 or size(C) == shape(C)[-1]
  CumSum:
    inputs: [X, axis]
    constant: axis
    require: elements(axis)[0] % rank(X) == rank(X) - 1
  DFT:
    inputs: [X, dft_length, axis]
    constant: [dft_length, axis]

  # Windows
  Conv:
    inputs: [X, W]
    constant: W
    require:
      - rank(X) in [3, 4]
      - auto_pad not in ['SAME_UPPER', 'SAME_LOWER'] or all(d == 1 for d in dilations)
  ConvTranspose:
    inputs: [X, W]
    outputs: [Y]
    constant: W
    let:
      spatial: range(rank(X) - 2)
      stride: "[1, 1] if is_absent(strides) else strides"
      gap: "[1, 1] if is_absent(dilations) else dilations"
      reach: "[stride[i] * (shape(X)[2 + i] - 1) + (shape(W)[2 + i] - 1) * gap[i] + 1 for i in spatial]"
    require:
      - rank(X) in [3, 4]
      - is_absent(output_shape) or all(shape(Y)[2 + i] <= reach[i] for i in spatial)
  MaxPool:
    inputs: [X]
    outputs: [Y, Indices]
    let:
      spatial: range(len(kernel_shape))
      stride: "[1, 1] if is_absent(strides) else strides"
      gap: "[1, 1] if is_absent(dilations) else dilations"
      length: shape(X)[2:]
      windows: shape(Y)[2:]
      padding: "[max(0, (windows[i] - 1) * stride[i] + (kernel_shape[i] - 1) * gap[i] + 1 - length[i]) for i in spatial]"
      before: >-
        [padding[i] // 2 if auto_pad == 'SAME_UPPER' else (padding[i] + 1) // 2 if auto_pad == 'SAME_LOWER'
        else 0 if is_absent(pads) else pads[i] for i in spatial]
      each_window_reads_input: >-
        all(all(any(0 <= w * stride[i] + k * gap[i] - before[i] < length[i] for k in range(kernel_shape[i]))
        for w in range(windows[i])) for i in spatial)
    require:
      - len(kernel_shape) <= 2
      - is_absent(Indices)
      - all(d == 1 for d in dilations) or each_window_reads_input
  AveragePool:
    require:
      - len(kernel_shape) <= 2
      - all(pads[i] < kernel_shape[i % len(kernel_shape)] for i in range(len(pads)))
  LpPool:
    require:
      - p in [1, 2]
      - len(kernel_shape) <= 2
      - all(pads[i] < kernel_shape[i % len(kernel_shape)] for i in range(len(pads)))
      - all(d == 1 for d in dilations)
  Col2Im:
    inputs: [X, image_shape, block_shape]
    constant: [image_shape, block_shape]
    require:
      - size(block_shape) <= 2
      - not is_input(X)
  STFT:
    inputs: [signal, frame_step, window, frame_length]
    constant: [frame_step, window, frame_length]
    require:
      - shape(signal)[0] == 1
      - shape(signal)[2:] == [1]
  Resize:
    inputs: [X, roi, scales, sizes]
    outputs: [Y]
    let:
      resized: range(rank(X)) if is_absent(axes) else axes
      # For each axis, whether its length is at most what the ratio of each other one gives.
      within: >-
        [[shape(Y)[a] * shape(X)[resized[k]] <= value(sizes)[k] * shape(X)[a] for k in range(len(resized))]
        for a in resized]
      rounds_down: all(all(row) if keep_aspect_ratio_policy == 'not_larger' else any(row) for row in within)
    require:
      - mode != 'cubic' or exclude_outside == 0
      - mode != 'nearest' or antialias == 0
      - >-
        opset == 10 or coordinate_transformation_mode in
        ['half_pixel', 'half_pixel_symmetric', 'pytorch_half_pixel', 'align_corners', 'asymmetric']
      - rank(X) == 4 or (rank(X) == 3 and mode != 'cubic')
      - shape(Y)[:2] == shape(X)[:2]
      - keep_aspect_ratio_policy == 'stretch' or is_constant(sizes)
      - keep_aspect_ratio_policy == 'stretch' or is_absent(roi) or size(roi) == 0
      - keep_aspect_ratio_policy == 'stretch' or rank(X) == 4 or rounds_down
  Upsample:
    opsets: "7:9"
    inputs: [X]
    outputs: [Y]
    require:
      - rank(X) in [3, 4]
      - shape(Y)[:2] == shape(X)[:2]

  # Normalizations and reductions
  LayerNormalization, RMSNormalization:
    inputs: [X, scale, B]
    constant: [scale, B]
    require:
      - axis % rank(X) == rank(X) - 1
      - len(outputs) == 1
  GroupNormalization:
    inputs: [X, scale, B]
    constant: [scale, B]
    require: size(scale) == num_groups
  BatchNormalization:
    inputs: [X, scale, B, mean, variance]
    constant: [scale, B, mean, variance]
    require: training_mode == 0 and len(outputs) == 1
  LpNormalization:
    inputs: [X]
    require: axis % rank(X) in [1, rank(X) - 1]
  MeanVarianceNormalization:
    inputs: [X]
    let:
      listed: "[a % rank(X) for a in axes]"
      over_image: rank(X) == 4 and all((a in listed) == (a >= 2) or shape(X)[a] == 1 for a in range(4))
      over_last_axis: all((a in listed) == (a == rank(X) - 1) or shape(X)[a] == 1 for a in range(rank(X)))
    require: over_image or over_last_axis
  ? ReduceSum, ReduceMean, ReduceMax, ReduceMin, ReduceProd, ReduceL1, ReduceL2, ReduceSumSquare, ReduceLogSum,
    ReduceLogSumExp
  : inputs: [X, axes]
    constant: axes
  GlobalAveragePool, GlobalMaxPool:
    inputs: [X]
    require: rank(X) >= 3
  GlobalLpPool:
    require: p in [1, 2]
  ArgMax, ArgMin:
    inputs: [X]
    outputs: [Y]
    require:
      - shape(X)[axis] <= 2048
      - readers(Y) == []

  # Recurrent layers
  LSTM:
    inputs: [X, W, R, B, sequence_lens, initial_h, initial_c, P]
    constant: [sequence_lens, initial_h, initial_c]
    require:
      - &time_first layout == 0
      - &one_sequence shape(X)[1] == 1
      - &unclipped is_absent(clip)
      - &all_steps is_absent(sequence_lens) or all(n == shape(X)[0] for n in elements(sequence_lens))
      - &whole_vectors direction != 'bidirectional' or shape(R)[2] % 4 == 0
      - all(activations[i] == ['Sigmoid', 'Tanh', 'Tanh'][i % 3] for i in range(len(activations)))
      - is_absent(P)
      - input_forget == 0
  GRU:
    inputs: [X, W, R, B, sequence_lens, initial_h]
    constant: [sequence_lens, initial_h]
    require:
      - *time_first
      - *one_sequence
      - *unclipped
      - *all_steps
      - *whole_vectors
      - all(activations[i] == ['Sigmoid', 'Tanh'][i % 2] for i in range(len(activations)))
      - linear_before_reset == 1
  RNN:
    inputs: [X, W, R, B, sequence_lens, initial_h]
    constant: [sequence_lens, initial_h]
    require:
      - *time_first
      - *one_sequence
      - *unclipped
      - *all_steps
      - *whole_vectors
      - all(a in ['Tanh', 'Relu'] and a == activations[0] for a in activations)

  # Moving values
  Concat:
    require: all(type(x) == 'float' for x in fixed)
  Split:
    inputs: [X, split]
    constant: split
  Slice:
    inputs: [X, starts, ends, axes, steps]
    constant: [starts, ends, axes, steps]
  Pad:
    inputs: [X, pads, constant_value]
    require:
      - mode != 'constant' or is_absent(constant_value) or is_constant(constant_value)
      - mode != 'wrap' or opset >= 19
  SpaceToDepth:
    require: is_absent(mode) or mode == 'DCR'
  Expand, Tile, CenterCropPad:
    inputs: [X, sizes]
    constant: sizes
  Trilu:
    inputs: [X, k]
    constant: k
  Gather:  # looks ids up in a table, or picks by constant indices
    inputs: [data, indices]
    let:
      is_table: is_constant(data)
    require:
      - is_table or is_constant(indices)
      - not is_table or axis % rank(data) == 0
      - not is_table or is_input(indices)
      - not is_table or (rank(indices) == 2 and shape(indices)[0] == 1)
      - not is_table or shape(data)[0] <= 65536
      - not is_table or product(shape(data)[1:]) % 4 == 0
  GatherElements, GatherND, ReverseSequence:
    inputs: [X, indices]
    constant: indices
  Compress:
    inputs: [X, condition]
    constant: condition
    require: not is_absent(axis)
  ScatterND:
    inputs: [data, indices, updates]
    constant: [indices, updates]
    let:
      at: elements(indices)
      depth: shape(indices)[-1]
      places: "[[at[i * depth + j] % shape(data)[j] for j in range(depth)] for i in range(product(shape(indices)[:-1]))]"
    require:
      - &replaces reduction == 'none'
      - is_distinct(places)
  ScatterElements:
    inputs: [data, indices, updates]
    constant: [indices, updates]
    let: &scattered
      at: elements(indices)
      inner: product(shape(indices)[axis % rank(data) + 1:])
      places: "[[i // (inner * shape(indices)[axis]), at[i] % shape(data)[axis], i % inner] for i in range(len(at))]"
    require:
      - *replaces
      - is_distinct(places)
  Scatter:
    opsets: "1:10"
    inputs: [data, indices, updates]
    constant: [indices, updates]
    let: *scattered
    require: is_distinct(places)
