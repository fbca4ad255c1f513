#include "instances/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/settings/nearest.h"
#include "core/settings/reference.h"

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

void declare(CLI::App& app) {
  app.allow_extras();  // To answer them with the nearest flag.
  app.get_formatter()->column_width(kHelpColumn);
  app.set_help_flag("-h,--help", "Show this help.");
  app.add_flag("--help-settings")->description("Show every setting, with those that have no flag.");
  app.add_flag("--version")->description("Show the version.");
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
    return fail("unexpected argument \"{}\"; a value follows its flag, as in --root=DIR", word);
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

Arguments print(std::string text) { return {.command = Command::kPrint, .text = std::move(text)}; }

}  // namespace

Result<Arguments> parse_arguments(const std::vector<std::string>& words) {
  // After --user=$UNSET, CLI11 would take the next word for the value.
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      return fail("{} lacks its value", word);
    }
  }

  CLI::App app{"Velocity serves PHP applications and their static files.", "velocity"};
  declare(app);
  try {
    app.parse(std::vector<std::string>{words.rbegin(), words.rend()});
  } catch (const CLI::CallForHelp&) {
    return print(app.help());
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }

  if (app.remaining_size() > 0) return refuse_extra(app, app.remaining().front());
  if (app.count("--version") > 0) return print("velocity " VELOCITY_VERSION "\n");
  if (app.count("--help-settings") > 0) return print(settings::reference_page());
  return Arguments{.flags = given_flags(app)};
}

}  // namespace velocity
