// The bytes of a record of Kind::kPusherState. They travel between servers, and so have a version.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/push/record.h"

namespace velocity::pusher {

// What an instance says of its own subscribers. Each entry states how things are now, and not how
// they have changed, so it does no harm to hear one twice. An announcement is a run of reports
// which together state everything. It owns none of its text.
struct Report {
  struct Subscriptions {
    std::string_view channel;
    std::uint32_t count;

    bool operator==(const Subscriptions&) const = default;
  };
  struct Membership {
    std::string_view channel;
    std::string_view user_id;
    std::string_view info;  // JSON, or empty if the user has no connection there.

    bool operator==(const Membership&) const = default;
  };

  bool opens_announcement = false;
  bool closes_announcement = false;
  // With the close: all instances that have subscribers, if this one knows them.
  std::optional<std::vector<push::Origin>> roster;
  std::vector<Subscriptions> subscriptions;
  std::vector<Membership> memberships;

  bool operator==(const Report&) const = default;
};

// Every instance is to close that user's connections.
struct Termination {
  std::string_view user_id;

  bool operator==(const Termination&) const = default;
};

using State = std::variant<Report, Termination>;

std::string encode_state(const State& state);
// All names that it returns are valid, and point into `bytes`.
std::optional<State> decode_state(std::string_view bytes);

}  // namespace velocity::pusher
