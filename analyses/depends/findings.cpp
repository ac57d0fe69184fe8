#include "depends/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "depends/sizes.h"
#include "onnxray/flow/walk.h"
#include "onnxray/json.h"

namespace onnxray::analyses {
namespace {

std::string field_in_words(const Dependence::Field& field) {
  const auto& [size, input_step, output_step, before, after] = field;
  std::string text = fmt::format("{}a receptive field of {}", after == 0 && before > 0 ? "causal, with " : "", size);
  if (output_step == 1 && input_step != 1) text += fmt::format(" and a stride of {}", input_step);
  if (output_step != 1) text += fmt::format(", with {} outputs for every {}", output_step, input_step);
  if (before == 0 && after == 0) return text + "; chunks need no overlap";
  return text + fmt::format("; chunks need an overlap of {} before and {} after", before, after);
}

/// The node that a sentence names: rows should not mix at all, but other positions often do long before all of them do.
const Node& blamed_node(const Dependence::Mixing& mixing) {
  return mixing.input_axis == 0 || mixing.whole == nullptr ? *mixing.first : *mixing.whole;
}

std::string mixing_in_words(const Dependence::Mixing& mixing) {
  const Node& node = blamed_node(mixing);
  const char* what = mixing.input_axis == 0 ? "rows" : mixing.whole != nullptr ? "all positions" : "positions";
  return fmt::format("{} may mix, first at {}{}", what, printable(node.place()),
                     &node == mixing.whole && mixing.lacks_rule ? ", where no rule applies" : "");
}

/// That of the node of the main graph that is or holds `node`.
size_t main_index(const Node& node) {
  const Node* owner = owner_of(node.graph());
  return owner != nullptr ? main_index(*owner) : node.index_in_file();
}

}  // namespace

bool DependenceFindings::is_free(const Value& input, size_t axis) const {
  return !shapes_.type(input).shape.value()[axis].is_integer();
}

std::string DependenceFindings::axis_name(const Value& input, size_t axis) const {
  return is_free(input, axis) ? shapes_.type(input).shape.value()[axis].to_string()
                              : fmt::format("{}[{}]", input.name(), axis);
}

void DependenceFindings::note_mixing_nodes() {
  for (const Mixing& mixing : mixings) {
    if (!is_free(*mixing.input, mixing.input_axis)) continue;
    std::vector<std::string>& names = mixed_axes_[mixing.first];
    std::string name = axis_name(*mixing.input, mixing.input_axis);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
}

std::string DependenceFindings::describe(const Node& node) const {
  const auto found = mixed_axes_.find(&node);
  return found == mixed_axes_.end() ? "" : printable(fmt::format("mixes {}", fmt::join(found->second, ", ")));
}

void DependenceFindings::node_json(const Node& node, Json& object) const {
  if (const auto found = mixed_axes_.find(&node); found != mixed_axes_.end()) object.add("mixes", found->second);
}

bool DependenceFindings::is_telling(const Claim& claim) const {
  constexpr size_t longest_formulas = 60;
  const bool is_causal = claim.first == 0 && claim.last == index;
  if (!is_free(*claim.input, claim.input_axis)) return is_causal || (claim.field && claim.field->size > 1);
  if (claim.field || claim.first == claim.last) return true;
  // As where a stride leaves out the last few positions.
  const bool is_nearly_all = claim.first == 0 && !claim.last.is_integer() && !mentions(claim.last, index);
  return !is_nearly_all && claim.first.to_string().size() + claim.last.to_string().size() <= longest_formulas;
}

std::string DependenceFindings::in_words(const Claim& claim) const {
  if (claim.first == index && claim.last == index)
    return claim.input_axis == 0 ? "rows are independent" : "positions are independent";
  if (claim.field) return field_in_words(*claim.field);
  const std::string first = printable(claim.first.to_string());
  const std::string last = printable(claim.last.to_string());
  const std::string subject = mentions(claim.first, index) || mentions(claim.last, index)
                                  ? "position " + index.to_string()
                                  : std::string("each result");
  if (claim.first == claim.last) return fmt::format("{} depends only on {}", subject, first);
  const Dim lead = claim.last - index;
  const bool is_causal = !mentions(lead, index) && shapes_.facts(claim.output->graph()).proves(le(lead, 0));
  return fmt::format("{}{} depends only on {} to {}", is_causal ? "causal: " : "", subject, first, last);
}

std::vector<std::string> DependenceFindings::summary() const {
  // One sentence for each axis of an input and each output. Pairs with the same sentence share a line.
  using Pair = std::tuple<const Value*, size_t, const Value*>;
  struct Line {
    size_t input_axis;
    std::string start;
    std::vector<std::string> pairs = {};
  };
  std::vector<Line> lines;
  std::map<std::string, size_t> line_numbers;
  std::set<Pair> told;
  const auto tell = [&](const auto& finding, const std::string& sentence) {
    const std::string start = printable(axis_name(*finding.input, finding.input_axis)) + ": " + sentence;
    const auto [entry, is_new] = line_numbers.try_emplace(start, lines.size());
    if (is_new) lines.push_back({finding.input_axis, start});
    lines[entry->second].pairs.push_back(printable(finding.input->name() + " -> " + finding.output->name()));
  };
  const auto is_untold = [&](const auto& finding) {
    return told.emplace(finding.input, finding.input_axis, finding.output).second;
  };
  for (const bool moving : {true, false}) {
    for (const Claim& claim : claims) {
      if ((mentions(claim.first, index) || mentions(claim.last, index)) == moving && is_telling(claim) &&
          is_untold(claim))
        tell(claim, in_words(claim));
    }
  }
  std::map<std::string, std::vector<const Mixing*>> by_axis;
  for (const Mixing& mixing : mixings) {
    if (is_free(*mixing.input, mixing.input_axis) && is_untold(mixing))
      by_axis[axis_name(*mixing.input, mixing.input_axis)].push_back(&mixing);
  }
  for (const auto& [axis, all] : by_axis) {
    const Mixing* earliest = std::ranges::min(all, {}, [](const Mixing* own) { return main_index(blamed_node(*own)); });
    const std::string sentence = mixing_in_words(*earliest);
    for (const Mixing* mixing : all) tell(*mixing, sentence);
  }
  std::ranges::stable_sort(lines, {}, &Line::input_axis);

  constexpr size_t most_named = 2;
  std::vector<std::string> texts;
  for (const Line& line : lines) {
    const std::span<const std::string> named = std::span(line.pairs).first(std::min(line.pairs.size(), most_named));
    const std::string others =
        line.pairs.size() > most_named ? fmt::format(" and {} more", line.pairs.size() - most_named) : "";
    texts.push_back(fmt::format("{} [{}{}]", line.start, fmt::join(named, ", "), others));
  }
  if (texts.empty()) texts.emplace_back("no result is known to follow the positions of an input");
  if (has_open_mask)
    texts.emplace_back(
        "a mask is not proved to hide anything: state the range of a padding mask, or the largest score");
  for (const std::string& premise : premises) texts.push_back("assumes " + printable(premise));
  return texts;
}

void DependenceFindings::model_json(Json& object) const {
  Json dependence = Json::array();
  for (const Claim& claim : claims) {
    Json entry = Json::object().add("output", claim.output->name()).add("axis", claim.axis);
    entry.add("input", claim.input->name()).add("input_axis", claim.input_axis);
    entry.add("first", claim.first.to_string()).add("last", claim.last.to_string());
    if (const auto& field = claim.field) {
      Json numbers = Json::object().add("size", field->size).add("input_step", field->input_step);
      numbers.add("output_step", field->output_step).add("before", field->before).add("after", field->after);
      entry.add("field", std::move(numbers));
    }
    dependence.push(std::move(entry));
  }
  Json mixing = Json::array();
  for (const auto& [output, input, input_axis, first, whole, lacks_rule] : mixings) {
    if (!is_free(*input, input_axis)) continue;
    Json entry = Json::object().add("output", output->name()).add("input", input->name()).add("input_axis", input_axis);
    entry.add("node", main_index(*first)).add("place", first->place());
    entry.add("whole_from", whole != nullptr ? Json(main_index(*whole)) : Json());
    mixing.push(std::move(entry));
  }
  Json unrelated = Json::object();
  for (const auto& [output, inputs] : independent) {
    Json names = Json::array();
    for (const Value* input : inputs) names.push(input->name());
    unrelated.add(output->name(), std::move(names));
  }
  object.add("index", index.to_string()).add("dependence", std::move(dependence)).add("mixing", std::move(mixing));
  object.add("independent", std::move(unrelated)).add("dependence_assumes", premises);
}

}  // namespace onnxray::analyses
