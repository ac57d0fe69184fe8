#pragma once

#include <deque>
#include <unordered_map>

#include "onnxray/backend.h"
#include "onnxray/registry.h"
#include "onnxray/rewrite.h"
#include "onnxray/source_kernel.h"

namespace onnxray {

/// Definitions are in deques, since builders and callers point at them. Each records its plugin, and is only ever
/// appended, so that a plugin that fails halfway can be taken back.
struct Registry::State {
  std::deque<Operator> operators;
  /// Tells this state of the operators and opsets from all others, in any registry.
  uint32_t edition = new_edition();
  /// The definitions of each name in any domain. Where two overlap, the later has replaced the earlier.
  std::unordered_map<std::string_view, std::vector<const Operator*>> operators_by_name;
  struct NewestOpset {
    std::string plugin;
    std::string domain;
    int version = 0;
  };
  std::vector<NewestOpset> newest_opsets;
  struct Attachment {
    std::string domain;
    TraitEntry trait;
  };
  /// By the operator's name, for the definitions that are yet to come.
  std::multimap<std::string, Attachment, std::less<>> attachments;
  size_t attachment_count = 0;
  std::deque<Analysis> analyses;
  std::deque<Rewrite> rewrites;
  std::deque<Backend> backends;
  std::deque<SourceKernel> kernels;
  std::deque<std::function<bool(Registry&, const std::string&)>> loaders;

  std::vector<PluginInfo> plugins;
  std::vector<Diagnostic> warnings;
  std::string current_plugin = "host";
  std::string current_path;

  static uint32_t new_edition();
  /// Calls `define` in the name of `plugin`. If it throws, what it defined is taken back, and an Error is thrown.
  /// One without a name is not listed: it stands for those that `define` enrolls, which get its path.
  void enroll(PluginInfo plugin, const std::function<void()>& define);
  /// Enrolls the file with the first loader that takes it. False if none does.
  bool offer_to_loaders(Registry& registry, const std::string& path);
  void give_attached_traits(Operator& definition) const;
  /// Takes back all but the first `count`.
  void keep_attachments(size_t count);
  /// The last definition whose range has this opset, even if its plugin does not know the opset.
  [[nodiscard]] const Operator* find_in_range(std::string_view domain, std::string_view name, int opset) const;
  /// The newest opset that the definition's plugin knows, if that is older than `opset`.
  [[nodiscard]] std::optional<int> known_only_to(const Operator& definition, int opset) const;
  [[nodiscard]] bool has_loaded(const std::string& path) const;
  /// The error for something that the current plugin defines, though `owner` has.
  [[nodiscard]] Error clash(std::string_view what, std::string_view owner) const;
};

}  // namespace onnxray
