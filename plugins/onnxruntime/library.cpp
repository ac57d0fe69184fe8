#include "library.h"

#include <fmt/format.h>

#include <filesystem>
#include <mutex>

#include "onnxray/platform.h"

namespace onnxray::ort {
namespace {

constexpr const char* entry_point = "RegisterCustomOps";

/// The Python library that a module with this name needs: `libpython3.11.so.1.0` for `x.cpython-311-x86_64.so`.
std::optional<std::string> python_library_for(const std::string& path) {
  constexpr std::string_view tag = ".cpython-3";
  const std::string name = std::filesystem::path(path).filename().string();
  if (name.find(tag) == std::string::npos) return std::nullopt;
  const std::string rest = name.substr(name.find(tag) + tag.size());
  return fmt::format("libpython3.{}.so.1.0", rest.substr(0, rest.find_first_of("-.")));
}

/// A library from a wheel may also be a Python module, which takes Python's functions from its host. It does not call
/// them unless it is imported, but it does not load without them.
void supply_python_for(const std::string& path) {
  const std::optional<std::string> library = python_library_for(path);
  try {
    if (library) platform::supply_symbol("Py_Initialize", *library);
  } catch (const Error& error) {
    throw Error("this library is also a Python module, which loads only in Python or beside " + *library)
        .with_note(error.diagnostic().message);
  }
}

bool has_entry_point(const std::string& path) {
  supply_python_for(path);
  try {
    return platform::library_symbol(path, entry_point) != nullptr;
  } catch (const Error&) {
    return false;  // the registry reports why it does not load
  }
}

std::vector<CustomOperator> register_operators(const std::string& path) {
  // Libraries keep the first table that they get, and ONNX Runtime may load the same one into this process.
  const void* address =
      platform::symbol_in_new_instance(path, entry_point, "OrtGetApiBase", reinterpret_cast<const void*>(api_base));
  if (address == nullptr) throw Error(fmt::format("a copy of the library lacks {}", entry_point));
  OrtSessionOptions options;
  throw_if_failed(reinterpret_cast<RegisterCustomOpsFn>(const_cast<void*>(address))(&options, api_base()));
  std::vector<CustomOperator> operators;
  for (const OrtCustomOpDomain* domain : options.domains) {
    for (const OrtCustomOp* op : domain->operators) operators.emplace_back(domain->name, *op);
  }
  if (operators.empty()) throw Error(fmt::format("its {} registers no operator", entry_point));
  return operators;
}

}  // namespace

const std::vector<CustomOperator>* operators_in(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<CustomOperator>> loaded;
  const std::lock_guard lock(mutex);
  if (const auto found = loaded.find(path); found != loaded.end()) return &found->second;
  return has_entry_point(path) ? &loaded.emplace(path, register_operators(path)).first->second : nullptr;
}

}  // namespace onnxray::ort
