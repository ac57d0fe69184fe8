#pragma once

#include "onnxray/flow/stages.h"
#include "onnxray/results/shapes.h"
#include "rewrite/proved.h"
#include "targets/profile.h"

namespace onnxray::tools::targets {

/// A model as the runtime has it after reading: what is proved about it, and what is a constant there.
class ModelView {
 public:
  ModelView(const Profile& profile, Analyses& analyses);

  /// Not proved if it would be a constant once the input dimensions are bound.
  [[nodiscard]] detail::Proved is_constant(const Value& value) const;
  /// Whether the runtime computes the node while it reads the model.
  [[nodiscard]] bool is_folded(const Node& node) const { return profile.folds_constants && now_[node] != Stage::Data; }
  [[nodiscard]] bool is_folded_once_bound(const Node& node) const {
    return profile.folds_constants && once_bound_[node] != Stage::Data;
  }

  const Profile& profile;
  const Registry& registry;
  const Shapes& shapes;

 private:
  [[nodiscard]] Stages stages(const Model& model, bool takes_names) const;

  Stages now_;
  Stages once_bound_;
};

}  // namespace onnxray::tools::targets
