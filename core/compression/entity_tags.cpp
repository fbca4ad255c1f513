#include "core/compression/entity_tags.h"

#include <fmt/core.h>

namespace velocity {
namespace {

constexpr std::string_view kWeakPrefix = "W/";

// A tag before and from its closing quote, which many scripts leave out.
struct TagParts {
  std::string_view stem;
  std::string_view quote;

  explicit TagParts(std::string_view tag)
      : stem{tag.substr(0, tag.size() - (tag.ends_with('"') ? 1 : 0))},
        quote{tag.substr(stem.size())} {}
  bool operator==(const TagParts&) const = default;
};

struct MarkedTag {
  TagParts original;
  Coding coding;
};

std::string_view without_weak_prefix(std::string_view tag) {
  return tag.substr(tag.starts_with(kWeakPrefix) ? kWeakPrefix.size() : 0);
}

std::optional<MarkedTag> read_mark(std::string_view tag) {
  TagParts parts{without_weak_prefix(tag)};
  const std::size_t plus = parts.stem.rfind('+');
  if (plus == std::string_view::npos) return std::nullopt;
  const std::string_view name = parts.stem.substr(plus + 1);
  parts.stem = parts.stem.substr(0, plus);
  for (const Coding coding : kCodings) {
    if (name == coding_name(coding)) return MarkedTag{parts, coding};
  }
  return std::nullopt;
}

// Moves the first tag of `rest` to `restored`, with its separator. True if it had a mark.
bool restore_tag(std::string_view& rest, char separator, std::string& restored) {
  const std::string_view before = rest;
  const std::string_view element = take_tag(rest, separator);
  const std::string_view tag = trim(element);
  const auto marked = read_mark(tag);
  if (marked) {
    restored.append(element.data(), tag.data());
    restored.append(marked->original.stem).append(marked->original.quote);
  } else {
    restored += element;
  }
  if (element.size() < before.size()) restored += separator;
  return marked.has_value();
}

}  // namespace

std::string mark_tag(std::string_view etag, Coding coding) {
  if (etag.starts_with(kWeakPrefix)) return std::string{etag};
  const TagParts parts{etag};
  return fmt::format("{}{}+{}{}", kWeakPrefix, parts.stem, coding_name(coding), parts.quote);
}

std::optional<Coding> mark_on(std::string_view tag, std::string_view etag) {
  const auto marked = read_mark(tag);
  if (!marked || marked->original != TagParts{etag}) return std::nullopt;
  return marked->coding;
}

std::string_view take_tag(std::string_view& list, char separator) {
  std::size_t quoted_end = 0;
  if (without_weak_prefix(trim(list)).starts_with('"')) {
    quoted_end = list.find('"', list.find('"') + 1) + 1;  // 0 again without a closing quote.
  }
  const std::string_view tag = list.substr(0, list.find(separator, quoted_end));
  list.remove_prefix(std::min(list.size(), tag.size() + 1));
  return tag;
}

bool reads_marks_in(const RequestHead& request, std::string_view field_name) {
  const auto is = [&](std::string_view name) { return equals_ignoring_case(field_name, name); };
  if (is("If-Match") || is("If")) return request.method != "GET" || !request.find("Range");
  return is("If-None-Match");
}

std::optional<std::string> unmark_tags(std::string_view list) {
  std::string restored;
  bool has_mark = false;
  while (!list.empty()) has_mark |= restore_tag(list, ',', restored);
  return has_mark ? std::optional{std::move(restored)} : std::nullopt;
}

std::optional<std::string> unmark_webdav_if(std::string_view conditions) {
  std::string restored;
  bool has_mark = false;
  for (bool is_in_url = false; !conditions.empty();) {
    const char next = conditions.front();
    conditions.remove_prefix(1);
    restored += next;
    if (next == '<' || next == '>') is_in_url = next == '<';
    if (next == '[' && !is_in_url) has_mark |= restore_tag(conditions, ']', restored);
  }
  return has_mark ? std::optional{std::move(restored)} : std::nullopt;
}

std::optional<Coding> held_coding(const RequestHead& request, std::string_view etag) {
  for (auto [name, list] : request.fields) {
    if (!equals_ignoring_case(name, "If-None-Match")) continue;
    while (!list.empty()) {
      if (const auto coding = mark_on(trim(take_tag(list)), etag)) return coding;
    }
  }
  return std::nullopt;
}

}  // namespace velocity
