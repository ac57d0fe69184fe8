// Completion scripts, made from the commands' own parameters.

#include <fmt/format.h>

#include <set>

#include "commands.h"
#include "onnxray/backend.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// `-o` and `--output`; none for a positional parameter.
std::vector<std::string> spellings_of(const Parameter& parameter) {
  if (!parameter.names.starts_with('-')) return {};
  const size_t comma = parameter.names.find(',');
  if (comma == std::string::npos) return {parameter.names};
  return {parameter.names.substr(0, comma), parameter.key()};
}

/// `text` with a backslash before each of `signs`.
std::string backslashed(std::string_view text, std::string_view signs) {
  std::string out;
  for (const char c : text) out += signs.find(c) == std::string_view::npos ? std::string{c} : std::string{'\\', c};
  return out;
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += command.name + ' ';
    std::string options = "--help";
    std::string words;
    for (const Parameter& parameter : command.all_parameters()) {
      const std::string choices = fmt::to_string(fmt::join(parameter.choices, " "));
      if (spellings_of(parameter).empty()) words += choices;
      for (const std::string& name : spellings_of(parameter)) {
        options += ' ' + name;
        if (parameter.kind == Parameter::Kind::Flag) continue;
        cases += fmt::format("    '{} {}') words='{}' ;;\n", command.name, name, choices);
      }
    }
    cases += fmt::format("    '{} '*) words='{}'; [[ $word == -* ]] && words='{}' ;;\n", command.name, words, options);
  }
  return fmt::format(R"sh(_onnxray() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  else case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}  esac; fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _onnxray onnxray
)sh",
                     names, cases);
}

std::string zsh_word(std::string_view text) {
  std::string out = " \\\n      '";
  for (const char c : text) out += c == '\'' ? "'\\''" : std::string{c};
  return out + '\'';
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += zsh_word(command.name + '[' + backslashed(command.summary, "[]:") + ']');
    cases += "    " + command.name + ") _arguments --help";
    for (const Parameter& parameter : command.all_parameters()) {
      const std::string repeats = parameter.kind == Parameter::Kind::Repeated ? "*" : "";
      const std::string action =
          parameter.choices.empty() ? "_files" : fmt::format("({})", fmt::join(parameter.choices, " "));
      const std::string value = parameter.kind == Parameter::Kind::Flag ? "" : ": :" + action;
      if (spellings_of(parameter).empty()) cases += zsh_word(repeats + value);
      for (const std::string& name : spellings_of(parameter)) {
        cases += zsh_word(fmt::format("{}{}[{}]{}", repeats, name, backslashed(parameter.help, "[]:"), value));
      }
    }
    cases += " ;;\n";
  }
  return fmt::format(R"sh(#compdef onnxray
_onnxray() {{
  if ((CURRENT == 2)); then
    _values command{}
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
compdef _onnxray onnxray
)sh",
                     names, cases);
}

std::string fish_completion(const std::vector<Command>& commands) {
  std::string text;
  for (const Command& command : commands) {
    text += fmt::format("complete -c onnxray -f -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                        backslashed(command.summary, "'\\"));
    for (const Parameter& parameter : command.all_parameters()) {
      std::string rule;
      for (const std::string& name : spellings_of(parameter)) {
        rule += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      if (!rule.empty() && parameter.kind != Parameter::Kind::Flag) rule += " -r";
      if (!parameter.choices.empty()) rule += fmt::format(" -f -a '{}'", fmt::join(parameter.choices, " "));
      if (rule.empty()) continue;
      text += fmt::format("complete -c onnxray -n '__fish_seen_subcommand_from {}'{} -d '{}'\n", command.name, rule,
                          backslashed(parameter.help, "'\\"));
    }
  }
  return text;
}

/// The commands, with the installed backends and their options as the choices of the parameters that take those.
std::vector<Command> commands_to_complete() {
  std::map<std::string, std::set<std::string>> words;
  const auto offer = [&](const char* key, const std::string& word) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '='; };
    if (std::ranges::all_of(word, is_plain)) words[key].insert(word);
  };
  for (const Backend& backend : all_backends(Registry::standard())) {
    for (const char* key : {"--backend", "--compare"}) offer(key, backend.name);
    for (const OptionSpec& option : backend.options) {
      const bool* usual = std::get_if<bool>(&option.fallback);
      offer("--backend-option", option.name + '=' + (usual != nullptr ? to_string(OptionValue(!*usual)) : ""));
    }
  }
  std::vector<Command> commands = all_commands();
  for (Command& command : commands) {
    for (Parameter& parameter : command.parameters)
      std::ranges::copy(words[parameter.key()], std::back_inserter(parameter.choices));
  }
  return commands;
}

int run_completion(const Arguments& arguments) {
  const std::string shell = arguments.text("SHELL");
  print((shell == "bash"  ? bash_completion
         : shell == "zsh" ? zsh_completion
                          : fish_completion)(commands_to_complete()));
  return 0;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Print the script that completes this command's words in a shell",
          Command::Takes::Nothing,
          {positional("SHELL", "For instance: source <(onnxray completion bash)").one_of({"bash", "zsh", "fish"})},
          run_completion};
}

}  // namespace onnxray::cli
