#include "instances/cli/commands/unit.h"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "core/base/log.h"
#include "instances/cli/commands/service.h"
#include "instances/supervisor/control/start_record.h"

namespace velocity {
namespace {

constexpr const char* kPlainUnitsSettings = "/etc/velocity/velocity.json";
constexpr std::array kUnitFiles{"/usr/lib/systemd/system/velocity.service",
                                "/usr/local/lib/systemd/system/velocity.service"};

struct Unit {
  std::string name;
  std::string pid_file;
};

bool is_present(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

const settings::Setting* setting_with(std::string_view flag) {
  return *std::ranges::find(settings::all_settings(), flag, &settings::Setting::flag);
}

// By the flag or its variable. Empty if neither is given.
std::string given_text(const settings::Invocation& invocation, std::string_view flag) {
  const settings::Setting* setting = setting_with(flag);
  const auto variable = invocation.environment.find(setting->variable());
  std::string text = variable == invocation.environment.end() ? "" : variable->second;
  for (const settings::Flag& given : invocation.flags) {
    if (given.setting == setting) text = given.text;
  }
  return text;
}

// Flags such as --root and --port describe a server of their own.
bool describes_other_server(const settings::Invocation& invocation) {
  return std::ranges::any_of(invocation.flags, [](const settings::Flag& given) {
    return given.setting->flag != "--config";
  });
}

std::optional<Unit> find_meant_unit(const settings::Invocation& invocation) {
  if (std::ranges::none_of(kUnitFiles, is_present) || !given_text(invocation, "--pid").empty() ||
      settings::find_pid_file(invocation)) {
    return std::nullopt;
  }
  const std::string given = given_text(invocation, "--config");
  const std::filesystem::path directory = invocation.directory;
  const auto config =
      (directory / (given.empty() ? kPlainUnitsSettings : given)).lexically_normal();
  if (config.parent_path() != "/etc/velocity" || config.extension() != ".json" ||
      !is_present(config)) {
    return std::nullopt;
  }
  if (config == kPlainUnitsSettings) return Unit{"velocity", "/run/velocity/velocity.pid"};
  const std::string site = config.stem();
  return Unit{"velocity@" + site, fmt::format("/run/velocity-{}/velocity.pid", site)};
}

settings::Variables environment_of_start(const std::string& pid_file) {
  const auto record = RunFiles::beside(pid_file).and_then(read_start_record);
  return record ? record->environment : settings::Variables{};
}

}  // namespace

settings::Invocation with_units_pid_file(settings::Invocation invocation) {
  if (const auto unit = find_meant_unit(invocation); unit && !describes_other_server(invocation)) {
    invocation.flags.push_back({setting_with("--pid"), unit->pid_file});
  }
  return invocation;
}

settings::Invocation with_running_units_pid_file(settings::Invocation invocation) {
  const auto unit = find_meant_unit(invocation);
  if (unit && invocation.flags.empty() && !is_present(unit->pid_file)) return invocation;
  return with_units_pid_file(std::move(invocation));
}

settings::Invocation with_units_settings(settings::Invocation invocation) {
  const std::optional<Unit> unit = find_meant_unit(invocation);
  if (!unit) return invocation;
  if (given_text(invocation, "--config").empty()) {
    if (!given_text(invocation, "--root").empty() || is_present(invocation.directory + "/public") ||
        is_present(invocation.directory + "/web")) {
      return invocation;
    }
    invocation.flags.push_back({setting_with("--config"), kPlainUnitsSettings});
  }
  log::info("Trying {} as the unit {} runs it", given_text(invocation, "--config"), unit->name);
  // The start record of a unit that runs also has what `systemctl edit` added.
  for (const auto& variable : environment_of_start(unit->pid_file)) {
    if (variable.first.starts_with("VELOCITY_")) invocation.environment.insert(variable);
  }
  invocation.environment.emplace("VELOCITY_USER", "www-data");
  return invocation;
}

Result<int> run_restart_outside_unit(const settings::Invocation& invocation,
                                     const CommandOptions& options) {
  if (const auto unit = find_meant_unit(invocation)) {
    return fail("run systemctl restart {}, or name another server with --pid=FILE", unit->name);
  }
  const settings::Variables started =
      settings::find_pid_file(invocation).map(environment_of_start).value_or(settings::Variables{});
  if (started.contains("NOTIFY_SOCKET") && started.contains("RUNTIME_DIRECTORY")) {
    return fail("nothing was stopped: systemd runs this server, so use systemctl restart");
  }
  return run_restart(invocation, options);
}

}  // namespace velocity
