#include "core/settings/reference.h"

#include "core/settings/table.h"

namespace velocity::settings {
namespace {

constexpr std::string_view kIntroduction = R"(# Settings

<!-- Generated from core/settings: build/velocity --help-settings > docs/reference/settings.md -->

A flag wins over the `--config` file, then the environment, the [preset](presets.md) and the
default. Maps are merged name by name, so `-d` adds to the file's `W.php.values`. Times are in
seconds, and 0 lifts a limit. A wrong value stops the start with its place and what is allowed.

## The file

`--config` takes JSON in UTF-8, nested as the dotted names show. `W` stands for `Q.webserver`.
It also takes Exponential's [`velocity.ini`](../guides/from-exponential.md).

```json
{"Q": {"webserver": {
  "root": "public",
  "workers": 8,
  "keepAlive": {"timeout": 5},
  "php": {"values": {"memory_limit": "256M"}}
}}}
```

- Relative paths count from the file's directory; in flags and variables, from the working directory.
- Keys and words such as `true` may have any letter case. Comments are allowed, and `null` leaves a
  setting unset.
- A setting that is given twice is an error.

### Unknown keys

With `"rule"` typed for `"rules"`, a start, a reload and `velocity check` all fail:

```
Q.webserver.rule in /etc/velocity/velocity.json is unknown, and the nearest key is Q.webserver.rules
```

So does any unknown key in the server's own maps, such as `Q.webserver`, `Q.web.cache`, a host, a
rule or a job. Exponential's applications keep their settings in the same file, at its top and in `Q`
and `Q.web`. One warning lists the keys there that the server ignores, but a key that is a setting
except for its spelling or its place, such as `Q.rules`, is an error too.

## The environment

Each flag has a variable, and an empty one counts as unset. A switch also takes `on`, `yes`,
`enabled` and `1`, or their opposites, and a map takes a `NAME=VALUE` on each line.

A variable that only resembles a setting, such as `VELOCITY_USR`, `velocity_user` or
`VELOCITY_RULES`, is an error. Any other is left to the application.

The variables of settings that have a key are also read, last, from the file `envvars` in
`--conf-dir`. Its lines read `[export ]NAME=value`, with optional quotes and `#` comments. It is
never executed.
)";

constexpr std::array kScopeNames{"server", "application", "site"};

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string flags_and_variables(const Setting& setting) {
  std::vector<std::string> names{std::string{setting.short_flag}, std::string{setting.flag},
                                 setting.variable()};
  names.insert(names.end(), setting.other_variables.begin(), setting.other_variables.end());
  std::string cell;
  for (const std::string& name : names) {
    if (!name.empty()) cell.append(cell.empty() ? "" : ", ").append(code(name));
  }
  return cell;
}

}  // namespace

std::string reference_page() {
  std::string page{kIntroduction};
  for (const Section& section : sections()) {
    page += fmt::format("\n## {}\n\n", section.title);
    page +=
        "| Key | Scope | Flag and variables | Default | Meaning | Takes "
        "|\n|---|---|---|---|---|---|\n";
    for (const Setting& setting : section.settings) {
      page += fmt::format("| {} | {} | {} | {} | {} | {} |\n", code(setting.key),
                          kScopeNames.at(static_cast<std::size_t>(setting.scope)),
                          flags_and_variables(setting), setting.default_text(), setting.help,
                          setting.allowed);
    }
  }
  return page;
}

}  // namespace velocity::settings
