#include <fmt/format.h>

#include <array>
#include <cctype>

#include "onnxray/results/constants.h"
#include "onnxray/results/shape_tags.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/diagram.h"
#include "platform/program.h"
#include "report/diagram.h"

namespace onnxray::tools {
namespace {

struct BoxLook {
  std::string_view name;
  std::string_view fill;
};
constexpr BoxLook data_look{"data", "#dbeafe"};
constexpr BoxLook sizes_look{"sizes", "#fef3c7"};
constexpr BoxLook constant_look{"constant", "#e5e7eb"};
constexpr BoxLook border_look{"border", "#ffffff"};

/// Walks a diagram graph by graph. A subclass has the syntax.
class DiagramWriter {
 public:
  DiagramWriter(const Analyses& analyses, const Diagram& diagram) : analyses_(analyses), diagram_(diagram) {
    for (size_t i = 0; i < diagram.boxes.size(); ++i) members_[diagram.boxes[i].graph].push_back(i);
  }
  virtual ~DiagramWriter() = default;

  std::string body() {
    std::string text = boxes_of(analyses_.model().graph());
    for (const auto& [from, to, value] : diagram_.arrows) {
      text += arrow(from, to, shortened(best_known_type(analyses_, *value).to_string(), longest_line));
    }
    return text;
  }

 private:
  static constexpr size_t longest_line = 80;

  [[nodiscard]] virtual std::string box(size_t id, const std::vector<std::string>& lines, BoxLook look) const = 0;
  [[nodiscard]] virtual std::string arrow(size_t from, size_t to, const std::string& label) const = 0;
  [[nodiscard]] virtual std::string frame(size_t id, const std::string& label, const std::string& inside) const = 0;

  std::string boxes_of(const Graph& graph) {
    std::string text;
    for (const size_t id : members_[&graph]) {
      const auto& [kind, owner, node, value, group] = diagram_.boxes[id];
      if (node == nullptr) {
        text += box(id, {shortened(value->name(), longest_line)}, border_look);
        continue;
      }
      for (const auto& [label, subgraph] : labelled_subgraphs(*node)) {
        const size_t number = frames_++;
        text += frame(number, shortened(label, longest_line), boxes_of(*subgraph));
      }
      text += box(id, lines_of(*node), look_of(*node));
    }
    return text;
  }

  /// The types are on the arrows, and the tag is the colour.
  [[nodiscard]] std::vector<std::string> lines_of(const Node& node) const {
    std::vector<std::string> lines = {shortened(operator_name(node), longest_line),
                                      shortened(name_list(node.outputs()), longest_line / 2)};
    for (const auto& [name, result] : analyses_.results()) {
      if (name == Shapes::name || name == ShapeTags::name) continue;
      if (const std::string said = result->describe(node); !said.empty()) {
        lines.push_back(shortened(said, longest_line / 2));
      }
    }
    return lines;
  }

  [[nodiscard]] BoxLook look_of(const Node& node) const {
    const auto* tags = computed<ShapeTags>(analyses_);
    const auto* constants = computed<Constants>(analyses_);
    if (tags != nullptr && (*tags)[node] != Tag::Weight) return sizes_look;
    return constants != nullptr && (*constants)[node] ? constant_look : data_look;
  }

  const Analyses& analyses_;
  const Diagram& diagram_;
  std::map<const Graph*, std::vector<size_t>> members_;
  size_t frames_ = 0;
};

class DotWriter final : public DiagramWriter {
 public:
  using DiagramWriter::DiagramWriter;

 private:
  /// Graphviz reads backslash escapes and HTML entities in a label.
  static std::string escaped(std::string_view text) {
    std::string out;
    for (const char c : text) {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
      if (c == '&') out += "amp;";
    }
    return out;
  }

  [[nodiscard]] std::string box(size_t id, const std::vector<std::string>& lines, BoxLook look) const override {
    std::string label;
    for (const std::string& line : lines) label += (label.empty() ? "" : "\\n") + escaped(line);
    return fmt::format("  n{} [label=\"{}\", fillcolor=\"{}\"{}];\n", id, label, look.fill,
                       look.name == border_look.name ? ", shape=ellipse" : "");
  }
  [[nodiscard]] std::string arrow(size_t from, size_t to, const std::string& label) const override {
    return fmt::format("  n{} -> n{} [label=\" {}\"];\n", from, to, escaped(label));
  }
  [[nodiscard]] std::string frame(size_t id, const std::string& label, const std::string& inside) const override {
    return fmt::format("  subgraph cluster_{} {{\n  label=\"{}\";\n{}  }}\n", id, escaped(label), inside);
  }
};

class MermaidWriter final : public DiagramWriter {
 public:
  using DiagramWriter::DiagramWriter;

