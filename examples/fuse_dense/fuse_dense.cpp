// A fusion: a dense layer and its Relu become one FusedGemm, which ONNX Runtime and onnxray's backends run.
#include <onnxray/pattern.h>
#include <onnxray/plugin.h>

using namespace onnxray;

ONNXRAY_PLUGIN("fuse-dense", registry) {
  registry.pattern("dense", "Relu(Add(MatMul(x, w), b))", "com.microsoft.FusedGemm<activation='Relu'>(x, w, b)")
      .where("type(x) == 'float' and rank(x) == 2 and rank(w) == 2 and shape(b) == shape(w)[1:]");
}
