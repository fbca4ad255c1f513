#include "core/settings/background_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "core/base/text.h"
#include "core/settings/entry.h"

namespace velocity::settings {
namespace {

std::string_view trimmed(const Value& value) { return trim(value.text, " \t\r\n"); }

struct ScriptFile {
  static Result<std::string> read(const Value& value, const std::string& base) {
    auto path = kFile.read(value, base);
    std::error_code ignored;
    if (path && std::filesystem::is_directory(*path, ignored)) {
      return fail("{} is not an existing file: {} is a directory", describe(value), *path);
    }
    return path;
  }
};

// A bare name is left for PATH.
struct ProgramName : Path {
  static std::string allowed() { return "a program's name or path"; }
  [[nodiscard]] Result<std::string> read(const Value& value, const std::string& base) const {
    return Path::read(value, base).map([&](const std::string& path) {
      return value.text.find('/') == std::string::npos ? std::string{trimmed(value)} : path;
    });
  }
};

// Unlike other text they keep their blanks. Text alone is refused: a shell would have split it.
struct ScriptArguments {
  static Result<std::vector<std::string>> read(const Value& value, const std::string& base) {
    if (value.shape != Value::Shape::kList) {
      return refuse(value, R"(a list of arguments, such as ["queue:work", "--tries=3"])");
    }
    std::vector<std::string> arguments;
    for (const Value& item : value.items) {
      if (auto text = Text{}.read(item, base); !text) return fail(text.error());
      arguments.push_back(item.text);
    }
    return arguments;
  }
};

// No shell reads it, so text is split at blanks, and only where a shell would do nothing more.
struct CommandWords {
  static Result<std::vector<std::string>> read(const Value& value, const std::string& base) {
    constexpr std::string_view kAllowed =
        R"(a program with its arguments, such as ["node", "server.js"] or ["sh", "-c", "..."])";
    static const Pattern kPlain = *Pattern::compile(R"(^[^\s=]+(\s|\z))");
    std::vector<std::string> words;
    if (value.shape == Value::Shape::kList) {
      auto listed = ScriptArguments::read(value, base);
      if (!listed) return listed;
      words = std::move(*listed);
    } else if (std::string_view rest = trimmed(value);
               Text{}.read(value, base) && kPlain.is_found_in(rest) &&
               rest.find_first_of("\"'`\\$&|;<>()*?[~#\t\r\n") == std::string_view::npos) {
      for (; !rest.empty(); rest = trim(rest)) words.emplace_back(take_until(rest, ' '));
    }
    if (words.empty() || words.front().empty()) return refuse(value, std::string{kAllowed});
    return words;
  }
};

struct Niceness {
  static Result<int> read(const Value& value, const std::string& /*base*/) {
    const auto number = parse_number<int>(trimmed(value));
    if (number && *number >= -20 && *number <= 19) return *number;
    return refuse(value, "a whole number from -20 to 19");
  }
};

struct ExitCode {
  using Type = int;

  static std::string allowed() { return "an exit code from 0 to 255"; }
  static Result<int> read(const Value& value, const std::string& /*base*/) {
    if (const auto code = parse_number<std::uint8_t>(trimmed(value))) return *code;
    return refuse(value, allowed());
  }
};

struct Interval {
  static Result<std::chrono::seconds> read(const Value& value, const std::string& /*base*/) {
    constexpr unsigned kMost = 366 * 24 * 3600;
    const auto seconds = parse_number<unsigned>(trimmed(value));
    if (seconds && *seconds >= 1 && *seconds <= kMost) return std::chrono::seconds{*seconds};
    return refuse(value, fmt::format("a whole number of seconds from 1 to {}", kMost));
  }
};

struct TimeOfDay {
  using Type = std::chrono::seconds;

  static std::string allowed() { return "a time from 00:00 to 23:59, as HH:MM or HH:MM:SS"; }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    static const Pattern kForm = *Pattern::compile(R"(^([01]?\d|2[0-3])(:[0-5]\d){1,2}\z)");
    std::string_view rest = trimmed(value);
    if (!kForm.is_found_in(rest)) return refuse(value, allowed());
    Type time{};
    for (const unsigned unit : {3600, 60, 1}) {
      time += Type{unit * parse_number<unsigned>(take_until(rest, ':')).value_or(0)};
    }
    return time;
  }
};

// Yields 0 for Sunday.
struct Weekday {
  using Type = std::size_t;

  static std::string allowed() { return "mon, tue, wed, thu, fri, sat or sun"; }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    constexpr std::array<std::string_view, 7> kNames{"sunday",   "monday", "tuesday", "wednesday",
                                                     "thursday", "friday", "saturday"};
    const std::string_view word = trimmed(value);
    for (Type day = 0; day < kNames.size(); ++day) {
      if (word.size() >= 3 && starts_with_ignoring_case(kNames[day], word)) return day;
    }
    return refuse(value, allowed());
  }
};

