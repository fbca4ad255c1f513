#include "core/htaccess/parser/syntax.h"

#include "core/base/text.h"
#include "core/htaccess/parser/apache.h"
#include "core/htaccess/parser/template.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr std::string_view kBlanks = " \t\f\v";
constexpr std::size_t kDirectivesMax = 50'000;

// Counts the lines that it takes.
std::string take_continued_line(std::string_view& rest, std::size_t& lines) {
  std::string joined;
  while (true) {
    std::string_view line = take_line(rest);
    ++lines;
    // Files get joined, so one may stand before any line.
    line = without_byte_order_mark(line);
    if (!line.ends_with('\\') || rest.empty()) return joined.append(line);
    joined.append(line.substr(0, line.size() - 1));
  }
}

// A line that was copied from a web page may have them for its blanks. In other lines they are
// text.
std::string without_no_break_spaces(std::string line) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const std::size_t name_end = line.find_first_of(kBlanks, line.find_first_not_of(kBlanks));
  if (line.find(kNoBreakSpace) >= name_end) return line;
  std::string plain;
  for (std::string_view rest = line; !rest.empty();) {
    const bool is_space = rest.starts_with(kNoBreakSpace);
    plain += is_space ? ' ' : rest.front();
    rest.remove_prefix(is_space ? kNoBreakSpace.size() : 1);
  }
  return plain;
}

Result<Directive> split_directive(std::string_view text, std::size_t line) {
  std::string_view rest = text;
  if (text.starts_with('<')) {
    const std::size_t end = text.rfind('>');
    if (end == std::string_view::npos) return fail("{}: {:.80} lacks its >", line, text);
    rest = text.substr(0, end);
  }
  const std::string_view name = rest.substr(0, rest.find_first_of(kBlanks));
  return Directive{line, std::string{text}, std::string{name},
                   std::string{trim(rest.substr(name.size()), kBlanks)}};
}

char take_quote(std::string_view& rest) {
  if (rest.empty() || !is_one_of(rest.front(), "\"'")) return '\0';
  const char quote = rest.front();
  rest.remove_prefix(1);
  return quote;
}

bool ends_word(char c, char quote) { return quote == '\0' ? is_one_of(c, kBlanks) : c == quote; }

void skip_past_word(std::string_view& rest, std::size_t end) {
  rest.remove_prefix(std::min(end + 1, rest.size()));
  rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks), rest.size()));
}

void close_innermost(std::vector<Directive>& open) {
  open[open.size() - 2].children.push_back(std::move(open.back()));
  open.pop_back();
}

// Apache lets the file's end close an <IfModule> that holds, so working sites have such files.
bool may_stay_open(const Directive& section) {
  return equals_ignoring_case(section.name, "<IfModule") && meets_module_test(section.arguments);
}

}  // namespace

Result<std::vector<Directive>> parse_directives(std::string_view text) {
  if (is_one_of('\0', text)) return fail("1: it holds NUL bytes, as UTF-16 does; save it as UTF-8");
  std::vector<Directive> open(1);
  std::size_t count = 0;
  for (std::size_t lines = 0; !text.empty();) {
    const std::size_t line = lines + 1;
    const std::string whole = without_no_break_spaces(take_continued_line(text, lines));
    const std::string_view content = trim(whole, kBlanks);
    if (content.empty() || content.starts_with('#')) continue;
    if (++count > kDirectivesMax) {
      return fail("{}: there are more than {} directives", line, kDirectivesMax);
    }

    auto directive = split_directive(content, line);
    if (!directive) return fail(directive.error());
    const std::string_view name = directive->name;
    if (name.starts_with("</")) {
      if (open.size() == 1 || !equals_ignoring_case(name.substr(2), open.back().name.substr(1))) {
        return fail("{}: {:.80} closes no such section", line, content);
      }
      close_innermost(open);
    } else if (!name.starts_with('<')) {
      open.back().children.push_back(std::move(*directive));
    } else if (open.size() > kNestingMax) {
      return fail("{}: sections are nested more than {} deep", line, kNestingMax);
    } else {
      open.push_back(std::move(*directive));
    }
  }
  while (open.size() > 1 && may_stay_open(open.back())) close_innermost(open);
  if (open.size() > 1) return fail("{}: {:.80} is not closed", open.back().line, open.back().text);
  return std::move(open.front().children);
}

std::string take_word(std::string_view& rest) {
  const char quote = take_quote(rest);
  std::string word;
  std::size_t at = 0;
  for (; at < rest.size() && !ends_word(rest[at], quote); ++at) {
    const bool escapes =
        rest[at] == '\\' && at + 1 < rest.size() && (rest[at + 1] == '\\' || rest[at + 1] == quote);
    word += rest[escapes ? ++at : at];
  }
  skip_past_word(rest, at);
  return word;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) words.push_back(take_word(text));
  return words;
}

std::vector<std::string> split_rewrite_words(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const char quote = take_quote(text);
    std::size_t at = 0;
    for (; at < text.size() && !ends_word(text[at], quote); ++at) {
      if (text[at] == '\\' && at + 1 < text.size() && is_one_of(text[at + 1], kBlanks)) ++at;
    }
    words.emplace_back(text.substr(0, at));
    skip_past_word(text, at);
  }
  return words;
}

std::string in_lower_case(std::string_view text) {
  std::string lower{text};
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

bool is_url(std::string_view text) {
  const auto end = std::ranges::find_if_not(
      text, [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "+-."); });
  return end != text.begin() && end != text.end() && *end == ':';
}

}  // namespace velocity::htaccess
