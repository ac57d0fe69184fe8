#pragma once

#include "onnxray/session.h"

namespace onnxray::cli {

/// Runs both sessions, and gives the number of values that both computed.
/// Throws Error at the first node whose output differs, by more than `tolerance` as `difference` takes it.
size_t compare_sessions(const Session& session, const Session& baseline, const Inputs& inputs, double tolerance);

}  // namespace onnxray::cli
