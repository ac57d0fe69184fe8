// The `release` analysis: where each value is needed for the last time.

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/json.h"
#include "onnxray/plugin.h"
#include "onnxray/results/releases.h"
#include "onnxray/results/shape_tags.h"

namespace onnxray::analyses {
namespace {

constexpr std::string_view release_key = "onnx_light.release_after";
constexpr std::string_view shape_release_key = "onnx_light.release_after_shape_tag";
constexpr std::string_view not_used_key = "onnx_light.not_used_after";
constexpr std::string_view encoding_key = "onnx_light.lifetime_names_encoding";

using ValueSpan = std::span<const Value* const>;

/// Adds a name to a list, and returns whether it needed escapes.
bool append_name(std::string& list, std::string_view name) {
  if (!list.empty()) list += ';';
  const bool is_plain = name.find('%') == std::string::npos && name.find(';') == std::string::npos;
  if (is_plain) list += name;
  for (const char& c : is_plain ? "" : name) list += c == '%' ? "%25" : c == ';' ? "%3B" : std::string_view(&c, 1);
  return !is_plain;
}

std::vector<std::string> plain_names(ValueSpan values) {
  std::vector<std::string> names;
  for (const Value* value : values) names.push_back(value->name());
  return names;
}

Releases find_releases(const Model& model) {
  const Liveness liveness(model);
  Releases releases;
  releases.release_after = releases.not_used_after = ValueLists(model);
  for (const Graph* graph : all_graphs(model)) {
    for (const Node* node : graph->nodes()) {
      for (const Value* dead : liveness.dead_after(*node))
        (dead->producer() != nullptr ? releases.release_after : releases.not_used_after).add(*node, *dead);
    }
  }
  return releases;
}

class ReleasesReport final : public Releases {
 public:
  explicit ReleasesReport(AnalysisContext& context)
      : Releases(find_releases(context.model())), graphs_(context.model().graphs()), tags_(context.find<ShapeTags>()) {}

  void annotate(Model& model) const override {
    std::string names;
    for (const Graph* graph : graphs_) {
      for (const Node* node : graph->nodes()) {
        Metadata& metadata = model.edit(*node).metadata();
        bool escaped = false;
        const auto write = [&](std::string_view key, ValueSpan values, bool only_shapes = false) {
          names.clear();
          for (const Value* value : values)
            escaped |= (!only_shapes || is_shape(*value)) && append_name(names, value->name());
          if (!names.empty()) metadata.set(key, names);
        };
        write(release_key, release_after[*node]);
        write(shape_release_key, release_after[*node], true);
        write(not_used_key, not_used_after[*node]);
        if (escaped) metadata.set(encoding_key, "percent");
      }
    }
  }

  [[nodiscard]] std::string describe(const Node& node) const override {
    std::string text;
    const auto list = [&](std::string_view label, ValueSpan values) {
      if (values.empty()) return;
      text += fmt::format("{}{} {}", text.empty() ? "" : "; ", label, fmt::join(plain_names(values), ", "));
    };
    list("frees", release_after[node]);
    list("last use of", not_used_after[node]);
    return text;
  }

  [[nodiscard]] std::vector<std::string> summary() const override {
    size_t released = 0;
    for (const Graph* graph : graphs_) {
      for (const Node* node : graph->nodes()) released += release_after[*node].size();
    }
    return {fmt::format("{} {} released", released, released == 1 ? "intermediate is" : "intermediates are")};
  }

  void node_json(const Node& node, Json& object) const override {
    object.add("release_after", plain_names(release_after[node]));
    if (tags_ != nullptr) object.add("release_after_shape_tag", plain_names(released_shapes(node)));
    object.add("not_used_after", plain_names(not_used_after[node]));
  }

 private:
  [[nodiscard]] bool is_shape(const Value& value) const { return tags_ != nullptr && (*tags_)[value] == Tag::Shape; }
  [[nodiscard]] std::vector<const Value*> released_shapes(const Node& node) const {
    std::vector<const Value*> shapes;
    for (const Value* value : release_after[node]) {
      if (is_shape(*value)) shapes.push_back(value);
    }
    return shapes;
  }

  std::vector<const Graph*> graphs_;
  const ShapeTags* tags_;
};

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("release", registry) {
  using namespace onnxray;
  using namespace onnxray::analyses;
  registry.analysis(Releases::name)
      .description("The node after which each value is no longer needed")
      .uses(ShapeTags::name)
      .annotation_keys({release_key, shape_release_key, not_used_key, encoding_key})
      .run([](AnalysisContext& context) { return std::make_unique<ReleasesReport>(context); });
}
