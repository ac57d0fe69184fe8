#include "call.h"
#include "support/exceptions.h"

struct onnxray_error {
  std::string text;
  std::string place;
};

namespace onnxray::c_api {
namespace {

/// For when not even an error can be allocated.
onnxray_error out_of_memory{"out of memory", ""};

Error current_error_in(const char* function) {
  try {
    throw;
  } catch (const BadCall& mistake) {
    return {function, mistake.message};
  } catch (const Stopped&) {
    return {function, "it was stopped"};
  } catch (...) {
    return current_error();
  }
}

}  // namespace

onnxray_error* caught_error(const char* function) noexcept {
  try {
    const Error error = current_error_in(function);
    return new onnxray_error{error.what(), printable(error.diagnostic().place)};
  } catch (...) {
    return &out_of_memory;
  }
}

}  // namespace onnxray::c_api

const char* onnxray_error_text(const onnxray_error* error) { return error != nullptr ? error->text.c_str() : ""; }

const char* onnxray_error_place(const onnxray_error* error) { return error != nullptr ? error->place.c_str() : ""; }

void onnxray_error_free(onnxray_error* error) {
  if (error != &onnxray::c_api::out_of_memory) delete error;
}
