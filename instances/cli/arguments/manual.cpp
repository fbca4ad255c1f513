#include "instances/cli/arguments/manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/settings/table.h"

namespace velocity {
namespace {

constexpr std::string_view kManualOpening = R"(.TH VELOCITY 1 "" "velocity )" VELOCITY_VERSION R"("
.nh
.ad l
.SH NAME
velocity \- serve PHP applications and their static files
.SH SYNOPSIS
.B velocity
.RI [ command ]
.RI [ flag ...]
.SH DESCRIPTION
Velocity takes the place of nginx and php\-fpm.
Without a command it serves in the foreground, and logs to standard error.
.PP
A flag wins over the
.B \-\-config
file, then its variable, the preset and the default, which is shown in brackets.
)";

constexpr std::string_view kManualSettings = R"(.SH SETTINGS
The
.B \-\-config
file holds JSON, nested as the dotted names show.
Times are in seconds, and 0 lifts a limit.
)";

constexpr std::string_view kManualClosing = R"(.SH SIGNALS
SIGTERM and SIGINT stop the server gracefully, and a second one stops it at once.
SIGHUP reloads it.
SIGUSR1 reopens the access log.
.SH EXIT STATUS
0 when done, 1 after a failure, 2 for a wrong command line, and 3 when
.B status
finds no server.
.SH FILES
.TP
.I /etc/velocity/velocity.json
The settings of velocity.service.
.TP
.I /etc/velocity/NAME.json
Those of velocity@NAME.service.
.SH SEE ALSO
.BR php (1),
.BR systemctl (1)
.PP
The full manual is installed in
.IR share/doc/velocity .
)";

// Text that roff shows as it is, even at the start of a line.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '\\') {
      escaped += "\\e";
    } else if (letter == '-') {
      escaped += "\\-";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

template <class Names>
std::string manual_entry(const Names& names, std::string_view operand, std::string_view text) {
  const std::string term = roff(fmt::format("{}", fmt::join(names, ", ")));
  const std::string value = operand.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(operand));
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", term, value, roff(text));
}

std::string manual_setting(const settings::Setting& setting) {
  std::vector<std::string> names{setting.name(), setting.variable()};
  if (!setting.key.empty()) names.emplace(names.begin() + 1, setting.flag);
  names.insert(names.end(), setting.other_variables.begin(), setting.other_variables.end());
  std::erase(names, "");
  return manual_entry(
      names, "",
      fmt::format("{} Takes {}. [{}]", setting.help, setting.allowed, setting.default_text()));
}

}  // namespace

std::string manual_page(std::span<const Command> commands, const FlagList& flags) {
  std::string page{kManualOpening};
  page += ".SH COMMANDS\n";
  for (const Command& command : commands) {
    page += manual_entry(command.names, command.operand, command.help);
  }

  page += ".SH OPTIONS\n";
  std::string_view group = flags.front().group;
  for (const ListedFlag& flag : flags) {
    if (flag.group != group) page += fmt::format(".SS {}\n", flag.group);
    group = flag.group;
    page += manual_entry(flag.names, flag.placeholder, flag.help);
  }

  page += kManualSettings;
  for (const settings::Section& section : settings::sections()) {
    page += fmt::format(".SS {}\n", section.title);
    for (const settings::Setting& setting : section.settings) page += manual_setting(setting);
  }
  return page.append(kManualClosing);
}

}  // namespace velocity
