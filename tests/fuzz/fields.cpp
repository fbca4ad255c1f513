// What header fields mean. The input is a file's size on one line, and then "Name: value" lines.
#include <fmt/core.h>

#include <array>

#include "core/cache/directives.h"
#include "core/cache/freshness.h"
#include "core/cache/ignored_query.h"
#include "core/cache/purge_request.h"
#include "core/cache/visit.h"
#include "core/codec/conditions.h"
#include "core/codec/forwarded.h"
#include "core/codec/ranges.h"
#include "core/compression/entity_tags.h"
#include "core/http/date.h"
#include "core/purge/message.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

constexpr Validators kCurrent{"\"5f-1a\"", 784111777};  // Sun, 06 Nov 1994 08:49:37 GMT

RequestHead with_field(RequestHead head, Field field) {
  head.fields.push_back(field);
  return head;
}

// `text` is in lower case.
bool mentions(const RequestHead& head, std::string_view name, std::string_view text) {
  return std::ranges::any_of(head.fields, [&](const Field& field) {
    std::string value{field.value};
    std::ranges::transform(value, value.begin(), to_lower);
    return equals_ignoring_case(field.name, name) && holds_text(value, text);
  });
}

void check_ranges(std::string_view field, std::uint64_t size) {
  const auto ranges = select_ranges(field, size);
  if (!ranges || ranges->empty()) return;
  REQUIRE(ranges->size() <= kRangesMax);
  std::uint64_t bytes_left = size;
  std::string spelt_out = "bytes=";
  for (const auto& [offset, length] : *ranges) {
    REQUIRE(length > 0 && offset < size && length <= size - offset);
    REQUIRE(length <= bytes_left);
    bytes_left -= length;
    spelt_out += fmt::format("{}-{},", offset, offset + length - 1);
  }
  REQUIRE(select_ranges(spelt_out, size) == ranges);
}

void check_date(std::string_view text) {
  constexpr std::time_t kYear1000 = -30610224000;
  constexpr std::time_t kYear10000 = 253402300800;
  const auto time = parse_http_date(text);
  if (time && *time >= kYear1000 && *time < kYear10000) {
    REQUIRE(parse_http_date(format_http_date(*time)) == time);
  }
}

void check_conditions(const RequestHead& head) {
  const Precondition outcome = check_preconditions(head, kCurrent);
  if (outcome == Precondition::kFailed) {
    REQUIRE(head.find("If-Match") || head.find("If-Unmodified-Since"));
  } else if (head.find("If-Match")) {
    REQUIRE(mentions(head, "If-Match", "5f-1a") || mentions(head, "If-Match", "*"));
  }
  if (outcome == Precondition::kNotModified && head.find("If-None-Match")) {
    REQUIRE(mentions(head, "If-None-Match", "5f-1a") || mentions(head, "If-None-Match", "*"));
  }
  if (held_coding(head, kCurrent.etag)) REQUIRE(outcome != Precondition::kPassed);
  REQUIRE(check_preconditions(with_field(head, {"If-None-Match", kCurrent.etag}), kCurrent) !=
          Precondition::kPassed);
  // RFC 9110, section 13.1.5.
  if (head.find("If-Range").value_or("").starts_with("W/"))
    REQUIRE(!if_range_holds(head, kCurrent));
}

void check_tag(std::string_view etag) {
  if (const auto unmarked = unmark_tags(etag)) REQUIRE(unmarked->size() < etag.size());
  if (const auto unmarked = unmark_webdav_if(etag)) REQUIRE(unmarked->size() < etag.size());
  if (etag.starts_with("W/")) return;
  for (const Coding coding : kCodings) {
    const std::string marked = mark_tag(etag, coding);
    REQUIRE(mark_on(marked, etag) == coding);
    if (!is_one_of(',', etag)) REQUIRE(unmark_tags(marked) == etag);
  }
}

void check_codings(const RequestHead& head) {
  const AcceptedCodings accepted{head};
  for (const Coding coding : accepted) {
    REQUIRE(std::ranges::count(accepted, coding) == 1);
    REQUIRE(mentions(head, "Accept-Encoding", coding_name(coding)) ||
            mentions(head, "Accept-Encoding", "*"));
  }
  REQUIRE(
      AcceptedCodings{with_field(head, {"Accept-Encoding", "br;q=0, zstd;q=0, gzip;q=0"})}.empty());
}