Result<> read_entry(const Value& entry, const std::string& base, BackgroundScript& script,
                    std::vector<EntryKey> keys) {
  std::vector<std::string> command;
  keys.insert(keys.begin(), {{"script", script.path, ScriptFile{}},
                             {"command", command, CommandWords{}},
                             {"dir", script.directory, Path{}},
                             {"args", script.arguments, ScriptArguments{}},
                             {"nice", script.niceness, Niceness{}},
                             {"grace", script.grace, Seconds{}}});
  script.name = entry.name;
  if (auto read = read_keys(entry, base, keys); !read) return read;
  if (command.empty()) {
    if (script.path.empty()) return fail("script: missing; name a PHP file, or give a command");
    return {};
  }
  if (!script.path.empty()) return fail("it has both script and command; keep one");
  script.program = command.front();
  script.arguments.insert(script.arguments.begin(), command.begin() + 1, command.end());
  if (script.directory.empty()) script.directory = base;
  return {};
}

Result<JobSettings> read_job(const Value& entry, const std::string& base) {
  JobSettings job;
  return read_entry(entry, base, job.script,
                    {{"count", job.count, Number{.least = 1, .most = kJobProcessesMax}},
                     {"restartOn", job.restart_on, ListOf<ExitCode>{{}, ','}}})
      .map([&job] { return job; });
}

Result<> check_schedule(const Schedule& schedule) {
  const bool has_interval = schedule.every.count() != 0;
  if (has_interval && !schedule.times.empty()) return fail("it has both every and times; keep one");
  if (schedule.times.empty() && (schedule.weekdays.any() || schedule.monthdays.any())) {
    return fail(R"(weekdays and monthdays need times, such as "times": ["03:30"])");
  }
  if (!has_interval && schedule.times.empty()) {
    return fail(R"(it needs a schedule, such as "every": 300 or "times": ["03:30"])");
  }
  return {};
}

Result<TaskSettings> read_task(const Value& entry, const std::string& base) {
  TaskSettings task;
  Schedule& schedule = task.schedule;
  std::vector<Weekday::Type> weekdays;
  std::vector<Number::Type> monthdays;
  const Result<> read =
      read_entry(entry, base, task.script,
                 {{"timeout", task.timeout, Seconds{}},
                  {"every", schedule.every, Interval{}},
                  {"times", schedule.times, SomeOf<TimeOfDay>{}},
                  {"weekdays", weekdays, SomeOf<Weekday>{}},
                  {"monthdays", monthdays, SomeOf<Number>{{.least = 1, .most = 31}}}});
  if (!read) return fail(read.error());
  for (const auto day : weekdays) schedule.weekdays.set(day);
  for (const auto day : monthdays) schedule.monthdays.set(day);
  const std::set ascending(schedule.times.begin(), schedule.times.end());
  schedule.times.assign(ascending.begin(), ascending.end());
  return check_schedule(schedule).map([&task] { return task; });
}

// It stands in log lines and in the labels of metrics as it is.
Result<> check_entry_name(const std::string& name) {
  static const Pattern kForm = *Pattern::compile(R"(^[A-Za-z0-9_.:-]+\z)");
  if (name.size() <= kBackgroundNameBytesMax && kForm.is_found_in(name)) return {};
  return refuse(text_value(name), fmt::format("a name of 1 to {} ASCII letters, digits and _ . : -",
                                              kBackgroundNameBytesMax));
}

// Names, each with a job or a task.
template <class Entry>
struct Entries {
  using Type = std::vector<Entry>;
  Result<Entry> (*read_one)(const Value&, const std::string& base);
  std::string_view keys;
  std::string_view placeholder;

  [[nodiscard]] std::string allowed() const {
    return fmt::format("a map of up to {} names to their {}", kBackgroundEntriesMax, keys);
  }
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& base) const {
    if (!is_map(value) || value.items.size() > kBackgroundEntriesMax) {
      return refuse(value, allowed());
    }
    Type entries;
    std::set<std::string_view> taken;
    for (const Value& item : value.items) {
      if (item.shape == Value::Shape::kNull) continue;
      if (auto checked = check_entry_name(item.name); !checked) return fail(checked.error());
      if (!taken.insert(item.name).second) return fail("{} is named twice; keep one", item.name);
      auto entry = read_one(item, base);
      if (!entry) return fail("{}: {}", item.name, entry.error().message);
      entries.push_back(std::move(*entry));
    }
    return entries;
  }
  static std::string show(const Type& entries) {
    std::vector<std::string> names(entries.size());
    std::ranges::transform(entries, names.begin(),
                           [](const Entry& each) { return each.script.name; });
    return ListOf<Text>::show(names);
  }
};

}  // namespace

std::vector<Setting> background_rows() {
  return {
      row(&ApplicationSettings::jobs,
          Entries<JobSettings>{read_job,
                               "script or command, args, dir, nice, grace, count and restartOn"},
          {.key = "Q.jobs",
           .help = "Scripts and commands that are kept running, such as queue workers."}),
      row(&ApplicationSettings::tasks,
          Entries<TaskSettings>{read_task,
                                "script or command, args, dir, nice, grace, timeout, every, times, "
                                "weekdays and monthdays"},
          {.key = "Q.scheduler", .help = "Scripts and commands that run on a schedule."}),
      row(&ServerSettings::no_jobs, Switch{},
          {.flag = "--no-jobs", .help = "Run neither, as when another server does."}),
      row(&PhpSettings::php_cli, ProgramName{},
          {.key = "W.php.cli",
           .flag = "--php-cli",
           .help = "The command-line PHP that runs both.",
           .default_phrase = "that of the embedded PHP"}),
  };
}

}  // namespace velocity::settings
