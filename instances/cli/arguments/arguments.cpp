#include "instances/cli/arguments/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/settings/nearest.h"
#include "core/settings/reference.h"
#include "instances/cli/arguments/completion.h"
#include "instances/cli/arguments/manual.h"

namespace velocity {
namespace {

using settings::Setting;

constexpr std::size_t kHelpColumn = 28;

void add_flag(CLI::App& app, const Setting& setting, std::string_view group) {
  std::string names{setting.flag};
  if (!setting.short_flag.empty()) names += fmt::format(",{}", setting.short_flag);

  CLI::Option* option = nullptr;
  if (setting.placeholder.empty()) {
    option = app.add_flag(names)->description(std::string{setting.help});
  } else {
    option = app.add_option(names)
                 ->description(fmt::format("{} [{}]", setting.help, setting.default_text()))
                 ->type_name(std::string{setting.placeholder});
  }
  option->take_all()->group(std::string{group});
}

void add_command_flags(CLI::App& app, const Command& command) {
  for (const std::string_view name : command.names) {
    if (name.starts_with('-')) app.add_flag(std::string{name})->group("");
  }
  for (const auto& [flag, placeholder, help] : command.options) {
    const std::string name{flag};
    const std::string use = fmt::format("With {}: {}", command.names.front(), help);
    if (CLI::Option* shared = app.get_option_no_throw(name)) {
      shared->description(fmt::format("{} {}", shared->get_description(), use));
      continue;
    }
    CLI::Option* option = placeholder.empty()
                              ? app.add_flag(name)
                              : app.add_option(name)->type_name(std::string{placeholder});
    option->take_all()->description(use);
  }
}

std::string introduction(std::span<const Command> commands) {
  std::string text =
      "Velocity serves PHP applications and their static files.\n"
      "Without a command it runs in the foreground.\n\nCommands:\n";
  for (const Command& command : commands) {
    const std::string usage = fmt::format("{} {}", command.names.front(), command.operand);
    text += fmt::format("  {:<{}}{}", usage, kHelpColumn - 2, command.help);
    const auto synonyms = std::span{command.names}.subspan(1);
    text += synonyms.empty() ? "\n" : fmt::format(" Also: {}\n", fmt::join(synonyms, ", "));
  }
  return text;
}

void declare(CLI::App& app, std::span<const Command> commands) {
  app.allow_extras();  // To answer them with the nearest flag.
  app.get_formatter()->column_width(kHelpColumn);
  app.set_help_flag("-h,--help", "Show this help.");
  app.add_flag("--help-settings")->description("Show every setting, with those that have no flag.");
  app.add_option("--generate")
      ->type_name("WHAT")
      ->description("Print the manual page (man), or a shell's completion (bash or zsh).");
  app.add_flag("--version")->description("Show the version.");
  for (const Command& command : commands) add_command_flags(app, command);
  app.footer(
      "A flag wins over the --config file, then its variable (VELOCITY_PORT for --port),\n"
      "then the default in brackets.");
  for (const settings::Section& section : settings::sections()) {
    for (const Setting& setting : section.settings) {
      if (!setting.flag.empty()) add_flag(app, setting, section.title);
    }
  }
}

tl::unexpected<Error> refuse_extra(const CLI::App& app, const std::string& word) {
  if (!word.starts_with('-')) {
    return fail(
        "unexpected argument \"{}\": it is no command, and a value follows its flag, as in "
        "--root=DIR",
        word);
  }
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  const std::string flag = word.substr(0, word.find('='));
  return fail("unknown flag {}; the nearest is {}", flag, settings::nearest_name(flag, known));
}

std::vector<settings::Flag> given_flags(const CLI::App& app) {
  std::vector<settings::Flag> flags;
  for (const Setting* setting : settings::all_settings()) {
    if (setting->flag.empty()) continue;
    for (const std::string& text : app.get_option(std::string{setting->flag})->results()) {
      flags.push_back({setting, text});
    }
  }
  return flags;
}

// Takes its name out of `rest`.
Result<const Command*> given_command(const CLI::App& app, std::span<const Command> commands,
                                     std::vector<std::string>& rest) {
  // An operand may have the name of a command.
  for (const Command& command : commands) {
    if (command.operand.empty() || rest.size() != 2 || rest[0] != command.names[0]) continue;
    rest.erase(rest.begin());
    return &command;
  }

  const Command* given = nullptr;
  for (const Command& command : commands) {
    for (const std::string_view name : command.names) {
      const bool named =
          name.starts_with('-') ? app.count(std::string{name}) > 0 : std::erase(rest, name) > 0;
      if (!named) continue;
      if (given != nullptr && given != &command) {
        return fail("{} and {} are two commands; give one", given->names.front(), name);
      }
      given = &command;
    }
  }
  return given;
}

Result<> check_operand(const CLI::App& app, const Command& command,
                       const std::vector<std::string>& rest) {
  const std::string usage = fmt::format("velocity {} {}{}", command.names.front(), command.operand,
                                        command.passes_on ? " -- ARGUMENTS" : "");
  const auto flag = std::ranges::find_if(rest, [](auto& word) { return word.starts_with('-'); });
  if (flag != rest.end()) {
    return fail("{}; usage: {}", refuse_extra(app, *flag).value().message, usage);
  }
  if (rest.empty()) return fail("{} is missing; usage: {}", command.operand, usage);
  if (rest.size() > 1) return fail("unexpected argument \"{}\"; usage: {}", rest[1], usage);
  return {};
}

// Removes and returns what follows "--", if the command passes it on.
std::vector<std::string> take_passed_on(std::vector<std::string>& words,
                                        std::span<const Command> commands) {
  const auto mark = std::ranges::find(words, kPassedOn);
  const auto passes_on = [&](const Command& command) {
    return command.passes_on && std::find(words.begin(), mark, command.names[0]) != mark;
  };
  if (mark == words.end() || std::ranges::none_of(commands, passes_on)) return {};
  std::vector<std::string> passed_on{mark + 1, words.end()};
  words.erase(mark, words.end());
  return passed_on;
}

// As in "reload, status or check".
std::string commands_with(std::string_view flag, std::span<const Command> commands) {
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (std::ranges::count(command.options, flag, &CommandOption::flag) > 0) {
      names.push_back(command.names.front());
    }
  }
  const auto others = std::span{names}.first(names.size() - 1);
  return fmt::format("{}{}{}", fmt::join(others, ", "), others.empty() ? "" : " or ", names.back());
}

Result<CommandOptions> given_options(const CLI::App& app, std::span<const Command> commands,
                                     const Command* given) {
  CommandOptions options;
  for (const Command& command : commands) {
    for (const CommandOption& option : command.options) {
      const auto& values = app.get_option(std::string{option.flag})->results();
      if (values.empty()) continue;
      if (given == nullptr ||
          std::ranges::count(given->options, option.flag, &CommandOption::flag) == 0) {
        return fail("{} goes with {}", option.flag, commands_with(option.flag, commands));
      }
      options[option.flag] = values;
    }
  }
  return options;
}

Arguments print(std::string text) { return {.text = std::move(text)}; }

FlagList list_flags(const CLI::App& app) {
  FlagList flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;  // The synonym of a command.
    ListedFlag flag{.placeholder = option->get_type_name(),
                    .help = option->get_description(),
                    .group = option->get_group()};
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    flags.push_back(std::move(flag));
  }
  return flags;
}

