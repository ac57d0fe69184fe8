#include "onnxray/opkit/recurrent.h"

#include "onnx/nn/parts.h"

namespace onnxray::ops::nn {
namespace {

OperatorBuilder define_cell(Registry& registry, std::string_view name, Cell cell) {
  return with_recurrent_attributes(define(registry, name))
      .inputs(3, 6)
      .outputs(0, 2)
      .attribute("layout", 0)
      .attribute("output_sequence", 0)
      .shape([cell](ShapeContext& node) {
        const Shape w = node.input(1).with_rank(3).shape();
        const Shape r = node.input(2).with_rank(3).shape();
        if (node.has_attribute("activations")) node.dispute("runtimes differ on some activations");
        infer_recurrent(node, cell, w, r);
        limit_work(node, {{node.input(0)[0], node.input(0)[1], w[1], max(w[2], r[2])}});
      })
      .kernel([cell](KernelContext& node) {
        const Tensor& r = node.input(2);
        run_recurrent(node, cell, r.shape()[2], projection_by(node.input(1)), projection_by(r));
      });
}

}  // namespace

void register_recurrent(Registry& registry) {
  define_cell(registry, "RNN", Cell::Plain);
  define_cell(registry, "GRU", Cell::Gru).attribute("linear_before_reset", 0);
  define_cell(registry, "LSTM", Cell::Lstm).inputs(3, 8).outputs(0, 3).attribute("input_forget", 0);
}

}  // namespace onnxray::ops::nn
