#include "why_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "output.h"
#include "terminal.h"

namespace onnxray::cli {
namespace {

/// A step in words.
struct StepText {
  std::string where;
  std::string type;
  std::string how;
};

class StepWriter {
 public:
  StepWriter(const Shapes& shapes, size_t longest_name) : shapes_(shapes), longest_name_(longest_name) {}

  [[nodiscard]] StepText write(const Link& link) const {
    const Value& value = *link.value;
    const Node* parent = value.graph().parent();
    const std::string inside =
        parent == nullptr ? "" : fmt::format(" in {} {}", printable(parent->op_type()), parent->index_in_file());
    const Node* node = value.producer();
    if (node == nullptr)
      return {(value.is_input() ? "input" : "initializer") + inside, printable(shapes_.type(value).to_string()),
              name(&value)};
    const std::string where =
        link.run.size() > 1 ? count_of(std::ssize(link.run), "node") : fmt::format("node {}", node->index_in_file());
    return {where + inside, printable(shapes_.describe(*node)), link.run.empty() ? call(*node) : unchanged(link)};
  }

 private:
  /// Exporters put what tells names apart at the end.
  [[nodiscard]] std::string name(const Value* value) const {
    return value == nullptr ? "_" : keep_end(printable(value->name()), longest_name_);
  }

  /// A short list of integers by its content, a weight with its shape, and anything else by its name.
  [[nodiscard]] std::string operand(const Value* value) const {
    constexpr int64_t most_shown = 8;
    if (value == nullptr) return name(value);
    const TensorPtr& content = shapes_[*value].content;
    if (content && is_integer(content->element_type()) && content->size() <= most_shown &&
        content->shape().size() <= 1) {
      try {
        const std::string items = fmt::to_string(fmt::join(content->load().to_vector<int64_t>(), ", "));
        return content->shape().empty() ? items : '[' + items + ']';
      } catch (const Error&) {  // its external data is absent
        return name(value);
      }
    }
    const std::optional<Shape>& shape = shapes_.type(*value).shape;
    return value->initializer() && shape ? name(value) + printable(to_string(*shape)) : name(value);
  }

  /// `Y = Conv(X, W[8, 3, 3, 3], strides=[2, 2])`
  [[nodiscard]] std::string call(const Node& node) const {
    constexpr size_t longest_shown = 24;
    std::vector<std::string> results;
    for (const Value* output : node.outputs()) results.push_back(name(output));
    std::vector<std::string> words;
    for (const Value* input : node.inputs()) words.push_back(operand(input));
    for (const Attribute& attribute : node.attributes()) {
      std::string text;
      if (const auto* integer = std::get_if<int64_t>(&attribute.value)) text = std::to_string(*integer);
      if (const auto* list = std::get_if<Sizes>(&attribute.value)) text = fmt::format("[{}]", fmt::join(*list, ", "));
      if (const auto* word = std::get_if<std::string>(&attribute.value)) text = *word;
      if (!text.empty() && text.size() <= longest_shown) words.push_back(printable(attribute.name + '=' + text));
    }
    return fmt::format("{} = {}({})", fmt::join(results, ", "), operator_name(node), fmt::join(words, ", "));
  }

  [[nodiscard]] std::string unchanged(const Link& link) const {
    constexpr size_t most_shown = 5;
    std::vector<std::string> kinds;
    for (auto node = link.run.rbegin(); node != link.run.rend() && kinds.size() <= most_shown; ++node) {
      const std::string kind = operator_name(**node);
      if (std::find(kinds.begin(), kinds.end(), kind) == kinds.end())
        kinds.push_back(kinds.size() == most_shown ? "..." : kind);
    }
    return fmt::format("{} has the {} of {}, through {}", name(link.value), link.about_elements ? "elements" : "shape",
                       name(link.same_as), fmt::join(kinds, ", "));
  }

  const Shapes& shapes_;
  size_t longest_name_;
};

std::string verdict_text(const Shapes& shapes, const Explanation& explanation) {
  const Value& value = explanation.value();
  return printable(value.name() + " is " + shapes.type(value).to_string());
}

std::string gap_text(const Gap& gap) {
  return printable(fmt::format("{} is unknown from {} on: {}", gap.what, gap.place, gap.reason));
}

std::string remedy_text(const Gap& gap) { return "to restore it, " + printable(gap.remedy); }

/// Lays explanations out for the terminal. The lines are already styled.
class Screen {
 public:
  explicit Screen(const Shapes& shapes) : shapes_(shapes) {}

  /// Adds the value's type, what is unknown about it, and as many steps as there is room for: the first and the last.
  void add(const Explanation& explanation) {
    constexpr size_t most_gaps = 2;
    if (!lines_.empty()) lines_.emplace_back();
    add_paragraph(verdict_text(shapes_, explanation), "", 3, Style::Bold);
    for (const Gap& gap : std::span(explanation.gaps).first(std::min(explanation.gaps.size(), most_gaps))) {
      add_paragraph(gap_text(gap), "", 4);
      if (!gap.remedy.empty()) add_paragraph(remedy_text(gap), "  ", 2);
    }
    if (explanation.gaps.size() > most_gaps)
      add_omission(count_of(std::ssize(explanation.gaps) - most_gaps, "more unknown size"));
    lines_.emplace_back();
    add_steps(explanation.chain);
  }

