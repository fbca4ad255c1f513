#include "instances/server/cache/page.h"

#include <fmt/format.h>

#include <array>

#include "core/cache/fields.h"
#include "core/cache/ignored_query.h"
#include "core/codec/conditions.h"
#include "core/http/date.h"
#include "core/http/syntax.h"
#include "instances/server/cache/response_cache.h"

namespace velocity::cache {
namespace {

std::shared_ptr<const FileContent> share_bytes(std::string bytes) {
  bytes.shrink_to_fit();
  return std::make_shared<FileContent>(FileContent{.bytes = std::move(bytes)});
}

}  // namespace

PageHead::PageHead(const ResponseHead& head, std::time_t unix_now)
    : status_{head.status}, modified_{unix_now} {
  for (const Field& field : head.fields) {
    const auto is = [&](std::string_view name) { return equals_ignoring_case(field.name, name); };
    if (is("Age") || is(kStatusField) || is(kRequestIdField) || is_for_the_cache(field)) continue;
    fields_.push_back(text_.copy(field));
    if (is("ETag")) etag_ = fields_.back().value;
    if (is("Last-Modified")) modified_ = parse_http_date(field.value).value_or(unix_now);
  }
}

void PageHead::ensure_etag(std::string_view body) {
  if (!etag_.empty() || status_ != 200) return;
  etag_ = text_.copy(fmt::format("W/\"{:x}\"", std::hash<std::string_view>{}(body)));
  fields_.push_back({"ETag", etag_});
}

bool PageHead::is_known_to(const RequestHead& request) const {
  if (status_ != 200) return false;  // RFC 9110, section 13.2.1.
  const std::string_view tag = etag_.substr(etag_.starts_with("W/") ? 2 : 0);
  return check_preconditions(request, {tag, modified_}) == Precondition::kNotModified;
}

// RFC 9110, section 15.4.5.
void reduce_to_not_modified(std::vector<Field>& fields) {
  constexpr auto kKept =
      std::to_array<std::string_view>({"Cache-Control", "Content-Location", "ETag", "Expires",
                                       "Last-Modified", "Vary", "Age", kStatusField});
  std::erase_if(fields,
                [&](const Field& field) { return !contains_ignoring_case(kKept, field.name); });
}

void restore_ignored_query(std::string_view ignored, std::string_view host,
                           std::vector<Field>& fields, std::string& text) {
  if (ignored.empty()) return;
  const auto location = std::ranges::find_if(
      fields, [](const Field& field) { return equals_ignoring_case(field.name, "Location"); });
  if (location == fields.end()) return;
  if (auto restored = restore_query(location->value, ignored, host)) {
    text = std::move(*restored);
    location->value = text;
  }
}

Page::Page(ResponseCache& cache, PageHead head, std::string body)
    : head_{std::move(head)},
      body_{cache.compression(), share_bytes(std::move(body)),
            [this, &cache](std::size_t bytes) { cache.charge(*this, bytes); }} {
  head_.ensure_etag(body_.content()->bytes);
}

std::size_t Page::bytes() const { return sizeof *this + head_.bytes() + body_.bytes(); }

void Page::answer(Exchange& exchange, CacheStatus status, Duration age,
                  std::string_view ignored_query) const {
  exchange.record().kind = RequestKind::kCache;
  exchange.record().cache = status;

  const fmt::format_int seconds{age / std::chrono::seconds{1}};
  static std::vector<Field> fields;  // Kept only for its capacity.
  fields.assign(head_.fields().begin(), head_.fields().end());
  fields.push_back({"Age", {seconds.data(), seconds.size()}});
  fields.push_back({kStatusField, kCacheStatusNames[static_cast<std::size_t>(status)]});
  std::string location;
  restore_ignored_query(ignored_query, exchange.request().host, fields, location);
  const bool is_known = head_.is_known_to(exchange.request());
  if (is_known) reduce_to_not_modified(fields);
  body_.send(exchange, {.status = is_known ? 304 : head_.status(), .fields = fields});
}

}  // namespace velocity::cache
