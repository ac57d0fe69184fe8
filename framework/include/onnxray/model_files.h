#pragma once

// The files that a model was loaded from: its own, and those of its external data.

#include "onnxray/model.h"

namespace onnxray {

/// Whether `path` is, under any name, a file in which the model as it was loaded has external data.
ONNXRAY_API bool has_external_data_in(const Model& model, const std::string& path);

/// The locations of external data at which there is no file, in order.
ONNXRAY_API std::vector<std::string> missing_external_data(const Model& model);

/// For a host that is about to write to `path`. Throws Error if the model has external data there, or if a file is
/// there whose name says that another model has: `*.onnx.data`, `*.onnx_data` and the like.
ONNXRAY_API void refuse_to_replace_weights(const Model& model, const std::string& path);

/// Throws Error if one of the mapped files has been overwritten in place, after which the model must not be used.
ONNXRAY_API void check_files(const Model& model);

/// Gives the model and its clones a private copy of those files, so that nothing that happens to them later matters.
/// The copy is a nameless file in $TMPDIR or /var/tmp, or else in memory. Throws as `check_files` does.
ONNXRAY_API void own_files(const Model& model);

}  // namespace onnxray
