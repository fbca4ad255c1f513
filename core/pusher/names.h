// The names of channels, events, users and sockets, and what a channel's name says about it.
#pragma once

#include <algorithm>
#include <string_view>

#include "core/http/syntax.h"
#include "core/pusher/limits.h"

namespace velocity::pusher {

// Followed by a user's id, it names the channel of that user's connections.
inline constexpr std::string_view kUserChannelPrefix = "#server-to-user-";

enum class ChannelKind { kPublic, kPrivate, kPresence, kUser };

constexpr ChannelKind kind_of(std::string_view channel) {
  if (channel.starts_with("private-")) return ChannelKind::kPrivate;
  if (channel.starts_with("presence-")) return ChannelKind::kPresence;
  return channel.starts_with(kUserChannelPrefix) ? ChannelKind::kUser : ChannelKind::kPublic;
}

constexpr bool is_presence_channel(std::string_view channel) {
  return kind_of(channel) == ChannelKind::kPresence;
}

constexpr bool is_encrypted_channel(std::string_view channel) {
  return channel.starts_with("private-encrypted-");
}

constexpr bool is_cache_channel(std::string_view channel) {
  return channel.starts_with("cache-") || channel.starts_with("private-cache-") ||
         channel.starts_with("private-encrypted-cache-") || channel.starts_with("presence-cache-");
}

constexpr bool is_user_id(std::string_view id) { return !id.empty() && id.size() <= kNameBytesMax; }

// One that needs a signature has no colon, which separates the parts of what is signed.
constexpr bool is_channel_name(std::string_view name) {
  if (kind_of(name) == ChannelKind::kUser) {
    return is_user_id(name.substr(kUserChannelPrefix.size()));
  }
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "_-=@,.;"); };
  return !name.empty() && name.size() <= kNameBytesMax && std::ranges::all_of(name, fits);
}

// Those of the protocol itself are not for publishers.
constexpr bool is_event_name(std::string_view name) {
  return !name.empty() && name.size() <= kNameBytesMax && std::ranges::none_of(name, is_control) &&
         !name.starts_with("pusher:") && !name.starts_with("pusher_internal:");
}

constexpr bool is_socket_id(std::string_view id) {
  const auto is_number = [](std::string_view part) {
    return !part.empty() && part.size() <= kNameBytesMax && std::ranges::all_of(part, is_digit);
  };
  return is_number(take_until(id, '.')) && is_number(id);
}

}  // namespace velocity::pusher
