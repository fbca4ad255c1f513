#include "core/cache/freshness.h"

#include "core/cache/directives.h"
#include "core/cache/fields.h"
#include "core/http/date.h"

namespace velocity::cache {
namespace {

using std::chrono::seconds;

// What the fields besides Cache-Control say.
struct OtherFields {
  bool forbid_sharing = false;
  bool pragma_no_cache = false;
  std::optional<seconds> expires_in;
  std::optional<seconds> ttl;
  seconds age{};
  std::vector<std::string> vary;
  std::vector<TagHash> tags;
};

void note_vary(std::string_view list, OtherFields& found) {
  while (!list.empty()) {
    std::string name{trim(take_until(list, ','))};
    std::ranges::transform(name, name.begin(), to_lower);
    found.forbid_sharing |= name == "*";
    if (!name.empty()) found.vary.push_back(std::move(name));
  }
}

seconds time_until(std::time_t then, std::time_t unix_now) {
  return seconds{
      std::clamp<std::time_t>(then - unix_now, 0, std::numeric_limits<std::int32_t>::max())};
}

// As in nginx: seconds, or a time after an "@". Anything else counts as absent.
std::optional<seconds> read_accel_expires(std::string_view value, std::time_t unix_now) {
  if (!value.starts_with('@')) return parse_delta_seconds(value);
  const auto then = parse_number<std::uint32_t>(value.substr(1));
  return then ? std::optional{time_until(*then, unix_now)} : std::nullopt;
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
      // Section 5.3: a date that is malformed lies in the past.
      found.expires_in = std::min(time_until(parse_http_date(value).value_or(0), unix_now),
                                  found.expires_in.value_or(seconds::max()));
    } else if (is(kTtlField)) {
      found.ttl = parse_delta_seconds(value).value_or(seconds::zero());
    } else if (contains_ignoring_case(kTagFields, field.name)) {
      hash_tags(value, found.tags);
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

struct Lifetime {
  Duration length{};
  bool is_for_anonymous = false;
};

// Zero for a response that must not be kept.
Lifetime lifetime_of(const ResponseHead& head, const Directives& directives,
                     const OtherFields& others, const Defaults& defaults, std::time_t unix_now) {
  const bool says_private = directives.no_store || directives.is_private;
  // It is there to tell this cache something else than browsers are told.
  if (const auto given = read_accel_expires(head.accel_expires, unix_now))
    return {*given, says_private};
  if (says_private) return {};

  std::optional<seconds> stated = directives.s_maxage ? directives.s_maxage : directives.max_age;
  const bool says_no_cache = directives.no_cache || (!stated && others.pragma_no_cache);
  if (says_no_cache && !defaults.ignore_no_cache) return {};
  // Beside no-cache, Expires only says the same to older caches.
  if (!stated && !says_no_cache) stated = others.expires_in;
  if (stated) return {*stated};

  if (head.status != 200) return {};
  return {defaults.ttl == Duration::zero() && others.ttl ? *others.ttl : defaults.ttl, true};
}

}  // namespace

std::optional<Freshness> freshness_of(const ResponseHead& head, bool is_anonymous,
                                      const Defaults& defaults, Time now, std::time_t unix_now,
                                      std::span<const Field> configured) {
  const bool has_kept_status = head.status == 200 || head.status == 301 || head.status == 404;
  if (!has_kept_status || !head.accel_redirect.empty()) return std::nullopt;
  const Directives directives = read_directives(head.fields);
  OtherFields others = read_other_fields(head.fields, unix_now);
  note_configured(configured, head, defaults, others);
  if (others.forbid_sharing) return std::nullopt;
  std::ranges::sort(others.vary);
  others.vary.erase(std::unique(others.vary.begin(), others.vary.end()), others.vary.end());

  const Lifetime lifetime = lifetime_of(head, directives, others, defaults, unix_now);
  if (lifetime.is_for_anonymous && !is_anonymous) return std::nullopt;
  const Time born_at = now - others.age;
  const Time limit = others.ttl ? now + *others.ttl : kNever;
  const Time stale_at = std::min(born_at + lifetime.length, limit);
  if (stale_at <= now) return std::nullopt;
  return Freshness{.born_at = born_at,
                   .stale_at = stale_at,
                   .useless_at = std::min(stale_at + stale_window(directives, defaults), limit),
                   .is_for_anonymous = lifetime.is_for_anonymous,
                   .vary = std::move(others.vary),
                   .tags = std::move(others.tags)};
}

}  // namespace velocity::cache
