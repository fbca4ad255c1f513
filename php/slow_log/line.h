// A warning for the error log, in the form of core/base/log.h, that is made without the heap, a
// lock or the C library's state: a signal handler or the watchdog may write it.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string_view>

namespace velocity {

class LogLine {
 public:
  // What does not fit is left out.
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    const std::size_t wanted =
        fmt::format_to_n(bytes_.data() + size_, room(), format, std::forward<Args>(args)...).size;
    size_ += std::min(wanted, room());
  }
  // For what a visitor or a script chose. Control characters are escaped.
  void add_text(std::string_view text);
  // The time, the level and the application.
  void add_prefix();

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }
  [[nodiscard]] std::size_t room() const { return bytes_.size() - kJsonEnd.size() - size_; }
  void shorten_to(std::size_t bytes) { size_ = bytes; }

  void write();

 private:
  static constexpr std::string_view kJsonEnd = "\"}\n";

  std::array<char, PIPE_BUF> bytes_;  // So that lines of several workers never mix.
  std::size_t size_ = 0;
};

}  // namespace velocity
