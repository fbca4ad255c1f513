// The settings of the hub's two faces, which each site has, and the paths that they take.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace velocity {

enum class PushFace : std::uint8_t { kMercure, kPusher };

struct MercureSettings {
  std::string publisher_key;  // A secret for HMAC, or a public key in PEM.
  std::string subscriber_key;
  bool anonymous = false;
  std::vector<std::string> origins;  // Each "*" or "scheme://host[:port]", in lower case.
  // No setting: an application's sites share their topics where this is equal. It is 0 but for a
  // host with settings of its own, and the same on every server.
  std::uint64_t space = 0;

  [[nodiscard]] bool is_on() const {
    return !publisher_key.empty() || !subscriber_key.empty() || anonymous;
  }
};

// Loading sees to it that `id`, `key` and `secret` come together.
struct PusherSettings {
  std::string id;
  std::string key;
  std::string secret;
  std::vector<std::string> origins;        // As for Mercure.
  std::uint64_t space = 0;                 // Likewise.
  unsigned client_events_per_second = 50;  // For each connection. With 0 there are none.
  unsigned members_max = 1000;             // Users in one presence channel.

  [[nodiscard]] bool is_on() const { return !secret.empty(); }
};

struct PushSettings {
  MercureSettings mercure;
  PusherSettings pusher;

  [[nodiscard]] bool is_on() const { return mercure.is_on() || pusher.is_on(); }
  // Nothing if that face is off.
  [[nodiscard]] std::optional<std::uint64_t> space_of(PushFace face) const;
  // For /.well-known/mercure, /app/KEY and all below /apps/ID/. Other keys and ids are the site's.
  [[nodiscard]] std::optional<PushFace> face_at(std::string_view path) const;
};

}  // namespace velocity
