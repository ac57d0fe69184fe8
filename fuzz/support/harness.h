#pragma once

#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "onnxray/registry.h"

namespace onnxray::fuzz {

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// For an input that holds two files: what comes before a line `=====`, and what comes after it, if there is one.
inline std::pair<std::string_view, std::string_view> two_parts(std::string_view input) {
  constexpr std::string_view border = "\n=====\n";
  const size_t end = input.find(border);
  return {input.substr(0, end), end == std::string_view::npos ? "" : input.substr(end + border.size())};
}

/// The standard plugins, loaded once.
inline Registry& standard_registry() {
  static Registry registry = Registry::standard();
  return registry;
}

[[noreturn]] inline void report_finding(const std::string& what) {
  std::fprintf(stderr, "FINDING: %s\n", printable(what).c_str());
  std::abort();
}

/// Whether `step` ran to its end. It may refuse, with a message, or lack memory; any other exception is a finding.
template <class Step> bool accepts(const Step& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.diagnostic().message.empty()) report_finding("a refusal has no message");
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace onnxray::fuzz
