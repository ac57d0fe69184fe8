// What the operators of ai.onnx.ml cost.

#include "onnxray/opkit/costs.h"

#include "families.h"
#include "lists.h"

namespace onnxray::ops::ml {

void register_costs(Registry& registry) {
  count_by(registry, domain, {"CastMap", "CategoryMapper", "DictVectorizer", "FeatureVectorizer"}, per_output(0));
  count_by(registry, domain, {"LabelEncoder", "OneHotEncoder"}, per_output(0));
  count_by(registry, domain, {"ZipMap"}, [](CostContext& node) { node.bytes_moved(2 * node.input_bytes(0)); });
  count_by(registry, domain, {"ArrayFeatureExtractor"}, count_selection);
  count_by(registry, domain, {"Binarizer", "Imputer"}, per_output(1));
  count_by(registry, domain, {"Scaler"}, per_output(2));
  count_by(registry, domain, {"Normalizer"}, per_output(3));
  count_by(registry, domain, {"LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor"},
           [](CostContext& node) {
             const Dim rows = node.output_size(0, 0);
             node.macs(rows * (std::ssize(list<float>(node, "coefficients")) +
                               std::ssize(list<float>(node, "support_vectors"))));
             node.other_ops(node.output_elements(node.output_count() - 1));
           });
  // A row passes each node of a tree once at most.
  count_by(registry, domain, {"TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"},
           [](CostContext& node) {
             node.other_ops(node.output_size(0, 0) * std::ssize(list<int64_t>(node, "nodes_featureids")));
             node.at_most();
           });
}

}  // namespace onnxray::ops::ml
