// The only file that includes CLI11.

#include "parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <array>

#include "onnxray/registry.h"
#include "output.h"

namespace onnxray::cli {
namespace {

void declare_parameter(CLI::App& app, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::Flag) {
    app.add_flag(parameter.names, parameter.help)->disable_flag_override()->group(parameter.heading);
    return;
  }
  CLI::Option* declared = app.add_option(parameter.names, CLI::callback_t(), parameter.help);
  std::string placeholder = parameter.placeholder;
  if (parameter.kind == Parameter::Kind::Repeated) {
    declared->take_all();
    if (declared->get_positional()) {
      declared->expected(1, -1)->allow_extra_args();
    } else {
      placeholder += " ...";
    }
  }
  if (!parameter.choices.empty()) placeholder = CLI::detail::join(parameter.choices, "|");
  declared->group(parameter.heading)
      ->type_name(placeholder)
      ->required(parameter.is_required)
      ->default_str(parameter.fallback);
}

void check_choice(const Parameter& parameter, const std::string& value) {
  const auto& choices = parameter.choices;
  if (choices.empty() || std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  throw UsageError{parameter.key() + " cannot be " + in_quotes(value) + did_you_mean(value, choices)};
}

Arguments collect_arguments(const CLI::App& app, const Command& command) {
  Arguments::Values values;
  for (const Parameter& parameter : command.all_parameters()) {
    std::vector<std::string> given = app.get_option(parameter.key())->results();
    if (given.empty() && !parameter.fallback.empty()) given.push_back(parameter.fallback);
    for (const std::string& value : given) check_choice(parameter, value);
    values.emplace(parameter.key(), std::move(given));
  }
  return Arguments(std::move(values));
}

/// The command that the first word names; null if that is an option.
const Command* named_command(const std::vector<Command>& commands, std::string_view word) {
  if (word.starts_with('-')) return nullptr;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == word) return &command;
    names.push_back(command.name);
  }
  if (word.ends_with(".onnx"))
    throw UsageError{"the command must come first, as in `onnxray analyze " + printable(word) + "`"};
  throw UsageError{"unknown command " + in_quotes(word) + did_you_mean(word, names)};
}

/// CLI11 reports these too, but not with the nearest name.
void refuse_extra_words(const CLI::App& app, const Command& command) {
  std::vector<std::string> names;
  for (const Parameter& parameter : command.all_parameters()) {
    if (parameter.names.starts_with('-')) names.push_back(parameter.key());
  }
  for (const std::string& word : app.remaining()) {
    if (word == "--") continue;
    if (!word.starts_with('-')) throw UsageError{"unexpected argument " + in_quotes(word)};
    throw UsageError{"unknown option " + in_quotes(word) + did_you_mean(word.substr(0, word.find('=')), names)};
  }
}

}  // namespace

std::optional<Invocation> parse_command_line(const std::vector<Command>& commands, int argc, const char* const* argv) {
  if (argc < 2) throw UsageError{"no command was given"};
  if (std::string_view(argv[1]) == "help") {
    const std::array words = {argv[0], argc > 2 ? argv[2] : "--help", "--help"};
    if (std::string_view(words[1]) != "help") return parse_command_line(commands, words.size(), words.data());
  }
  const Command* chosen = named_command(commands, argv[1]);

  CLI::App app("Analyzes, prepares and runs ONNX models.", "onnxray");
  app.allow_windows_style_options(false);  // there too, `/dev/stdin` is a path
  app.set_version_flag("--version", "onnxray " + std::string(version()));
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.footer("Exit status: 0 done; 1 refused, or a check failed; 2 wrong usage.");
  for (const Command& command : commands) {
    if (chosen != nullptr && chosen != &command) continue;
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary)->group(command.heading)->allow_extras();
    for (const Parameter& parameter : command.all_parameters()) declare_parameter(*subcommand, parameter);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    print_line(request.what());
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError{error.what()};
  }
  if (chosen == nullptr) throw UsageError{"the command must come first"};
  const CLI::App& parsed = *app.get_subcommand(chosen->name);
  refuse_extra_words(parsed, *chosen);
  return Invocation{chosen, collect_arguments(parsed, *chosen)};
}

}  // namespace onnxray::cli
