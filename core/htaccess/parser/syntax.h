// The lines, sections and words of a file, before any of them means anything.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace velocity::htaccess {

struct Directive {
  std::size_t line = 0;
  std::string text;       // All of it, with any continued lines.
  std::string name;       // That of a section begins with '<'.
  std::string arguments;  // Without a section's '>'.
  std::vector<Directive> children;
};

// An error begins with the line's number and a colon.
Result<std::vector<Directive>> parse_directives(std::string_view text);

// Removes a word, which may stand in quotes. A backslash escapes those, and itself.
std::string take_word(std::string_view& rest);
std::vector<std::string> split_words(std::string_view text);
// mod_rewrite has its own way: backslashes stay, and one before a blank joins two words.
std::vector<std::string> split_rewrite_words(std::string_view text);

std::string in_lower_case(std::string_view text);
// Whether it begins with a scheme and a colon.
bool is_url(std::string_view text);

}  // namespace velocity::htaccess
