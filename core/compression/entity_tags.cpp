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

std::optional<MarkedTag> read_mark(std::string_view tag) {
  if (!tag.starts_with(kWeakPrefix)) return std::nullopt;
  TagParts parts{tag.substr(kWeakPrefix.size())};
  const std::size_t plus = parts.stem.rfind('+');
  if (plus == std::string_view::npos) return std::nullopt;
  const std::string_view name = parts.stem.substr(plus + 1);
  parts.stem = parts.stem.substr(0, plus);
  for (const Coding coding : kCodings) {
    if (name == coding_name(coding)) return MarkedTag{parts, coding};
  }
  return std::nullopt;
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

std::optional<std::string> unmark_tags(std::string_view list) {
  std::string restored;
  bool has_mark = false;
  while (!list.empty()) {
    // A comma within a tag splits it too, and is put back. Such a tag keeps its mark.
    const std::string_view element = take_until(list, ',');
    if (const auto marked = read_mark(trim(element))) {
      restored.append(element.substr(0, element.find(kWeakPrefix)));
      restored.append(marked->original.stem).append(marked->original.quote);
      has_mark = true;
    } else {
      restored += element;
    }
    if (!list.empty()) restored += ',';
  }
  return has_mark ? std::optional{std::move(restored)} : std::nullopt;
}

std::optional<Coding> held_coding(const RequestHead& request, std::string_view etag) {
  for (auto [name, list] : request.fields) {
    if (!equals_ignoring_case(name, "If-None-Match")) continue;
    while (!list.empty()) {
      if (const auto coding = mark_on(trim(take_until(list, ',')), etag)) return coding;
    }
  }
  return std::nullopt;
}

}  // namespace velocity
