#include "report/diagram.h"

#include <algorithm>

#include "onnxray/results/constants.h"
#include "onnxray/results/shape_tags.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

class DiagramBuilder {
 public:
  DiagramBuilder(const Analyses& analyses, bool fold)
      : tags_(fold ? computed<ShapeTags>(analyses) : nullptr),
        constants_(fold ? computed<Constants>(analyses) : nullptr),
        sources_(analyses.model()) {}

  Diagram build(const Graph& graph) && {
    add_graph(graph);
    for (const Value* input : graph.inputs()) {
      if (!input->initializer()) source_of(*input);  // one that nothing reads
    }
    return std::move(diagram_);
  }

 private:
  [[nodiscard]] bool is_folded(const Node& node) const {
    if (!node.subgraphs().empty() || std::any_of(node.outputs().begin(), node.outputs().end(), [](const Value* output) {
          return output != nullptr && output->is_output();
        })) {
      return false;
    }
    return (tags_ != nullptr && (*tags_)[node] != Tag::Weight) ||
           (constants_ != nullptr && (*constants_)[node] && node.inputs().empty());
  }

  /// The box that gives the value, if any. An input gets its box here, just before its first reader's.
  std::optional<size_t> source_of(const Value& value) {
    if (!sources_[value] && value.is_input() && !value.is_fixed_initializer()) {
      sources_[value] = diagram_.boxes.size();
      diagram_.boxes.push_back({Diagram::Kind::Input, &value.graph(), nullptr, &value});
    }
    return sources_[value];
  }

  size_t add_box(const Diagram::Box& box, const std::vector<const Value*>& reads) {
    std::map<size_t, const Value*> arrows;
    for (const Value* value : reads) {
      if (const auto from = value == nullptr ? std::nullopt : source_of(*value)) arrows.emplace(*from, value);
    }
    for (const auto& [from, value] : arrows) diagram_.arrows.push_back({from, diagram_.boxes.size(), value});
    diagram_.boxes.push_back(box);
    return diagram_.boxes.size() - 1;
  }

  void add_output(const Value& value) { add_box({Diagram::Kind::Output, &value.graph(), nullptr, &value}, {&value}); }

  void add_graph(const Graph& graph) {
    const bool is_main = graph.parent() == nullptr;
    for (const Node* node : graph.nodes()) {
      if (is_folded(*node)) continue;
      std::vector<const Value*> reads(node->inputs().begin(), node->inputs().end());
      for (const Graph* subgraph : node->subgraphs()) {
        add_graph(*subgraph);
        reads.insert(reads.end(), subgraph->outputs().begin(), subgraph->outputs().end());
      }
      const size_t box = add_box({Diagram::Kind::Node, &graph, node, nullptr}, reads);
      for (const Value* output : node->outputs()) {
        if (output == nullptr) continue;
        sources_[*output] = box;
        if (is_main && output->is_output() && std::count(graph.outputs().begin(), graph.outputs().end(), output) > 0) {
          add_output(*output);
        }
      }
    }
    for (const Value* output : graph.outputs()) {
      if (is_main && output->producer() == nullptr) add_output(*output);
    }
  }

  const ShapeTags* tags_;
  const Constants* constants_;
  ValueMap<std::optional<size_t>> sources_;
  Diagram diagram_;
};

}  // namespace

Diagram make_diagram(const Analyses& analyses, bool fold) {
  return DiagramBuilder(analyses, fold).build(analyses.model().graph());
}

std::string shortened(std::string_view text, size_t most) {
  std::string whole = printable(text);
  std::vector<size_t> starts;
  for (size_t i = 0; i < whole.size(); ++i) {
    if ((whole[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= most) return whole;
  const size_t head = most / 3;
  return whole.substr(0, starts[head]) + "…" + whole.substr(starts[starts.size() - (most - head - 1)]);
}

}  // namespace onnxray::tools