  void add_omission(const std::string& what) {
    lines_.push_back(styled("  ... " + what, Style::Faint));
    is_shortened_ = true;
  }

  [[nodiscard]] size_t height() const { return lines_.size(); }
  /// Takes back the lines from this one on.
  void cut(size_t line) { lines_.resize(line); }

  void print() const {
    for (const std::string& line : lines_) print_line(line);
    if (is_shortened_) print_line(styled("--all shows every step and name in full", Style::Faint));
  }

  /// With two lines of remarks and the prompt, that makes a terminal's 24.
  static constexpr size_t most_lines = 21;

 private:
  void add_paragraph(const std::string& text, const std::string& indent, size_t most, Style style = Style::Plain) {
    const std::vector<std::string> lines = wrap(text, width_ - indent.size(), most);
    is_shortened_ = is_shortened_ || (lines.back().ends_with("...") && !text.ends_with(lines.back()));
    for (const std::string& line : lines) lines_.push_back(indent + styled(line, style));
  }

  void add_steps(const std::vector<Link>& chain) {
    const size_t room = most_lines - std::min(lines_.size(), most_lines - 1);
    if (chain.size() <= room && add_as_table(chain)) return;
    std::vector<std::string> first = step_lines(chain.front());
    if (first.size() + (chain.size() > 1 ? most_step_lines + 1 : 0) > room) first.clear();
    const size_t begin = first.empty() ? 0 : 1;
    std::vector<std::string> last;
    size_t end = chain.size();
    for (; end > begin; --end) {
      const std::vector<std::string> lines = step_lines(chain[end - 1]);
      if (first.size() + last.size() + lines.size() + (end - 1 > begin ? 1 : 0) > room) break;
      last.insert(last.begin(), lines.begin(), lines.end());
    }
    lines_.insert(lines_.end(), first.begin(), first.end());
    if (end > begin) add_omission(count_of(static_cast<int64_t>(end - begin), "step"));
    lines_.insert(lines_.end(), last.begin(), last.end());
  }

  /// Returns false, and adds nothing, if the table would be too wide.
  bool add_as_table(const std::vector<Link>& chain) {
    std::vector<StepText> steps;
    size_t where = 0;
    size_t type = 0;
    size_t how = 0;
    for (const Link& link : chain) {
      const StepText& step = steps.emplace_back(StepWriter(shapes_, SIZE_MAX).write(link));
      where = std::max(where, columns_of(step.where) + 2);
      type = std::max(type, columns_of(step.type) + 2);
      how = std::max(how, columns_of(step.how));
    }
    if (2 + where + type + how > width_) return false;
    const auto padded = [](const std::string& text, size_t width, Style style) {
      return styled(text, style) + std::string(width - columns_of(text), ' ');
    };
    for (const StepText& step : steps)
      lines_.push_back("  " + padded(step.where, where, Style::Faint) + padded(step.type, type, Style::Cyan) +
                       step.how);
    return true;
  }

  /// Where the step is and what it gives, and under that how, with names as long as there is room for.
  std::vector<std::string> step_lines(const Link& link) {
    constexpr size_t shortest_name = 20;
    const std::string indent(6, ' ');
    const size_t width = width_ - indent.size();
    StepText step = StepWriter(shapes_, SIZE_MAX).write(link);
    const auto is_too_long = [&] { return wrap(step.how, width, most_step_lines).size() == most_step_lines; };
    for (size_t longest = width; is_too_long() && longest >= shortest_name; longest -= longest / 8) {
      step = StepWriter(shapes_, longest).write(link);
      is_shortened_ = true;
    }
    const std::string head = step.where + "  " + step.type;
    is_shortened_ = is_shortened_ || columns_of(head) > width_ - 2;
    std::vector<std::string> lines = {"  " + styled(wrap(head, width_ - 2, 1).front(), Style::Cyan)};
    for (const std::string& line : wrap(step.how, width, most_step_lines - 1)) lines.push_back(indent + line);
    return lines;
  }

  static constexpr size_t most_step_lines = 3;

  const Shapes& shapes_;
  size_t width_ = terminal_width();
  std::vector<std::string> lines_;
  bool is_shortened_ = false;
};

}  // namespace

void print_briefly(const Shapes& shapes, std::span<const Explanation> explanations) {
  Screen screen(shapes);
  for (size_t index = 0; index < explanations.size(); ++index) {
    const size_t start = screen.height();
    screen.add(explanations[index]);
    if (index == 0 || screen.height() <= Screen::most_lines) continue;
    screen.cut(start);
    screen.add_omission(count_of(static_cast<int64_t>(explanations.size() - index), "more value"));
    break;
  }
  screen.print();
}

void print_in_full(const Shapes& shapes, std::span<const Explanation> explanations) {
  for (const Explanation& explanation : explanations) {
    if (&explanation != explanations.data()) print_line("");
    print_line(styled(verdict_text(shapes, explanation), Style::Bold));
    for (const Gap& gap : explanation.gaps) {
      print_line(gap_text(gap));
      if (!gap.remedy.empty()) print_line("  " + remedy_text(gap));
    }
    print_line("");
    Table table({Style::Faint, Style::Cyan});
    for (const Link& link : explanation.chain) {
      const auto [where, type, how] = StepWriter(shapes, SIZE_MAX).write(link);
      table.add({where, type, how});
    }
    table.print("  ");
  }
}

}  // namespace onnxray::cli
