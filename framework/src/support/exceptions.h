#pragma once

#include "onnxray/diagnostics.h"
#include "onnxray/stop.h"

namespace onnxray {

/// The exception that is being handled, as an Error. A plugin may throw anything. A stop is no failure, and goes on.
inline Error current_error() {
  try {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error("out of memory");
  } catch (const std::exception& exception) {
    return Error(std::string("failed with an exception: ") + exception.what());
  } catch (...) {
    return Error("failed with an exception of an unknown type");
  }
}

}  // namespace onnxray
