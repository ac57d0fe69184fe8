#include "onnxray/gpu/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

namespace onnxray::gpu {

Buffer::~Buffer() = default;
Dispatch::~Dispatch() = default;
Context::~Context() = default;

size_t choose_device(const std::vector<Device>& devices, std::string wish, std::string_view noun,
                     const std::function<int(size_t)>& merit) {
  if (wish.empty()) wish = environment_variable("ONNXRAY_DEVICE");
  const std::string word = boost::to_lower_copy(wish);
  const auto matches = [&](size_t i) {
    if (word.empty()) return true;
    if (word.find_first_not_of("0123456789") == std::string::npos) return word == std::to_string(i);
    if (word == "cpu" || word == "gpu" || word == "accelerator") return word == devices[i].kind;
    return boost::to_lower_copy(devices[i].name + ' ' + devices[i].properties.at(0).second).find(word) !=
           std::string::npos;
  };
  std::optional<size_t> best;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (matches(i) && (!best || merit(i) > merit(*best))) best = i;
  }
  if (best) return *best;
  Diagnostic problem{"", fmt::format("no {} matches {}", noun, in_quotes(wish))};
  for (size_t i = 0; i < devices.size(); ++i) {
    problem.notes.push_back(fmt::format("device {} is the {} {}", i, devices[i].kind, in_quotes(devices[i].name)));
  }
  throw Error(problem);
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library sets none
  return value != nullptr ? value : "";
}

std::optional<bool> asks_for_cpu_kernels(const char* variable) {
  const std::string kind = environment_variable(variable);
  if (kind.empty()) return std::nullopt;
  if (kind != "cpu" && kind != "gpu")
    throw Error(fmt::format("{} is {}; it must be cpu or gpu", variable, in_quotes(kind)));
  return kind == "cpu";
}

std::string mebibytes(int64_t bytes) { return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20)); }

}  // namespace onnxray::gpu
