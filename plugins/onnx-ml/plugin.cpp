#include "families.h"
#include "onnxray/opkit/continuity.h"

ONNXRAY_PLUGIN("onnx-ml", registry) {
  using namespace onnxray::ops::ml;
  registry.set_newest_opset(domain, 5);
  register_encoders(registry);
  register_linear_models(registry);
  register_maps(registry);
  register_preprocessing(registry);
  register_support_vectors(registry);
  register_trees(registry);
  register_costs(registry);
  onnxray::ops::declare_continuous(
      registry, domain, onnxray::Positions::all(),
      {"ArrayFeatureExtractor", "FeatureVectorizer", "LinearRegressor", "Normalizer", "Scaler", "ZipMap"});
}
