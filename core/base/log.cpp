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
constexpr const char* kJsonPattern =
    R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":"%v"})";

bool writes_json = false;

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

}  // namespace

void use_json(bool on) {
  if (std::exchange(writes_json, on) == on) return;
  logger().set_pattern(on ? kJsonPattern : kPlainPattern, spdlog::pattern_time_type::utc);
}

bool uses_json() { return writes_json; }

void write(Level level, std::string_view message) {
  if (!writes_json) return logger().log(to_spdlog(level), escape_controls(message));
  std::string text;
  escape_for_json(message, [&text](std::string_view piece) { text += piece; });
  logger().log(to_spdlog(level), text);
}

}  // namespace velocity::log
