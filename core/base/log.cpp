#include "core/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <iterator>
#include <memory>
#include <string>

#include "core/base/json_text.h"

namespace velocity::log {
namespace {

constexpr const char* kPlainPattern = "%Y-%m-%dT%H:%M:%S.%eZ [%l] %v";
constexpr const char* kJsonPattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})";

bool writes_json = false;
std::string application_of_process;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made{"velocity", std::make_shared<spdlog::sinks::stderr_sink_st>()};
    made.set_pattern(kPlainPattern, spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  if (level == Level::kInfo) return spdlog::level::info;
  return level == Level::kWarning ? spdlog::level::warn : spdlog::level::err;
}

std::string escape_controls(std::string_view message) {
  std::string line;
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      line += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      fmt::format_to(std::back_inserter(line), "\\x{:02x}", byte);
    } else {
      line += c;
    }
  }
  return line;
}

std::string plain_line(std::string_view application, std::string_view message) {
  if (application.empty()) return escape_controls(message);
  return escape_controls(fmt::format("[{}] {}", application, message));
}

std::string json_member(std::string_view name, std::string_view value) {
  std::string member = fmt::format(R"("{}":")", name);
  escape_for_json(value, [&member](std::string_view piece) { member += piece; });
  return member + '"';
}

std::string json_members(std::string_view application, std::string_view message) {
  if (application.empty()) return json_member("message", message);
  return json_member("application", application) + ',' + json_member("message", message);
}

}  // namespace

void use_json(bool on) {
  if (std::exchange(writes_json, on) == on) return;
  logger().set_pattern(on ? kJsonPattern : kPlainPattern, spdlog::pattern_time_type::utc);
}

bool uses_json() { return writes_json; }

void name_application(std::string name) { application_of_process = std::move(name); }

std::string_view named_application() { return application_of_process; }

void write(Level level, std::string_view message) {
  std::string_view application = ApplicationScope::innermost();
  if (application.empty()) application = application_of_process;
  logger().log(to_spdlog(level),
               writes_json ? json_members(application, message) : plain_line(application, message));
}

}  // namespace velocity::log
