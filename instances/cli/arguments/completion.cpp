#include "instances/cli/arguments/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.h"
#include "core/settings/table.h"

namespace velocity {
namespace {

constexpr std::string_view kBashScript = R"sh(# Made by velocity --generate=bash
_velocity() {{
  local cur prev words cword split
  _init_completion -s -n : || return
  case $prev in
{values}  esac
  $split && return
  if [[ $cur == -* ]]; then
    COMPREPLY=($(compgen -W '{flags}' -- "$cur"))
    if [[ ${{COMPREPLY-}} == *= ]]; then compopt -o nospace; fi
  elif [[ " ${{words[*]:1:cword-1}} " == *' '@({with_operand})' '* ]]; then
    _filedir
  else
    COMPREPLY=($(compgen -W '{commands}' -- "$cur"))
    __ltrim_colon_completions "$cur"
  fi
}}
complete -F _velocity velocity
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef velocity
# Made by velocity --generate=zsh
local -a subcommands=(
{commands})
_arguments -S \
{flags}  '1:command:{{_describe command subcommands}}' \
  '*:file:_files'
)sh";

// The words of "a, b or c", if that is all that the flag's setting allows.
std::vector<std::string_view> choices_of(const ListedFlag& flag) {
  const auto& all = settings::all_settings();
  const auto found = std::ranges::find(all, flag.names.back(), &settings::Setting::flag);
  if (found == all.end()) return {};
  std::vector<std::string_view> choices;
  for (std::string_view rest = (*found)->allowed; !rest.empty();) {
    const std::string_view word = take_until(rest, ' ');
    if (word.ends_with(',')) {
      choices.push_back(word.substr(0, word.size() - 1));
    } else if (rest.starts_with("or ") && rest.rfind(' ') == 2) {
      choices.insert(choices.end(), {word, rest.substr(3)});
      return choices;
    } else {
      break;
    }
  }
  return {};
}

bool takes_file(const ListedFlag& flag) {
  return flag.placeholder == "FILE" || flag.placeholder == "SCRIPT";
}

std::string bash_action(const ListedFlag& flag) {
  if (flag.placeholder == "DIR") return "_filedir -d";
  if (takes_file(flag)) return "_filedir";
  return fmt::format(R"(COMPREPLY=($(compgen -W '{}' -- "$cur")))",
                     fmt::join(choices_of(flag), " "));
}

std::string zsh_action(const ListedFlag& flag) {
  if (flag.placeholder == "DIR") return "_files -/";
  if (takes_file(flag)) return "_files";
  const auto choices = choices_of(flag);
  return choices.empty() ? " " : fmt::format("({})", fmt::join(choices, " "));
}

// For use between single quotes, where the completion system gives `special` a meaning.
std::string zsh_text(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    if (letter == '\'') escaped += "'\\'";
    escaped += letter;
  }
  return escaped;
}

}  // namespace

std::string bash_completion(std::span<const Command> commands, const FlagList& flags) {
  std::vector<std::string_view> command_names;
  std::vector<std::string_view> with_operand;
  for (const Command& command : commands) {
    command_names.push_back(command.names.front());
    if (command.passes_on) with_operand.push_back(command.names.front());
  }
  std::vector<std::string> flag_names;
  std::string values;
  for (const ListedFlag& flag : flags) {
    flag_names.push_back(flag.names.back() + (flag.placeholder.empty() ? "" : "="));
    if (flag.placeholder.empty()) continue;
    values += fmt::format("  {}) {}; return ;;\n", fmt::join(flag.names, "|"), bash_action(flag));
  }
  return fmt::format(kBashScript, fmt::arg("values", values),
                     fmt::arg("flags", fmt::join(flag_names, " ")),
                     fmt::arg("with_operand", fmt::join(with_operand, "|")),
                     fmt::arg("commands", fmt::join(command_names, " ")));
}

std::string zsh_completion(std::span<const Command> commands, const FlagList& flags) {
  std::string command_lines;
  for (const Command& command : commands) {
    command_lines += fmt::format("  '{}:{}'\n", zsh_text(command.names.front(), ":"),
                                 zsh_text(command.help, "\\"));
  }
  std::string flag_lines;
  for (const ListedFlag& flag : flags) {
    const std::string help = zsh_text(flag.help, "\\[]:");
    for (const std::string& name : flag.names) {
      if (flag.placeholder.empty()) {
        flag_lines += fmt::format("  '{}[{}]' \\\n", name, help);
      } else {
        flag_lines += fmt::format("  '*{}{}[{}]:{}:{}' \\\n", name, name[1] == '-' ? '=' : '+',
                                  help, zsh_text(flag.placeholder, ":"), zsh_action(flag));
      }
    }
  }
  return fmt::format(kZshScript, fmt::arg("commands", command_lines),
                     fmt::arg("flags", flag_lines));
}

}  // namespace velocity
