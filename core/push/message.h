// What is published, for either face, and its form as a record's bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace velocity::push {

// Asks for the whole history, so no message may have it.
inline constexpr std::string_view kEarliestId = "earliest";

// It owns none of its text.
struct Message {
  std::vector<std::string_view> targets;  // Topics, of which the first is canonical, or channels.
  std::string_view data;
  std::string_view event;  // Pusher's name of the event, or Mercure's type.

  // For Mercure.
  std::string_view id;
  bool is_private = false;
  std::optional<std::uint32_t> retry_ms;

  // For Pusher.
  std::string_view except_socket;  // The connection that does not get it.
  std::string_view user_id;        // Who has sent a client event on a presence channel.
  bool is_client_event = false;    // Then its data is JSON to pass on as it is, and not a string.

  bool operator==(const Message&) const = default;
};

// Whether it is within the limits, and its id and event are fit for a line of an event stream.
// The error's code is EMSGSIZE if something is too large.
Result<> check_message(const Message& message);

std::string encode_message(const Message& message);
// All that it returns pass the check, and point into `bytes`.
std::optional<Message> decode_message(std::string_view bytes);

// A new "urn:uuid:...", of version 7.
std::string make_message_id();
// When an id of that form was made, in Unix milliseconds.
std::optional<std::uint64_t> time_of_message_id(std::string_view id);

}  // namespace velocity::push
