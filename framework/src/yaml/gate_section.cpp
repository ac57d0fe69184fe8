#include <algorithm>
#include <filesystem>

#include "onnxray/tools/amounts.h"
#include "onnxray/tools/fit.h"
#include "onnxray/tools/target.h"
#include "yaml/pipeline_sections.h"

namespace onnxray::yaml {
namespace {

std::string read_choice(const Part& part, const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, part.text()) == 0)
    part.fail(in_quotes(part.text()) + " is not among the choices" + did_you_mean(part.text(), choices));
  return part.text();
}

/// `Conv`, `vendor.Dense` or `vendor:Dense` as an operator's key. A bare name may be of any domain that has it.
std::string read_operator_key(const Part& part, const std::vector<std::string>& known) {
  std::string text = part.text();
  if (const size_t mark = text.find_last_of(".:"); mark != std::string::npos) {
    text[mark] = ':';
    return text;
  }
  if (std::ranges::count(known, "ai.onnx:" + text) != 0) return "ai.onnx:" + text;
  std::vector<std::string> names;
  for (const std::string& key : known) {
    if (names.emplace_back(key.substr(key.rfind(':') + 1)) == text) return key;
  }
  throw Error(part.place(), "there is no operator " + in_quotes(text) + did_you_mean(text, names))
      .with_note("one that onnxray does not know needs its domain, as vendor.Dense or ai.onnx.Dense");
}

std::string read_file_path(const Part& part) {
  if (std::error_code absent; !std::filesystem::is_regular_file(part.path(), absent))
    part.fail("there is no file " + in_quotes(part.path()));
  return part.path();
}

}  // namespace

Gate read_gate(const Part& section, const Registry& registry) {
  section.allow_keys({"shapes", "total_bytes", "operators", "target", "interface", "equal_to", "close_to", "warnings",
                      "macs", "other_ops", "bytes_moved", "parameters"});
  if (section.entries().empty()) section.fail("it is empty, so it would require nothing; indent its keys");
  for (const auto& [key, part] : section.entries()) {
    if (!section.find(key)) part.fail(in_quotes(key) + " is empty, so it would require nothing");
  }
  Gate gate;
  if (const auto part = section.find("shapes"))
    gate.shapes = read_choice(*part, {"exact", "ranked"}) == "exact" ? Gate::Shapes::Exact : Gate::Shapes::Ranked;
  const auto limit = [&](std::string_view key, int64_t (*parse)(std::string_view)) -> std::optional<int64_t> {
    const auto part = section.find(key);
    return part ? std::optional(at_line_of(*part, [&] { return parse(part->text()); })) : std::nullopt;
  };
  gate.total_bytes = limit("total_bytes", tools::parse_byte_count);
  gate.macs = limit("macs", tools::parse_count);
  gate.other_ops = limit("other_ops", tools::parse_count);
  gate.bytes_moved = limit("bytes_moved", tools::parse_byte_count);
  gate.parameters = limit("parameters", tools::parse_count);
  if (const auto part = section.find("operators")) {
    const std::vector<std::string> known = registry.operator_keys();
    gate.operators.emplace();
    for (const Part& item : part->items()) gate.operators->push_back(read_operator_key(item, known));
  }
  if (const auto part = section.find("target")) {
    std::error_code absent;
    const bool is_file = !tools::Target::is_installed(part->text()) && std::filesystem::exists(part->path(), absent);
    gate.target = is_file || part->text().find('.') != std::string::npos ? part->path() : part->text();
    at_line_of(*part, [&] { tools::Target::load(gate.target); });
  }
  if (const auto part = section.find("interface")) gate.interface = read_file_path(*part);
  if (const auto part = section.find("equal_to")) gate.equal_to = read_file_path(*part);
  if (const auto part = section.find("close_to")) gate.close_to = read_file_path(*part);
  if (const auto part = section.find("warnings")) gate.allows_warnings = read_choice(*part, {"none", "any"}) == "any";
  return gate;
}

}  // namespace onnxray::yaml
