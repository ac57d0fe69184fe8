#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace onnxray::platform {

struct ProgramResult {
  enum class Ending { Done, Failed, TimedOut };

  Ending ending;
  std::string output;
  std::string errors;
};

/// Runs the program `name` with one plain word, on `input`, for about `most_seconds` at most. Nothing if it
/// is in no absolute folder of the PATH. Throws Error if it cannot be started.
std::optional<ProgramResult> run_program(const std::string& name, std::string argument, std::string_view input,
                                         int most_seconds);

}  // namespace onnxray::platform
