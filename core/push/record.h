// What a hub's log holds. Only the hub's faces know what a record's bytes mean, and they trust
// none: PHP or another server may have written them.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace velocity::push {

// The numbers travel between servers.
enum class Kind : std::uint8_t {
  kMercureUpdate = 1,  // A Message.
  kPusherEvent = 2,    // A Message.
  kPusherState = 3,    // What its origin says of its own subscribers: occupancy and presence.
  // These two concern every space of Pusher's.
  kOriginGone = 4,     // Its origin is the one that has gone.
  kAnnounceAgain = 5,  // Asks every instance for its whole state.
};

constexpr bool is_kind(std::uint8_t number) { return number >= 1 && number <= 5; }

struct Origin {
  static constexpr std::uint64_t kWholeServer = 0;  // As the process of one that has gone.

  std::uint64_t server = 0;   // Random, and new at each start of a supervisor.
  std::uint64_t process = 0;  // A pid there.

  [[nodiscard]] bool covers(const Origin& other) const {
    return server == other.server && (process == kWholeServer || process == other.process);
  }
  auto operator<=>(const Origin&) const = default;
};

struct Record {
  Kind kind = Kind::kMercureUpdate;
  std::uint64_t space = 0;  // As in the settings of its face.
  Origin origin;
  std::string_view bytes;
  // Its position in the log of its origin's server, which stays with it on other servers. Leave it
  // 0 in a new record: reading fills it in.
  std::uint64_t sequence = 0;
  std::uint64_t appended_at_ms = 0;  // Unix time, which this server's log sets.
};

}  // namespace velocity::push
