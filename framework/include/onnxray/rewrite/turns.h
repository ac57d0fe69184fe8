#pragma once

#include "onnxray/rewrite.h"

namespace onnxray::rewrites {

/// For a rewrite that needs the model as simple as it gets, as one does that may refuse it. If this is true, the
/// rewrite should return: it is run again when the others have nothing left to do, and this is then false. The others
/// go on after what it changes.
///
///     if (waits_for_others(context)) return;
ONNXRAY_API bool waits_for_others(RewriteContext& context);

}  // namespace onnxray::rewrites
