// A regular expression from the settings, compiled once. It is for one thread.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/result.h"

namespace velocity {

class Pattern {
 public:
  // PCRE2's syntax, without delimiters.
  static Result<Pattern> compile(std::string text);

  enum class Outcome { kNotFound, kFound, kGaveUp };  // The last after too much backtracking.
  using Groups = std::array<std::string_view, 10>;    // The whole match, then $1 to $9.

  // Anywhere in `subject`.
  [[nodiscard]] Outcome search(std::string_view subject) const;
  [[nodiscard]] bool is_found_in(std::string_view subject) const {
    return search(subject) == Outcome::kFound;
  }
  // The same, which also sets `groups` as groups_in() would, if it finds it.
  [[nodiscard]] Outcome search(std::string_view subject, Groups& groups) const;
  // They point into `subject`, and are empty where nothing matched.
  [[nodiscard]] Groups groups_in(std::string_view subject) const;
  [[nodiscard]] std::size_t group_count() const;
  [[nodiscard]] std::size_t compiled_bytes() const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace velocity
