// Which file answers a path, and what is done with it.
#include <array>

#include "core/htaccess/parser/directives.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

Result<> read_directory_index(const Statement& statement) {
  auto& names = statement.section().index_names;
  const std::vector<std::string>& words = statement.words;
  if (words.size() == 1 && equals_ignoring_case(words[0], "disabled")) {
    return statement.set(names, {});
  }
  if (!names) return statement.set(names, words);
  names->value.insert(names->value.end(), words.begin(), words.end());
  return {};
}

Result<> read_fallback(const Statement& statement) {
  const std::string& url = statement.words.front();
  return statement.set(statement.section().fallback,
                       equals_ignoring_case(url, "disabled") ? "" : url);
}

Result<> read_accept_path_info(const Statement& statement) {
  return statement.set(statement.section().accepts_path_info,
                       !equals_ignoring_case(statement.words.front(), "Off"));
}

// A list without + and - replaces the outer one.
Result<> read_options(const Statement& statement) {
  Section& section = statement.section();
  const auto set = [&](Setting<bool>& option, bool is_on) { option = {is_on, statement.origin}; };
  const std::string& first = statement.words.front();
  if (!first.starts_with('+') && !first.starts_with('-')) {
    set(section.lists_directories, false);
    set(section.follows_links, false);
    set(section.follows_owners_links, false);
  }
  for (const std::string& word : statement.words) {
    const bool is_on = !word.starts_with('-');
    const std::string option = in_lower_case(trim(word, "+-"));
    if (option == "indexes" || option == "all") set(section.lists_directories, is_on);
    if (option == "followsymlinks" || option == "all") set(section.follows_links, is_on);
    if (option == "symlinksifownermatch") {
      set(section.follows_owners_links, is_on);
    } else if (is_on && option != "followsymlinks" && option != "none") {
      statement.note(fmt::format("{:.40} is not supported", word));
    }
  }
  return {};
}

enum class Change { kAdd, kRemove };

template <ExtensionRule::Property kProperty, Change kChange>
Result<> read_extension_rule(const Statement& statement) {
  ExtensionRule rule{statement.origin, kProperty};
  std::span<const std::string> words = statement.words;
  if (kChange == Change::kAdd) {
    rule.value = in_lower_case(words.front());
    words = words.subspan(1);
  }
  for (const std::string& word : words) {
    rule.extensions.push_back(in_lower_case(word.substr(word.starts_with('.') ? 1 : 0)));
  }
  statement.section().extension_rules.push_back(std::move(rule));
  return {};
}

Result<> read_force_type(const Statement& statement) {
  const std::string type = in_lower_case(statement.words.front());
  return statement.set(statement.section().forced_type, type == "none" ? "" : type);
}

Result<> read_default_charset(const Statement& statement) {
  const std::string& word = statement.words.front();
  const auto is_on = parse_switch(word);
  return statement.set(statement.section().default_charset, !is_on   ? word
                                                            : *is_on ? "iso-8859-1"
                                                                     : "");
}

}  // namespace

// A handler or a type may be what switches PHP off.
std::span<const DirectiveRow> file_directives() {
  using enum OnError;
  using enum Change;
  using enum ExtensionRule::Property;
  using S = const Statement&;
  static constexpr auto kRows = std::to_array<DirectiveRow>({
      {"DirectoryIndex", 1, kManyWords, kSkip, read_directory_index},
      {"DirectorySlash", 1, kManyWords, kSkip,
       [](S s) { return s.set_switch(s.section().adds_slash); }},
      {"FallbackResource", 1, 1, kSkip, read_fallback},
      {"AcceptPathInfo", 1, 1, kSkip, read_accept_path_info},
      {"Options", 1, kManyWords, kSkip, read_options},
      {"SetHandler", 1, 1, kRefuseDirectory,
       [](S s) { return s.set(s.section().handler, in_lower_case(s.words.front())); }},
      {"ForceType", 1, 1, kRefuseDirectory, read_force_type},
      {"AddHandler", 2, kManyWords, kRefuseDirectory, read_extension_rule<kHandler, kAdd>},
      {"RemoveHandler", 1, kManyWords, kSkip, read_extension_rule<kHandler, kRemove>},
      {"AddType", 2, kManyWords, kSkip, read_extension_rule<kType, kAdd>},
      {"RemoveType", 1, kManyWords, kSkip, read_extension_rule<kType, kRemove>},
      {"AddEncoding", 2, kManyWords, kSkip, read_extension_rule<kEncoding, kAdd>},
      {"RemoveEncoding", 1, kManyWords, kSkip, read_extension_rule<kEncoding, kRemove>},
      {"AddCharset", 2, kManyWords, kSkip, read_extension_rule<kCharset, kAdd>},
      {"RemoveCharset", 1, kManyWords, kSkip, read_extension_rule<kCharset, kRemove>},
      {"AddDefaultCharset", 1, 1, kSkip, read_default_charset},
  });
  return kRows;
}

}  // namespace velocity::htaccess
