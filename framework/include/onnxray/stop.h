#pragma once

// Ends a long call early: a run, an analysis, a rewrite, the making of a session, or a save.
//
//     const StopScope scope([&] { return std::chrono::steady_clock::now() > deadline; });
//     try { outputs = session.run(inputs); } catch (const Stopped&) { ... }

#include <functional>

#include "onnxray/export.h"

namespace onnxray {

/// What a call that was stopped throws. It is no std::exception, so that code which handles failures lets it pass.
/// Sessions and registries stay usable. A model that was being rewritten or annotated must be dropped.
class ONNXRAY_API Stopped {};

/// While this lives, calls on the thread that made it ask `should_stop` between their steps. Scopes nest.
class ONNXRAY_API StopScope {
 public:
  /// `should_stop` is asked often, so it must be quick. Once it has said yes, it is not asked again.
  explicit StopScope(std::function<bool()> should_stop);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  friend void check_stop();

  std::function<bool()> should_stop_;
  const StopScope* outer_;
  mutable bool has_stopped_ = false;
};

/// Throws Stopped if a scope of this thread asks for it. A plugin calls this in a loop that may take long.
ONNXRAY_API void check_stop();

}  // namespace onnxray
