// Finding plugin libraries and loading them with Boost.DLL.

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "onnxray/plugin.h"
#include "registry/state.h"

namespace onnxray {
namespace {

constexpr const char* descriptor_symbol = "onnxray_plugin";

/// Absolute, since the system's loader would search for a bare name; without links, to tell a library seen before.
std::string resolved_library_path(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path resolved = std::filesystem::canonical(path, failure);
  if (failure) throw Error(path, "cannot load the plugin: " + failure.message());
  return resolved.string();
}

/// The system's loader would map what is missing, and crash on it. A library ends with its table of sections.
bool is_cut_short(const std::string& path) {
  std::error_code no_plain_file;
  const uintmax_t size = std::filesystem::file_size(path, no_plain_file);
  std::FILE* file = no_plain_file ? nullptr : std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return false;
  ElfW(Ehdr) header{};
  const bool is_elf =
      std::fread(&header, sizeof header, 1, file) == 1 && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  std::fclose(file);
  return is_elf && header.e_ehsize == sizeof header && header.e_shoff > size;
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
  std::ifstream file(path, std::ios::binary);
  for (std::string text; std::getline(file, text, '\0');) {
    const size_t start = text.find(ONNXRAY_FINGERPRINT_START);
    if (start != std::string::npos && text.find("(interface ", start) != std::string::npos) return text.substr(start);
  }
  return std::nullopt;
}

const PluginDescriptor& open_plugin_library(const std::string& path) {
  if (is_cut_short(path)) throw Error(path, "cannot load the plugin: the file is truncated");
  namespace mode = boost::dll::load_mode;
  // Never unloaded: definitions, results and exceptions all point into its code.
  const auto never_unload = static_cast<mode::type>(RTLD_NODELETE);
  boost::dll::shared_library library;
  try {
    library.load(path, mode::rtld_now | mode::rtld_local | never_unload);
  } catch (const std::system_error& failure) {
    if (const auto found = fingerprint_in_file(path); found && found != ONNXRAY_FINGERPRINT)
      throw mismatch(path, *found);
    const std::string_view cause = failure.what();
    const size_t own_words = cause.find(": ", cause.find("dlerror"));
    const std::string_view detail =
        own_words == std::string_view::npos ? cause : cause.substr(own_words + 2, cause.rfind("):") - own_words - 2);
    const Error error(path, fmt::format("cannot load the plugin: {}", detail));
    if (detail.find("undefined symbol") == std::string_view::npos && !detail.starts_with("libonnxray"))
      throw Error(error);
    throw error.with_note(fmt::format("if it was built for another version than {}, rebuild it", version()));
  }
  if (!library.has(descriptor_symbol)) throw no_plugin(path);
  return library.get<const PluginDescriptor>(descriptor_symbol);
}

void check_descriptor(const PluginDescriptor& plugin, const std::string& place) {
  if (plugin.abi != plugin_abi) throw mismatch(place, fmt::format("built for interface {}", plugin.abi));
  if (plugin.fingerprint == nullptr || plugin.enroll == nullptr)
    throw Error(place, "the plugin's descriptor is incomplete");
  if (plugin.fingerprint != std::string_view(ONNXRAY_FINGERPRINT)) throw mismatch(place, plugin.fingerprint);
}

std::vector<std::string> standard_plugin_paths(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".so") paths.push_back(entry.path().string());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

std::string_view version() { return ONNXRAY_VERSION; }

std::string library_folder() {
  static const std::string folder =
      (std::filesystem::weakly_canonical(boost::dll::this_line_location()).parent_path() / "onnxray").string();
  return folder;
}

Registry Registry::standard() {
  Registry registry;
  const std::string folder = library_folder() + "/plugins";
  const std::vector<std::string> paths = standard_plugin_paths(folder);
  if (paths.empty()) registry.state_->warnings.push_back({folder, "no plugins are installed"});
  for (const std::string& path : paths) {
    try {
      registry.load_plugin(path);
    } catch (const Error& error) {
      registry.state_->warnings.push_back(error.diagnostic());
    }
  }
  return registry;
}

void Registry::load_plugin(const std::string& path) {
  const std::string resolved = resolved_library_path(path);
  if (state_->has_loaded(resolved)) return;
  const PluginDescriptor& plugin = open_plugin_library(resolved);
  check_descriptor(plugin, resolved);
  state_->enroll({plugin.name != nullptr ? plugin.name : "", resolved}, [&] { plugin.enroll(*this); });
  if (!state_->has_loaded(resolved)) throw no_plugin(resolved);
}

void Registry::add_plugin(const PluginDescriptor& plugin) {
  check_descriptor(plugin, "");
  state_->enroll({plugin.name != nullptr ? plugin.name : "", state_->current_path}, [&] { plugin.enroll(*this); });
}

}  // namespace onnxray
