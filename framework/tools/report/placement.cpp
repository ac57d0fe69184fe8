#include "report/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "onnxray/diagnostics.h"
#include "report/diagram.h"

namespace onnxray::tools {
namespace {

constexpr double pixels_per_inch = 72;

/// No text from the model is in it: a label is a run of x's that keeps its room.
std::string sketch_source(const Sketch& sketch) {
  std::string text =
      "digraph { graph [nodesep=0.2, ranksep=0.2, nslimit=4, nslimit1=4, mclimit=0.5];\n"
      "node [shape=box, fixedsize=true, label=\"\"]; edge [fontname=Courier, fontsize=10, dir=none];\n";
  for (size_t i = 0; i < sketch.vertices.size(); ++i) {
    const auto& [size, row, centre] = sketch.vertices[i];
    text += fmt::format("{} [width={:.3f}, height={:.3f}];\n", i, size.x / pixels_per_inch, size.y / pixels_per_inch);
    if (row != Sketch::Row::Any)
      text += fmt::format("{{rank={}; {}}}\n", row == Sketch::Row::First ? "source" : "sink", i);
  }
  for (const Sketch::Edge& edge : sketch.edges) {
    text += fmt::format("{} -> {}", edge.from, edge.to);
    if (edge.label_characters > 0) text += fmt::format(" [label={}]", std::string(edge.label_characters, 'x'));
    text += ";\n";
  }
  return text + "}\n";
}

/// Reads one graph in Graphviz's `plain` format, which measures in inches from the bottom.
void read_positions(std::istream& lines, Sketch& sketch) {
  std::map<std::pair<size_t, size_t>, Sketch::Edge*> edges;
  for (Sketch::Edge& edge : sketch.edges) edges[{edge.from, edge.to}] = &edge;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const auto next_point = [&] {
      Point point;
      words >> point.x >> point.y;
      return Point{point.x * pixels_per_inch, sketch.size.y - point.y * pixels_per_inch};
    };
    std::string kind;
    size_t number = 0;
    words >> kind;
    if (kind == "stop") return;
    words >> number;
    if (kind == "graph") {
      words >> sketch.size.x >> sketch.size.y;
      sketch.size = {sketch.size.x * pixels_per_inch, sketch.size.y * pixels_per_inch};
    } else if (kind == "node" && number < sketch.vertices.size()) {
      sketch.vertices[number].centre = next_point();
    } else if (size_t to = 0, count = 0; kind == "edge" && words >> to >> count && edges.contains({number, to})) {
      Sketch::Edge& edge = *edges[{number, to}];
      while (words && edge.curve.size() < count) edge.curve.push_back(next_point());
      if (std::string label; edge.label_characters > 0 && words >> label) {
        edge.label = next_point();
        edge.label.x -= label_character_width * static_cast<double>(edge.label_characters) / 2;
      }
    }
    if (!words) break;
  }
  throw Error("Graphviz's output cannot be read");
}

}  // namespace

void place_sketches(std::vector<Sketch>& sketches) {
  // The layers of a deep model repeat, and so do their sketches.
  std::map<std::string, const Sketch*> first_with_source;
  std::vector<const Sketch*> twins;
  std::string all_sources;
  for (const Sketch& sketch : sketches) {
    const auto [entry, is_new] = first_with_source.emplace(sketch_source(sketch), &sketch);
    if (is_new) all_sources += entry->first;
    twins.push_back(entry->second);
  }
  const auto output = run_graphviz(all_sources, "plain", 10 + static_cast<int>(first_with_source.size()));
  if (!output) throw Error(std::string(graphviz_missing));
  std::istringstream lines(*output);
  for (size_t i = 0; i < sketches.size(); ++i) {
    if (twins[i] == &sketches[i]) {
      read_positions(lines, sketches[i]);
    } else {
      sketches[i] = *twins[i];
    }
  }
}

}  // namespace onnxray::tools
