// Finding plugin libraries and loading them.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "onnxray/platform.h"
#include "onnxray/plugin.h"
#include "platform/file.h"
#include "platform/library.h"
#include "registry/state.h"

namespace onnxray {
namespace {

constexpr const char* descriptor_symbol = "onnxray_plugin";

/// Absolute, since the system's loader would search for a bare name; without links, to tell a library seen before.
std::string resolved_library_path(const std::string& path) {
  std::error_code failure;
  // One pipeline serves all systems, so `.so` stands for the suffix that this one has.
  std::filesystem::path named = path;
  if (named.extension() == ".so") named.replace_extension(platform::library_suffix);
  const std::filesystem::path resolved = io::real_path(named, failure);
  if (failure) throw Error(path, "cannot load the plugin: " + failure.message());
  return resolved.string();
}

Error no_plugin(const std::string& path) {
  return {path, "this library is no onnxray plugin: it lacks ONNXRAY_PLUGIN"};
}

Error mismatch(const std::string& place, std::string_view fingerprint) {
  return Error(place, fmt::format("the plugin was {}; rebuild the plugin", printable(fingerprint)))
      .with_note("this program was " ONNXRAY_FINGERPRINT);
}

/// The fingerprint in a library that does not load, as one for another version or standard library may not.
std::optional<std::string> fingerprint_in_file(const std::string& path) {
  std::ifstream file(std::filesystem::path(path), std::ios::binary);
  for (std::string text; std::getline(file, text, '\0');) {
    const size_t start = text.find(ONNXRAY_FINGERPRINT_START);
    if (start != std::string::npos && text.find("(interface ", start) != std::string::npos) return text.substr(start);
  }
  return std::nullopt;
}

const PluginDescriptor& open_plugin_library(const std::string& path) {
  const void* descriptor = nullptr;
  try {
    descriptor = platform::library_symbol(path, descriptor_symbol);
  } catch (const Error& failure) {
    if (const auto found = fingerprint_in_file(path); found && found != ONNXRAY_FINGERPRINT)
      throw mismatch(path, *found);
    const std::string& reason = failure.diagnostic().message;
    const Error error(path, "cannot load the plugin: " + reason);
    if (!platform::suggests_other_version(reason)) throw Error(error);
    throw error.with_note(fmt::format("if it was built for another version than {}, rebuild it", version()));
  }
  if (descriptor == nullptr) throw no_plugin(path);
  return *static_cast<const PluginDescriptor*>(descriptor);
}

void check_descriptor(const PluginDescriptor& plugin, const std::string& place) {
  if (plugin.abi != plugin_abi) throw mismatch(place, fmt::format("built for interface {}", plugin.abi));
  if (plugin.fingerprint == nullptr || plugin.enroll == nullptr)
    throw Error(place, "the plugin's descriptor is incomplete");
  if (plugin.fingerprint != std::string_view(ONNXRAY_FINGERPRINT)) throw mismatch(place, plugin.fingerprint);
}

}  // namespace

std::string_view version() { return ONNXRAY_VERSION; }

std::string library_folder() {
  static const std::string folder = (platform::own_lib_folder() / "onnxray").string();
  return folder;
}

Registry Registry::standard() {
  Registry registry;
  const std::string folder = library_folder() + "/plugins";
  const std::vector<platform::LibraryFile> libraries = platform::libraries_in(folder);
  if (libraries.empty()) registry.state_->warnings.push_back({folder, "no plugins are installed"});
  for (const platform::LibraryFile& library : libraries) {
    try {
      registry.load_plugin(library.path);
    } catch (const Error& error) {
      registry.state_->warnings.push_back(error.diagnostic());
    }
  }
  return registry;
}

void Registry::load_plugin(const std::string& path) {
  const std::string resolved = resolved_library_path(path);
  if (state_->has_loaded(resolved)) return;
  const PluginDescriptor* plugin = nullptr;
  try {
    plugin = &open_plugin_library(resolved);
  } catch (const Error&) {
    if (state_->offer_to_loaders(*this, resolved)) return;
    if (resolved.ends_with(".yaml") || resolved.ends_with(".yml"))
      throw Error(path, "this is no library; YAML goes with --operators or --pipeline");
    if (!resolved.ends_with(".py")) throw;
    throw Error(path, "a plugin in Python needs the Python package, or the command that it installs");
  }
  check_descriptor(*plugin, resolved);
  state_->enroll({plugin->name != nullptr ? plugin->name : "", resolved}, [&] { plugin->enroll(*this); });
  if (!state_->has_loaded(resolved)) throw no_plugin(resolved);
}

void Registry::add_loader(std::function<bool(Registry&, const std::string& path)> loader) {
  if (!loader) throw Error("a loader must be a function");
  state_->loaders.push_back(std::move(loader));
}

void Registry::add_plugin(const PluginDescriptor& plugin) {
  check_descriptor(plugin, "");
  state_->enroll({plugin.name != nullptr ? plugin.name : "", state_->current_path}, [&] { plugin.enroll(*this); });
}

}  // namespace onnxray
