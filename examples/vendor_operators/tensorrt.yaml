domain: TRT
name: EfficientNMS_TRT
attributes:
  max_output_boxes: int
  score_threshold: float
  iou_threshold: float
  background_class: int?
  score_activation: int?
  class_agnostic: int?
  box_coding: int?
  plugin_version: any
  plugin_namespace: any
inputs:
  boxes: T[b, n, 4] | T[b, n, 1 | classes, 4]
  scores: T[b, n, classes]
  anchors: T[1 | b, n, 4]?
outputs:
  counts: int32[b, 1]
  kept_boxes: T[b, max_output_boxes, 4]
  kept_scores: T[b, max_output_boxes]
  kept_classes: int32[b, max_output_boxes]