Result<Arguments> generate(const CLI::App& app, std::span<const Command> commands) {
  const std::string& what = app.get_option("--generate")->results().back();
  if (what == "man") return print(manual_page(commands, list_flags(app)));
  if (what == "bash") return print(bash_completion(commands, list_flags(app)));
  if (what == "zsh") return print(zsh_completion(commands, list_flags(app)));
  return fail("--generate takes man, bash or zsh, not \"{}\"", what);
}

}  // namespace

Result<Arguments> parse_arguments(std::vector<std::string> words,
                                  std::span<const Command> commands) {
  std::vector<std::string> passed_on = take_passed_on(words, commands);
  // After --user=$UNSET, CLI11 would take the next word for the value.
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      return fail("{} lacks its value", word);
    }
  }

  CLI::App app{"", "velocity"};
  declare(app, commands);
  try {
    app.parse(std::vector<std::string>{words.rbegin(), words.rend()});
  } catch (const CLI::CallForHelp&) {
    // A newer CLI11 would reflow the table of commands, were it the description.
    return print(introduction(commands) + "\n" + app.help());
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }

  std::vector<std::string> rest = app.remaining();
  const auto command = given_command(app, commands, rest);
  if (!command) return fail(command.error());
  const bool takes_operand = *command != nullptr && !(*command)->operand.empty();
  if (!takes_operand && !rest.empty()) return refuse_extra(app, rest.front());
  auto options = given_options(app, commands, *command);
  if (!options) return fail(options.error());
  if (app.count("--version") > 0) return print("velocity " VELOCITY_VERSION "\n");
  if (app.count("--help-settings") > 0) return print(settings::reference_page());
  if (app.count("--generate") > 0) return generate(app, commands);
  if (takes_operand) {
    if (auto checked = check_operand(app, **command, rest); !checked) return fail(checked.error());
    options->insert({{kOperand, std::move(rest)}, {kPassedOn, std::move(passed_on)}});
  }
  return Arguments{*command, given_flags(app), std::move(*options)};
}

}  // namespace velocity