void check_forwarded(const RequestHead& head) {
  static const std::array kTrusted{*AddressRange::parse("10.0.0.0/8"),
                                   *AddressRange::parse("fd00::/7")};
  const Forwarded found = read_forwarded(head, kTrusted);
  if (!found.address.empty()) {
    REQUIRE(parse_address(found.address).has_value());
    const RequestHead respelt = with_field({}, {"X-Forwarded-For", found.address});
    REQUIRE(read_forwarded(respelt, kTrusted).address == found.address);
  }
  // Nothing that a client sends outweighs what the proxies add.
  const RequestHead proxied = with_field(head, {"X-Forwarded-For", "192.0.2.1, 10.0.0.1"});
  REQUIRE(read_forwarded(proxied, kTrusted).address == "192.0.2.1");
}

void check_cache_visit(const RequestHead& head) {
  static const std::vector<std::string> kSkipped{"Q_sid"};
  static const std::vector<std::string> kIgnored{"_ga"};
  const cache::Cacheability cacheability = cache::cacheability_of(head, kSkipped, kIgnored);
  if (head.find("Authorization")) REQUIRE(cacheability == cache::Cacheability::kBypass);
  const std::string cookies = fmt::format("{}; Q.sid=1", head.find("Cookie").value_or(""));
  REQUIRE(cache::cacheability_of(with_field(head, {"Cookie", cookies}), kSkipped, kIgnored) ==
          cache::Cacheability::kBypass);

  static const std::vector<std::string> kVary{"accept", "cookie"};
  std::string key;
  std::string other_key;
  cache::write_variant_key({head}, kVary, key);
  cache::write_variant_key({with_field(head, {"Accept", ""})}, kVary, other_key);
  REQUIRE(key != other_key);

  const auto target = cache::own_target(head.find("Location").value_or(""), true, head.host);
  REQUIRE(!target || (target->starts_with('/') && !is_one_of('#', *target)));
}

// Here the fields are a response's.
void check_cache_terms(const RequestHead& head) {
  constexpr cache::Defaults kDefaults{std::chrono::seconds{60}, std::chrono::seconds{10}};
  constexpr Time kNow{std::chrono::hours{1}};
  const auto terms_for = [&](const RequestHead& source) {
    return cache::freshness_of({.fields = source.fields}, true, kDefaults, kNow, kCurrent.modified);
  };
  if (const auto freshness = terms_for(head)) {
    REQUIRE(freshness->born_at <= kNow && kNow < freshness->stale_at);
    REQUIRE(freshness->stale_at <= freshness->useless_at);
    REQUIRE(!head.find("Set-Cookie") && std::ranges::count(freshness->vary, "*") == 0);
  }
  // No syntax before it hides a ban on sharing.
  const std::string banning = fmt::format("{}, private", head.find("Cache-Control").value_or(""));
  REQUIRE(!terms_for(with_field(head, {"Cache-Control", banning})));
}

// The field Target stands for the request's.
void check_purges(RequestHead head) {
  head.target = head.find("Target").value_or("/");
  for (const char* method : {"PURGE", "BAN", "PURGETAGS"}) {
    head.method = method;
    const auto purges = cache::read_purge_request(head);
    if (!purges) continue;
    const cache::PurgeMessage message{"name", "/srv", *purges};
    const auto decoded = cache::decode_purge_message(cache::encode_purge_message(message));
    REQUIRE(decoded && (decoded == message || decoded->purges == cache::Purges(1)));

    static cache::PurgeTable table;
    const cache::PurgeTable::Stamp before = table.now();
    for (const cache::Purge& purge : *purges) table.apply(purge);
    if (purges->front().kind == cache::Purge::Kind::kUrl && head.target.starts_with('/') &&
        !holds_text(head.target, "#")) {
      REQUIRE(table.has_purged(head.host, head.target, {}, before));
    }
  }

  const std::vector<std::string> ignored{"utm_*"};
  if (const auto split = cache::split_url(head.target, ignored))
    REQUIRE(split->ignored.starts_with("utm_") && !cache::split_url(split->kept, ignored));
}

// With line ends for its NULs.
void check_purge_message(std::string packet) {
  std::ranges::replace(packet, '\n', '\0');
  if (const auto message = cache::decode_purge_message(packet))
    REQUIRE(std::ranges::all_of(message->purges, &cache::Purge::is_valid));
}

}  // namespace

void fuzz_fields(std::string_view input) {
  check_purge_message(std::string{input});
  const std::uint64_t file_bytes = take_number(input);
  const RequestHead head{
      .method = "GET", .target = "/", .host = "example.test", .fields = read_fields(input)};
  if (const auto range = head.find("Range")) check_ranges(*range, file_bytes);
  if (const auto date = head.find("Date")) check_date(*date);
  if (const auto etag = head.find("ETag")) check_tag(*etag);
  check_conditions(head);
  check_codings(head);
  check_forwarded(head);
  check_cache_visit(head);
  check_cache_terms(head);
  check_purges(head);
}

}  // namespace velocity::fuzz
