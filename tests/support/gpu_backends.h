#pragma once

#include "onnxray/backend.h"

/// Whether the backend is installed and has a device. Any other failure is a fault.
inline bool has_device(const std::string& backend) {
  try {
    return !onnxray::Registry::standard().load_backend(backend).devices().empty();
  } catch (const onnxray::Error& error) {
    const std::string& cause = error.diagnostic().message;
    if (cause.starts_with("there is no ") || cause.ends_with("is not installed")) return false;
    throw;
  }
}
