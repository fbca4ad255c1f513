// A regular expression from the settings, compiled once. It is for one thread.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/result.h"

namespace velocity {

class Pattern {
 public:
  // PCRE2's syntax, without delimiters.
  static Result<Pattern> compile(std::string text);

  // Anywhere in `subject`. A search that backtracks beyond PCRE2's limits finds nothing.
  [[nodiscard]] bool is_found_in(std::string_view subject) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace velocity
