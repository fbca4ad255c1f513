// A stored response, and the answers that are made from it.
#pragma once

#include <ctime>
#include <memory>
#include <string>
#include <vector>

#include "core/cache/store.h"
#include "instances/server/compression/compressed_body.h"
#include "instances/server/exchange/copies.h"

namespace velocity::cache {

class ResponseCache;

inline constexpr std::string_view kStatusField = "X-Cache";

// A page's head, which is known before its body.
class PageHead {
 public:
  PageHead(const ResponseHead& head, std::time_t unix_now);

  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] std::span<const Field> fields() const { return fields_; }
  [[nodiscard]] std::size_t bytes() const { return text_.bytes() + sizeof(Field) * fields_.size(); }

  // For a page that came without one. It is the same in every instance.
  void ensure_etag(std::string_view body);
  // Whether the client's own copy is still good (RFC 9111, section 4.3.2).
  [[nodiscard]] bool is_known_to(const RequestHead& request) const;

 private:
  int status_;
  TextCopies text_;
  std::vector<Field> fields_;
  std::string_view etag_;
  std::time_t modified_;
};

// Leaves the fields that belong in a 304.
void reduce_to_not_modified(std::vector<Field>& fields);

// Gives a redirect the parameters that its script did not see. `text` keeps the new value.
void restore_ignored_query(std::string_view ignored, std::string_view host,
                           std::vector<Field>& fields, std::string& text);

class Page final : public Store::Content {
 public:
  Page(ResponseCache& cache, PageHead head, std::string body);

  [[nodiscard]] std::size_t bytes() const;
  void answer(Exchange& exchange, CacheStatus status, Duration age,
              std::string_view ignored_query) const;

 private:
  PageHead head_;
  CompressedBody body_;
};

}  // namespace velocity::cache
