// The command line's grammar. Its flags come from the settings table.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/settings/load.h"

namespace velocity {

// A flag of a command, which is no setting. Several commands may have the same.
struct CommandOption {
  std::string_view flag;
  std::string_view placeholder;  // Empty if it takes no value.
  std::string_view help;
};

// Those given, by flag, each with all its values.
using CommandOptions = std::map<std::string_view, std::vector<std::string>>;
// Empty if it was not given.
inline std::string last_value(const CommandOptions& options, std::string_view flag) {
  const auto given = options.find(flag);
  return given == options.end() ? "" : given->second.back();
}
// The keys of a command's operand, and of the words after "--".
inline constexpr std::string_view kOperand = "operand";
inline constexpr std::string_view kPassedOn = "--";

struct Command {
  std::vector<std::string_view> names;  // Words, and flags such as -t. The first is the usual one.
  std::string_view help;
  // Returns the exit status.
  Result<int> (*run)(const settings::Invocation& invocation, const CommandOptions& options);
  std::vector<CommandOption> options;
  std::string_view operand;  // Such as "SCRIPT".
  bool passes_on = false;    // It also takes words after "--".
};

struct Arguments {
  const Command* command = nullptr;   // Without one, the server runs in the foreground.
  std::vector<settings::Flag> flags;  // Their values are checked when the settings are loaded.
  CommandOptions options;
  std::string text;  // The help or the version, if that is all that is wanted.
};

// `words` excludes the program's name.
Result<Arguments> parse_arguments(std::vector<std::string> words,
                                  std::span<const Command> commands);

}  // namespace velocity
