// What the server sends to a client, each as a whole frame.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/push/message.h"
#include "core/pusher/occupancy.h"
#include "core/pusher/websocket.h"

namespace velocity::pusher::events {

std::string connection_established(std::string_view socket_id);
std::string pong();
std::string error(std::string_view message, std::optional<Code> code = {});
// The close frame. Before version 6 an error goes ahead of it.
std::string closing(const Closure& closure, unsigned protocol_version);
std::string signin_success(std::string_view user_data);

std::string subscription_succeeded(std::string_view channel, const Occupancy& occupancy);
// Not in the protocol's text. pusher-js hands it to the channel's listeners, where error() is lost.
std::string subscription_error(std::string_view channel, std::string_view message, int status);
std::string member_change(const MemberChange& change);
std::string cache_miss(std::string_view channel);

// Whether a message from the log can be sent as an event.
bool is_deliverable(const push::Message& message);
std::string published(const push::Message& message, std::string_view channel);

}  // namespace velocity::pusher::events
