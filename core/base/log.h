// The error log: one line an event, on standard error, from every process.
#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/units.h"

namespace velocity::log {

enum class Level { kInfo, kWarning, kError };

// For this process, and those that it forks: each line is a JSON object.
void use_json(bool on);
[[nodiscard]] bool uses_json();

// For this process, and those that it forks: each line names that application. Empty for none.
void name_application(std::string name);
[[nodiscard]] std::string_view named_application();

// Names an application in each line that this thread writes while it lives, in place of any outer
// scope's. An empty name means none. The name must outlive it.
class ApplicationScope {
 public:
  explicit ApplicationScope(std::string_view name) : outer_{std::exchange(innermost_, name)} {}
  ApplicationScope(const ApplicationScope&) = delete;
  ApplicationScope& operator=(const ApplicationScope&) = delete;
  ~ApplicationScope() { innermost_ = outer_; }

  [[nodiscard]] static std::string_view innermost() { return innermost_; }

 private:
  static inline constinit thread_local std::string_view innermost_;
  std::string_view outer_;
};

// Control characters are escaped, so that a visitor's text cannot forge a line.
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kError, fmt::format(format, std::forward<Args>(args)...));
}

// For a line that visitors can cause: lets one through each second.
class Throttle {
 public:
  [[nodiscard]] bool allows(Time now) {
    if (now < next_) return false;
    next_ = now + std::chrono::seconds{1};
    return true;
  }

 private:
  Time next_ = Time::min();
};

// One Throttle for each application that a scope names, so that a noisy one hides no other's lines.
class ApplicationThrottles {
 public:
  [[nodiscard]] bool allows(Time now) {
    return throttles_[std::string{ApplicationScope::innermost()}].allows(now);
  }

 private:
  std::map<std::string, Throttle> throttles_;
};

}  // namespace velocity::log
