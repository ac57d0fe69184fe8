#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <optional>

#include "onnxray/stop.h"

namespace onnxray::python {

/// Releases the GIL for a call, and runs Python's signal handlers now and then. If one raises, as that of Ctrl-C does,
/// the call stops with that exception pending.
class Interruptible {
 public:
  Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  bool handler_has_raised();

  std::chrono::steady_clock::time_point next_poll_;
  std::optional<nanobind::python_error> raised_;
  StopScope scope_;
  std::optional<nanobind::gil_scoped_release> released_;
};

}  // namespace onnxray::python
