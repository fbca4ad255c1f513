#include "core/settings/reference.h"

#include "core/settings/table.h"

namespace velocity::settings {
namespace {

constexpr std::string_view kIntroduction = R"(# Settings

<!-- Generated from core/settings: build/velocity --help-settings > docs/reference/settings.md -->

You can give a setting in a file and, if it has a flag, on the command line or in the environment.
These three mean the same:

```sh
velocity --workers=8
VELOCITY_WORKERS=8 velocity
velocity --config=velocity.json     # The file holds {"Q": {"webserver": {"workers": 8}}}
```

If a setting is given in several places, a flag wins over the file, the file over the environment,
and the environment over the [preset](presets.md). Maps are merged name by name, so `-d` adds to the
file's `Q.webserver.php.values`. `velocity check` prints each value with the place that it came
from. A wrong value stops the start, and the message says where it is and what is allowed.

In the tables below, times are in seconds, and 0 lifts a limit. The *scope* says whether a
[host can have its own value](applications.md#the-keys-of-a-host).

## The file

`--config` takes JSON in UTF-8, or Exponential's [`velocity.ini`](../guides/from-exponential.md).
Each dot in a setting's name is one level of nesting, so this file sets `Q.webserver.root`,
`Q.webserver.keepAlive.timeout` and `Q.web.cache.enabled`:

```json
{"Q": {
  "webserver": {"root": "public", "keepAlive": {"timeout": 5}},
  "web": {"cache": {"enabled": true}}
}}
```

- A relative path counts from the file's directory. In a flag or a variable, it counts from the
  working directory.
- Keys, and words such as `true`, may have any letter case. Comments are allowed, and `null` leaves
  a setting unset.
- `W` is accepted as a short form of `Q.webserver`.
- A setting that is given twice is an error.

### Unknown keys

With `"rule"` typed for `"rules"`, a start, a reload and `velocity check` all fail:

```
Q.webserver.rule in /etc/velocity/velocity.json is unknown, and the nearest key is Q.webserver.rules
```

The same happens for any unknown key in the server's own maps, such as `Q.webserver`, `Q.web.cache`,
a host, a rule or a job.

Unknown keys are allowed at the top of the file, in `Q` and in `Q.web`, because Exponential's
applications keep their own settings there. One warning lists them. Even there, a key is an error if
it looks like a setting that is misspelt or in the wrong place, such as `rules` directly in `Q`.

## The environment

Each flag has a variable, which the tables name. An empty variable counts as unset. A switch takes
`true`, `on`, `yes`, `enabled` or `1`, and their opposites. A map takes one `NAME=VALUE` on each
line.

A variable that only resembles a setting, such as `VELOCITY_USR`, `velocity_user` or
`VELOCITY_RULES`, is an error. Any other variable is left to the application.

Variables can also stand in a file named `envvars`, in the directory that `--conf-dir` names. It
counts only for settings that have a key, and the real environment wins over it. Each line reads
`NAME=value`, and may have a leading `export`, quotes and a `#` comment. The file is never executed.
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
      page += fmt::format("| {} | {} | {} | {} | {} | {} |\n", code(full_key(setting.key)),
                          kScopeNames.at(static_cast<std::size_t>(setting.scope)),
                          flags_and_variables(setting), setting.default_text(), setting.help,
                          setting.allowed);
    }
  }
  return page;
}

}  // namespace velocity::settings
