// Reading a profile.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "data/text_file.h"
#include "onnxray/assumptions.h"
#include "rewrite/proved.h"
#include "targets/profile.h"
#include "yaml/document.h"

namespace onnxray::tools::targets {
namespace {

using yaml::Part;

/// Calls `read`, and puts its error at the part.
template <class Read> auto at_part(const Part& part, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw error.at(part.place());
  }
}

bool is_identifier(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return c == '_' || (c < 0x80 && std::isalnum(c) != 0); };
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_letter);
}

std::string domain_named(std::string_view text) { return std::string(text == "ai.onnx" ? "" : text); }

Stated<OpsetRange> read_opsets(const Part& part) {
  const std::string text = part.text();
  const auto clamp = [](int64_t opset) { return static_cast<int>(std::min<int64_t>(opset, OpsetRange().last)); };
  try {
    const Interval range = parse_dim_range(text);
    return {{clamp(range.low), clamp(range.high)}, part.place()};
  } catch (const Error&) {
    part.fail(in_quotes(text) + R"( is neither an opset, as 13, nor a range of them, as "7:17" or "13:")");
  }
}

class ProfileReader {
 public:
  Profile read(const std::string& path) && {
    read_file_at(path);
    return std::move(profile_);
  }

 private:
  void read_file_at(const std::string& path) {
    const Part file = Part::load(path, [](const Part& /*file*/) { return Registry::default_aliased_bytes; });
    file.allow_keys({"name", "extends", "ir_version", "opsets", "inlines_functions", "folds_constants", "check_names",
                     "type_sets", "let", "require", "operators"});
    if (const auto base = file.find("extends")) extend(*base, std::filesystem::path(path).parent_path().string());
    const auto name = file.find("name");
    profile_.name = name ? name->text() : std::filesystem::path(path).stem().string();
    if (const auto version = file.find("ir_version"))
      profile_.newest_ir_version = {version->integer(), version->place()};
    for (const auto& [domain, range] : file.entries("opsets"))
      profile_.opsets[domain_named(domain)] = read_opsets(range);
    if (const auto flag = file.find("inlines_functions")) profile_.inlines_functions = flag->boolean();
    if (const auto flag = file.find("folds_constants")) profile_.folds_constants = flag->boolean();
    for (const auto& [set, types] : file.entries("type_sets")) {
      if (!is_identifier(set) || parse_element_type(set)) types.fail(in_quotes(set) + " cannot name a set of types");
      TypeNames names = read_types(types);
      profile_.type_sets[set] = std::move(names);
    }
    read_expressions(file, common_, profile_.definitions, profile_.conditions, false);
    const auto checks = file.find("check_names");
    if (!file.find("extends") || file.find("operators"))
      read_operators(file.required("operators"), !checks || checks->boolean());
  }

  void extend(const Part& base, const std::string& folder) {
    constexpr int deepest = 16;
    if (++depth_ > deepest) base.fail("the profiles extend each other in a circle, or more than 16 deep");
    const std::string path = at_part(base, [&] { return profile_path(base.text(), folder); });
    if (std::error_code unknown; !std::filesystem::exists(path, unknown))
      base.fail("there is no file " + in_quotes(path));
    read_file_at(path);
  }

  void read_operators(const Part& operators, bool checks_names) {
    std::set<OperatorName> listed;
    const auto add = [&](const std::string& names, const Part& part, std::vector<Form> forms) {
      const auto entry = std::make_shared<Entry>(Entry{{{}, part.place()}, std::move(forms), checks_names});
      for (const std::string& word : pieces_of(names, ", \t\r\n")) {
        const size_t dot = word.rfind('.');
        const OperatorName name{dot == std::string::npos ? "" : domain_named(word.substr(0, dot)),
                                word.substr(dot + 1)};
        if (!listed.insert(name).second) part.fail(in_quotes(word) + " is listed twice; give it one list of forms");
        entry->operators.content.push_back(name);
        profile_.operators[name] = entry;
      }
    };
    if (!operators.is_mapping()) {
      for (const Part& names : operators.items()) add(names.text(), names, {Form()});
      return;
    }
    for (const auto& [names, part] : operators.entries()) {
      std::vector<Form> forms;
      for (const Part& form : part.is_list() ? part.items() : std::vector{part}) forms.push_back(read_form(form));
      if (forms.empty()) part.fail("the list of forms is empty");
      add(names, part, std::move(forms));
    }
  }

