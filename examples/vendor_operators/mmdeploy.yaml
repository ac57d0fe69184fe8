domain: mmdeploy
operators:
  - name: MMCVModulatedDeformConv2d
    attributes: {stride: ints, padding: ints, dilation: ints, groups: int, deform_groups: int}
    inputs:
      x: T[n, c, h, w]
      offset: T[n, 2*deform_groups*kh*kw, rows, columns]
      mask: T[n, deform_groups*kh*kw, rows, columns]
      weight: T[m, c // groups, kh, kw]
      bias: T[m]?
    sizes:
      rows: (h + 2*padding[0] - dilation[0]*(kh - 1) - 1) // stride[0] + 1
      columns: (w + 2*padding[1] - dilation[1]*(kw - 1) - 1) // stride[1] + 1
    outputs:
      y: T[n, m, rows, columns]
    deterministic: true

  - name: MMCVRoiAlign
    attributes:
      output_height: int
      output_width: int
      spatial_scale: float
      sampling_ratio: int
      mode: {type: string, choices: [avg, max]}
      aligned: int
    inputs:
      x: T[_, c, _, _]
      rois: T[r, 5]
    outputs:
      y: T[r, c, output_height, output_width]
    deterministic: true

  - name: NMSRotated
    attributes: {iou_threshold: float}
    inputs:
      boxes: T[n, 5]
      scores: T[n]
    outputs:
      keep: int64[kept <= n]
    deterministic: true
