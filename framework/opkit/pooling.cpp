#include "onnxray/opkit/pooling.h"

#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"

namespace onnxray::ops {

Shape globally_pooled_shape(const Shape& x) { return image_shape(x[0], x[1], Shape(x.size() - 2, 1)); }

Window global_window(const Sizes& sizes) {
  Window window;
  for (const int64_t size : sizes)
    window.push_back(
        {.image = size, .places = 1, .taps = size, .stride = 1, .dilation = 1, .pad_begin = 0, .pad_end = 0});
  return window;
}

double pooling_power(const NodeContext& node) {
  return node.opset() < 2 ? node.attribute<float>("p") : static_cast<double>(positive_attribute(node, "p"));
}

void for_each_pool(const Window& window, int64_t planes, const PoolVisitor& visit) {
  if (planes == 0) return;
  Sizes image;
  Sizes places;
  for (const WindowAxis& axis : window) {
    image.push_back(axis.image);
    places.push_back(axis.places);
  }
  const Sizes strides = strides_of(image);
  const int64_t image_size = element_count(image);
  const int64_t place_count = element_count(places);
  Sizes inside(window.size());
  Sizes steps(window.size());
  int64_t next = 0;
  for_each_index(places, [&](const Sizes& place) {
    int64_t start = 0;
    double padded_taps = 1;
    for (size_t i = 0; i < window.size(); ++i) {
      const WindowAxis& axis = window[i];
      const int64_t first = axis.taps_before(place[i], 0);
      inside[i] = axis.taps_before(place[i], axis.image) - first;
      steps[i] = inside[i] > 1 ? axis.dilation * strides[i] : 0;
      if (inside[i] > 0) start += axis.index(place[i], first) * strides[i];
      padded_taps *= static_cast<double>(axis.taps_before(place[i], axis.image + axis.pad_end));
    }
    Sizes offsets = strided_offsets(inside, steps, start);
    for (int64_t plane = 0; plane < planes; ++plane) {
      visit(plane * place_count + next, offsets, padded_taps);
      for (int64_t& offset : offsets) offset += image_size;
    }
    ++next;
  });
}

std::vector<double> average_pool(const Window& window, const std::vector<double>& x, const Sizes& output,
                                 bool count_padding) {
  std::vector<double> y(element_count(output));
  if (y.empty()) return y;
  for_each_pool(window, count_of(output, 0, 2), [&](int64_t at, const Sizes& offsets, double padded_taps) {
    if (offsets.empty()) return;
    for (const int64_t offset : offsets) y[at] += x[offset];
    y[at] /= count_padding ? padded_taps : static_cast<double>(offsets.size());
  });
  return y;
}

}  // namespace onnxray::ops