 private:
  /// Mermaid reads HTML, Markdown, formulas, icons and directives in a label, so most signs become its entities.
  static std::string escaped(std::string_view text) {
    std::string out;
    for (size_t i = 0; i < text.size(); ++i) {
      const auto c = static_cast<unsigned char>(text[i]);
      const auto is_alphanumeric = [&](size_t at) {
        return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
      };
      const bool is_plain = c >= 0x80 || is_alphanumeric(i) || c == ' ' || c == ',' || c == '/' || c == '[' ||
                            c == ']' || (c == '_' && is_alphanumeric(i - 1) && is_alphanumeric(i + 1));
      out += is_plain ? std::string(1, text[i]) : fmt::format("#{};", c);
    }
    return out.empty() ? " " : out;
  }

  [[nodiscard]] std::string box(size_t id, const std::vector<std::string>& lines, BoxLook look) const override {
    std::string label;
    for (const std::string& line : lines) label += (label.empty() ? "" : "<br/>") + escaped(line);
    if (look.name == border_look.name) return fmt::format("  n{}([\"{}\"]):::{}\n", id, label, look.name);
    return fmt::format("  n{}[\"{}\"]:::{}\n", id, label, look.name);
  }
  [[nodiscard]] std::string arrow(size_t from, size_t to, const std::string& label) const override {
    return fmt::format("  n{} -->|\"{}\"| n{}\n", from, escaped(label), to);
  }
  [[nodiscard]] std::string frame(size_t id, const std::string& label, const std::string& inside) const override {
    return fmt::format("  subgraph g{} [\"{}\"]\n{}  end\n", id, escaped(label), inside);
  }
};

std::string dot_text(const Analyses& analyses, const Diagram& diagram) {
  // Graphviz's full effort takes hours on thousands of boxes.
  const bool is_large = diagram.boxes.size() > 400;
  return fmt::format(
      "digraph model {{\n  graph [fontname=Helvetica, fontsize=10, ranksep=0.25{}];\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=10];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n{}}}\n",
      is_large ? ", nslimit=0.2, nslimit1=0.2, mclimit=0.1, splines=line" : "", DotWriter(analyses, diagram).body());
}

std::string mermaid_text(const Analyses& analyses, const Diagram& diagram) {
  std::string text = "flowchart TD\n" + MermaidWriter(analyses, diagram).body();
  for (const BoxLook& look : {data_look, sizes_look, constant_look, border_look}) {
    text += fmt::format("  classDef {} fill:{},stroke:#555,color:#111\n", look.name, look.fill);
  }
  return text;
}

/// Graphviz runs as a process, so nothing links to it.
std::string svg_text(const std::string& dot) {
  using enum platform::ProgramResult::Ending;
  constexpr int most_seconds = 60;
  try {
    if (const auto result = platform::run_program("dot", "-Tsvg", dot, most_seconds)) {
      const auto& [ending, output, errors] = *result;
      if (ending == Done) return output;
      throw Error(ending == TimedOut ? "it found no layout in " + count_of(most_seconds, "second")
                  : errors.empty()   ? "it crashed"
                                     : errors.substr(0, errors.find('\n')));
    }
  } catch (const Error& error) {
    throw Error("Graphviz failed: " + error.diagnostic().message)
        .with_note("--fold makes the graph smaller, and `onnxray report` draws a graph of any size");
  }
  throw Error("Graphviz's `dot` was not found; install the package graphviz");
}

}  // namespace

std::string draw_graph(const Analyses& analyses, std::string_view format, bool fold) {
  if (format != "dot" && format != "mermaid" && format != "svg")
    throw Error("a diagram is dot, mermaid or svg, not " + in_quotes(format));
  const Diagram diagram = make_diagram(analyses, fold);
  if (format == "mermaid") return mermaid_text(analyses, diagram);
  const std::string dot = dot_text(analyses, diagram);
  return format == "svg" ? svg_text(dot) : dot;
}

}  // namespace onnxray::tools
