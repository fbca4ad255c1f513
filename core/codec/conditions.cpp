#include "core/codec/conditions.h"

#include <optional>

#include "core/compression/entity_tags.h"
#include "core/http/date.h"

namespace velocity {
namespace {

enum class Comparison { kStrong, kWeak };

bool lists_tag(std::string_view list, std::string_view etag, Comparison comparison,
               bool reads_marks) {
  if (list == "*") return true;
  while (!list.empty()) {
    std::string_view tag = trim(take_tag(list));
    if (reads_marks && mark_on(tag, etag)) return true;
    if (comparison == Comparison::kWeak && tag.starts_with("W/")) tag.remove_prefix(2);
    if (tag == etag) return true;
  }
  return false;
}

// Nothing when the request has no field of that name.
std::optional<bool> matches_tag(const RequestHead& request, std::string_view name,
                                std::string_view etag, Comparison comparison) {
  std::optional<bool> matches;
  for (const Field& field : request.fields) {
    if (!equals_ignoring_case(field.name, name)) continue;
    if (lists_tag(field.value, etag, comparison, reads_marks_in(request, name))) return true;
    matches = false;
  }
  return matches;
}

std::optional<std::time_t> find_date(const RequestHead& request, std::string_view name) {
  const auto text = request.find(name);
  return text ? parse_http_date(*text) : std::nullopt;
}

}  // namespace

Precondition check_preconditions(const RequestHead& request, const Validators& current) {
  if (const auto matches = matches_tag(request, "If-Match", current.etag, Comparison::kStrong)) {
    if (!*matches) return Precondition::kFailed;
  } else if (const auto since = find_date(request, "If-Unmodified-Since")) {
    if (current.modified > *since) return Precondition::kFailed;
  }

  if (const auto matches = matches_tag(request, "If-None-Match", current.etag, Comparison::kWeak)) {
    if (*matches) return Precondition::kNotModified;
  } else if (const auto since = find_date(request, "If-Modified-Since")) {
    if (current.modified <= *since) return Precondition::kNotModified;
  }
  return Precondition::kPassed;
}

bool if_range_holds(const RequestHead& request, const Validators& current) {
  const auto value = request.find("If-Range");
  return !value || *value == current.etag || parse_http_date(*value) == current.modified;
}

}  // namespace velocity
