#include "core/cache/freshness.h"

#include "core/cache/directives.h"
#include "core/http/date.h"

namespace velocity::cache {
namespace {

using std::chrono::seconds;

// What the fields besides Cache-Control say.
struct OtherFields {
  bool forbid_sharing = false;
  bool pragma_no_cache = false;
  std::optional<seconds> expires_in;
  seconds age{};
  std::vector<std::string> vary;
};

void note_vary(std::string_view list, OtherFields& found) {
  while (!list.empty()) {
    std::string name{trim(take_until(list, ','))};
    std::ranges::transform(name, name.begin(), to_lower);
    found.forbid_sharing |= name == "*";
    if (!name.empty()) found.vary.push_back(std::move(name));
  }
}

// Section 5.3: a date that is malformed lies in the past.
seconds time_until(std::string_view date, std::time_t unix_now) {
  return seconds{std::clamp<std::time_t>(parse_http_date(date).value_or(0) - unix_now, 0,
                                         std::numeric_limits<std::int32_t>::max())};
}

OtherFields read_other_fields(std::span<const Field> fields, std::time_t unix_now) {
  OtherFields found;
  for (const Field& field : fields) {
    const auto is = [&](std::string_view name) { return equals_ignoring_case(field.name, name); };
    std::string_view value = field.value;
    if (is("Set-Cookie") ||
        (is("Content-Type") && starts_with_ignoring_case(value, "text/event-stream"))) {
      found.forbid_sharing = true;
    } else if (is("Vary")) {
      note_vary(value, found);
    } else if (is("Content-Encoding")) {
      note_vary("Accept-Encoding", found);  // Scripts that compress forget to.
    } else if (is("Pragma")) {
      found.pragma_no_cache |= equals_ignoring_case(value, "no-cache");
    } else if (is("Expires")) {
      found.expires_in =
          std::min(time_until(value, unix_now), found.expires_in.value_or(seconds::max()));
    } else if (is("Age")) {
      found.age = parse_delta_seconds(trim(take_until(value, ','))).value_or(found.age);
    }
  }
  return found;
}

// A configured Vary adds to the script's, and a configured Cache-Control gives way to it.
void note_configured(std::span<const Field> configured, const ResponseHead& head,
                     const Defaults& defaults, OtherFields& found) {
  for (const auto& [name, value] : configured) {
    if (equals_ignoring_case(name, "Vary")) note_vary(value, found);
  }
  const bool has_own = std::ranges::any_of(head.fields, [](const Field& field) {
    return equals_ignoring_case(field.name, "Cache-Control");
  });
  if (has_own) return;
  const Directives added = read_directives(configured);
  found.forbid_sharing |=
      added.no_store || added.is_private || (added.no_cache && !defaults.ignore_no_cache);
}

// Section 4.2.4: s-maxage forbids stale answers too, unless the page itself allows them.
Duration stale_window(const Directives& directives, const Defaults& defaults) {
  if (directives.must_revalidate) return {};
  if (directives.stale_while_revalidate) return *directives.stale_while_revalidate;
  return directives.s_maxage ? Duration{} : defaults.stale_while_revalidate;
}

}  // namespace

std::optional<Freshness> freshness_of(const ResponseHead& head, bool is_anonymous,
                                      const Defaults& defaults, Time now, std::time_t unix_now,
                                      std::span<const Field> configured) {
  if (head.status != 200 || !head.accel_redirect.empty()) return std::nullopt;
  const Directives directives = read_directives(head.fields);
  if (directives.no_store || directives.is_private) return std::nullopt;
  OtherFields others = read_other_fields(head.fields, unix_now);
  note_configured(configured, head, defaults, others);
  if (others.forbid_sharing) return std::nullopt;
  std::ranges::sort(others.vary);
  others.vary.erase(std::unique(others.vary.begin(), others.vary.end()), others.vary.end());

  std::optional<seconds> stated = directives.s_maxage ? directives.s_maxage : directives.max_age;
  const bool says_no_cache = directives.no_cache || (!stated && others.pragma_no_cache);
  if (says_no_cache && !defaults.ignore_no_cache) return std::nullopt;
  // Beside no-cache, Expires only says the same to older caches.
  if (!stated && !says_no_cache) stated = others.expires_in;
  if (!stated && !is_anonymous) return std::nullopt;

  const Duration lifetime = stated ? *stated : defaults.ttl;
  if (lifetime <= others.age) return std::nullopt;
  const Time born_at = now - others.age;
  return Freshness{.born_at = born_at,
                   .stale_at = born_at + lifetime,
                   .useless_at = born_at + lifetime + stale_window(directives, defaults),
                   .is_for_anonymous = !stated,
                   .vary = std::move(others.vary)};
}

}  // namespace velocity::cache
