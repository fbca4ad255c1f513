#include "core/settings/log_rows.h"

#include <array>

#include "core/base/text.h"
#include "core/settings/row.h"

namespace velocity::settings {
namespace {

// Yields "true" when it is only switched on, and "" when off.
struct LogDestination {
  using Type = std::string;
  std::string_view placeholder;

  static std::string allowed() { return "a path, - for standard output, true or false"; }
  static Result<Type> read(const Value& value, const std::string& base) {
    if (const auto on = Switch::read(value, base)) return *on ? "true" : "";
    if (trim(value.text) == "-") return "-";
    if (auto path = Path{}.read(value, base)) return path;
    return refuse(value, allowed());
  }
  static std::string show(const Type& destination) { return destination; }
};

struct LogFormatName {
  using Type = LogFormat;
  static constexpr auto kNames = std::to_array<std::string_view>({"common", "combined", "json"});
  std::string_view placeholder = "FORMAT";

  static std::string allowed() { return "common, combined or json"; }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    for (std::size_t index = 0; index < kNames.size(); ++index) {
      if (equals_ignoring_case(trim(value.text), kNames.at(index))) return static_cast<Type>(index);
    }
    return refuse(value, allowed());
  }
  static std::string show(Type format) {
    return std::string{kNames.at(static_cast<std::size_t>(format))};
  }
};

}  // namespace

std::vector<Setting> log_rows() {
  return {
      row(&LogSettings::access_log, LogDestination{},
          {.key = "W.log.access",
           .flag = "--access-log",
           .help = "Log each request: to --access-log=FILE, else in log.dir, else to standard "
                   "output.",
           .default_phrase = "only with log.dir"}),
      row(&LogSettings::log_dir, Path{},
          {.key = "W.log.dir", .help = "The directory that holds access.log."}),
      row(&LogSettings::log_format, LogFormatName{},
          {.key = "W.log.format",
           .help = "The access log's format; json covers the error log too."}),
  };
}

}  // namespace velocity::settings