  Form read_form(const Part& part) {
    part.allow_keys({"opsets", "inputs", "outputs", "types", "constant", "let", "require", "even_if_folded"});
    Form form;
    if (const auto opsets = part.find("opsets")) form.opsets = read_opsets(*opsets);
    detail::Vocabulary vocabulary = common_;
    form.inputs = read_ports(part.items("inputs"), vocabulary);
    form.outputs = read_ports(part.items("outputs"), vocabulary);
    const auto check_port = [&](const std::string& name, const Part& where) {
      if (std::ranges::count(vocabulary.values, name) == 0)
        where.fail("no input or output is named " + in_quotes(name) + did_you_mean(name, vocabulary.values));
    };
    for (const auto& [name, types] : part.entries("types")) {
      check_port(name, types);
      form.types.push_back({name, {read_types(types), types.place()}});
    }
    for (const Part& name : part.items("constant")) {
      check_port(name.text(), name);
      form.constants.push_back({name.text(), name.place()});
    }
    read_expressions(part, vocabulary, form.definitions, form.conditions, true);
    if (const auto flag = part.find("even_if_folded")) form.is_checked_when_folded = flag->boolean();
    return form;
  }

  static void check_new_name(const std::string& name, const Part& part, const detail::Vocabulary& vocabulary) {
    if (!is_identifier(name)) part.fail(in_quotes(name) + " is no name: it takes letters, digits and underscores");
    if (std::ranges::count(vocabulary.others, name) != 0) part.fail(in_quotes(name) + " is in use already");
  }

  static Ports read_ports(const std::vector<Part>& parts, detail::Vocabulary& vocabulary) {
    Ports ports;
    for (const Part& part : parts) {
      if (ports.repeats_last) part.fail("nothing can follow a name with \"...\"");
      std::string name = part.text();
      ports.repeats_last = name.ends_with("...");
      if (ports.repeats_last) name.resize(name.size() - 3);
      check_new_name(name, part, vocabulary);
      vocabulary.values.push_back(name);
      ports.names.push_back(std::move(name));
    }
    return ports;
  }

  static void read_expressions(const Part& part, detail::Vocabulary& vocabulary, std::vector<Definition>& definitions,
                               std::vector<Expression>& conditions, bool has_attributes) {
    const auto read_expression = [&](const Part& text) -> Expression {
      auto formula = at_part(text, [&] { return std::make_shared<const detail::Formula>(text.text(), vocabulary); });
      if (!has_attributes && !formula->attribute_names.empty()) {
        const std::string& name = formula->attribute_names[0];
        text.fail("outside an operator there is no " + in_quotes(name) + did_you_mean(name, vocabulary.others));
      }
      return {std::move(formula), text.place()};
    };
    for (const auto& [name, text] : part.entries("let")) {
      check_new_name(name, text, vocabulary);
      if (std::ranges::count(vocabulary.values, name) != 0) text.fail(in_quotes(name) + " is in use already");
      definitions.push_back({name, read_expression(text)});
      vocabulary.others.push_back(name);
    }
    for (const Part& text : part.items("require")) conditions.push_back(read_expression(text));
  }

  [[nodiscard]] TypeNames read_types(const Part& part) const {
    constexpr size_t most_types = 1000;
    TypeNames names;
    std::set<std::string> seen;
    for (const Part& item : part.items()) {
      std::string text = item.text();
      std::erase(text, ' ');
      for (std::string& name : types_named(text, item)) {
        if (seen.insert(name).second) names.push_back(std::move(name));
      }
      if (names.size() > most_types) item.fail(fmt::format("that is more than {} types", most_types));
    }
    if (names.empty()) part.fail("the list of types is empty");
    return names;
  }

  /// A type, a set of them, or a container of either.
  [[nodiscard]] TypeNames types_named(std::string_view text, const Part& part) const {
    constexpr size_t longest = 200;
    if (const auto set = profile_.type_sets.find(text); set != profile_.type_sets.end()) return set->second;
    if (const std::optional<ElementType> type = parse_element_type(text)) return {std::string(name_of(*type))};
    for (const std::string_view container : {"seq(", "optional(", "sparse(", "map("}) {
      if (!text.starts_with(container) || text.size() > longest) continue;
      if (!text.ends_with(')'))
        part.fail(in_quotes(text) + " is not closed; in a list, a type with a comma needs quotes");
      std::string start(container);
      std::string_view inner = text.substr(start.size(), text.size() - start.size() - 1);
      if (container == "map(") {
        const std::optional<ElementType> key = parse_element_type(inner.substr(0, inner.find(',')));
        if (!key || inner.find(',') == std::string_view::npos) part.fail("a map is written as \"map(int64, float)\"");
        start += std::string(name_of(*key)) + ",";
        inner.remove_prefix(inner.find(',') + 1);
      }
      TypeNames names = types_named(inner, part);
      for (std::string& name : names) name = fmt::format("{}{})", start, name);
      return names;
    }
    std::vector<std::string> known = detail::element_type_names();
    for (const auto& [set, types] : profile_.type_sets) known.push_back(set);
    part.fail("there is no type " + in_quotes(text) + did_you_mean(text, known));
  }

  Profile profile_;
  detail::Vocabulary common_ = {.values = {}, .others = {"inputs", "outputs", "opset"}};
  int depth_ = 0;
};

}  // namespace

Profile read_profile(const std::string& path) { return ProfileReader().read(path); }

}  // namespace onnxray::tools::targets
