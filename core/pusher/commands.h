// What a client sends over its WebSocket, and the authorizations within it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/result.h"
#include "core/pusher/websocket.h"
#include "core/routing/push_settings.h"

namespace velocity::pusher {

inline constexpr unsigned kProtocolVersion = 7;

// The one that the handshake's query names, if this server speaks it.
tl::expected<unsigned, Closure> parse_protocol_version(std::string_view query);

struct Ping {};
struct Pong {};

struct Subscribe {
  std::string channel;
  std::string auth;
  std::string channel_data;
};

struct Unsubscribe {
  std::string channel;
};

struct SignIn {
  std::string auth;
  std::string user_data;
};

struct ClientEvent {
  std::string name;
  std::string channel;
  std::string data;  // JSON.
};

using Command = std::variant<Ping, Pong, Subscribe, Unsubscribe, SignIn, ClientEvent>;

// An error's message is for the client.
Result<Command> parse_command(std::string_view message);

struct User {
  std::string id;
  std::string info;  // JSON.
};

// Whether the application has signed it for that connection.
bool is_authorized(const Subscribe& command, std::string_view socket_id,
                   const PusherSettings& settings);
bool is_authorized(const SignIn& command, std::string_view socket_id,
                   const PusherSettings& settings);

// From `channel_data` and from `user_data`.
Result<User> user_of(const Subscribe& command);
Result<User> user_of(const SignIn& command);

}  // namespace velocity::pusher
