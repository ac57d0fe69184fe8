#pragma once

// The handles that the others are made from. They share what they hold, so they can be freed in any order.

#include "call.h"
#include "onnxray/pipeline.h"
#include "onnxray/registry.h"

namespace onnxray::c_api {

/// Throws Error, with a note for each failure, unless there is none.
inline void pass_gate(const std::vector<Gate::Failure>& failures) {
  Diagnostic refusal{"", "the model fails the gate"};
  for (const auto& [key, cause] : failures) refusal.notes.push_back("require " + key + ": " + cause.to_string());
  if (!failures.empty()) throw Error(std::move(refusal));
}

}  // namespace onnxray::c_api

struct onnxray_context {
  /// Replaced and never changed, as analyses point into it.
  std::shared_ptr<const onnxray::Registry> registry;
  onnxray::c_api::StringList warnings;
  onnxray::Pipeline loaded_pipeline = {};
  onnxray::DimRanges dims = {};

  /// The loaded one, with `dims` and the command's defaults.
  [[nodiscard]] onnxray::Pipeline pipeline() const;
};

struct onnxray_model {
  std::shared_ptr<const onnxray::Model> model;
  std::string path;
  onnxray::c_api::StringList inputs;
  onnxray::c_api::StringList outputs;
  onnxray::c_api::StringList warnings;

  /// Throws Error if its file has been overwritten.
  [[nodiscard]] const onnxray::Model& intact() const;
};
