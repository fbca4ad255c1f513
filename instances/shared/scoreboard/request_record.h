// What is known of one request, whatever protocol carried it. The transport opens it and hands it
// to HttpServer::close_record(); whoever answers fills in the rest.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/units.h"
#include "core/http/request.h"
#include "core/http/request_id.h"

namespace velocity {

struct Endpoint {
  std::string address;
  std::uint16_t port = 0;
};

struct Endpoints {
  Endpoint remote;
  Endpoint local;
  bool secure = false;
};

// Who answered. A new kind needs only its name below.
enum class RequestKind : std::uint8_t {
  kServer,  // A refusal, a redirect or a 404.
  kStatic,
  kPhp,
  kAdmin,  // Below /Q/.
  kCache,
  kProxy,
  kPush,
};
inline constexpr auto kRequestKindNames =
    std::to_array<std::string_view>({"server", "static", "php", "admin", "cache", "proxy", "push"});

enum class CacheStatus : std::uint8_t { kNone, kHit, kMiss, kStale };
inline constexpr auto kCacheStatusNames =
    std::to_array<std::string_view>({"", "HIT", "MISS", "STALE"});

// As nginx logs a request whose client left before the answer began.
inline constexpr int kStatusClientLeft = 499;

inline constexpr std::uint16_t kNoApplication = UINT16_MAX;

// How far a request has got with its site's rate limits and passwords, which it may meet twice.
enum class Clearance : std::uint8_t {
  kNone,
  kCounted,  // The limits have let it through.
  kExempt,   // It is the server's own.
};

class ErrorPages;

struct RequestRecord {
  Time began_at = kNever;  // When its first byte came.
  Duration queue_wait{};
  std::uint64_t body_bytes = 0;          // Of the response.
  MadeRequestId made_id{};               // Filled by Exchange::id(), if the client sent none.
  std::unique_ptr<Endpoints> forwarded;  // What a trusted proxy says, if anything.
  std::span<const Field> configured;     // The site's headers for it, until the response ends.
  std::shared_ptr<const ErrorPages> error_pages;  // For answer_status(), if its site has any.
  pid_t worker = 0;
  std::uint16_t application = kNoApplication;  // Its index in the EdgeConfig.
  int status = kStatusClientLeft;
  RequestKind kind = RequestKind::kServer;
  CacheStatus cache = CacheStatus::kNone;
  Clearance clearance = Clearance::kNone;
  bool is_counted = false;
  bool is_logged = true;
  bool may_be_compressed = true;  // A configured header, or a cached page, may rule it out.
  bool script_failed = false;     // By a fatal error, so even a 200 may be half a page.

  [[nodiscard]] bool is_open() const { return began_at != kNever; }
};

}  // namespace velocity
