#include "core/pusher/events.h"

#include "core/pusher/json.h"
#include "core/pusher/names.h"

namespace velocity::pusher::events {
namespace {

// `data` is JSON.
std::string event_frame(std::string_view name, std::string_view data, std::string_view channel = {},
                        std::string_view user_id = {}) {
  auto event = JsonWriter::object();
  event.add("event", quote(name));
  if (!channel.empty()) event.add("channel", quote(channel));
  if (!user_id.empty()) event.add("user_id", quote(user_id));
  return make_frame(Opcode::kText, event.add("data", data).text());
}

// The data of most events is JSON within a string.
std::string encoded_twice(const JsonWriter& data) { return quote(data.text()); }

std::string describe_presence(const Occupancy::Members& members) {
  auto ids = JsonWriter::array();
  auto infos = JsonWriter::object();
  for (const auto& [id, member] : members) {
    ids.add(quote(id));
    infos.add(id, member.info);
  }
  return JsonWriter::object()
      .add("ids", ids.text())
      .add("hash", infos.text())
      .add("count", std::to_string(members.size()))
      .text();
}

}  // namespace

std::string connection_established(std::string_view socket_id) {
  auto data = JsonWriter::object();
  data.add("socket_id", quote(socket_id));
  data.add("activity_timeout", std::to_string(kActivityTimeout.count()));
  return event_frame("pusher:connection_established", encoded_twice(data));
}

std::string pong() { return event_frame("pusher:pong", quote("{}")); }

std::string error(std::string_view message, std::optional<Code> code) {
  auto data = JsonWriter::object();
  data.add("code", code ? std::to_string(static_cast<int>(*code)) : "null");
  return event_frame("pusher:error", data.add("message", quote(message)).text());
}

std::string closing(const Closure& closure, unsigned protocol_version) {
  std::string frames = protocol_version < 6 ? error(closure.reason, closure.code) : "";
  frames += make_close_frame(closure);
  return frames;
}

std::string signin_success(std::string_view user_data) {
  return event_frame("pusher:signin_success",
                     JsonWriter::object().add("user_data", quote(user_data)).text());
}

std::string subscription_succeeded(std::string_view channel, const Occupancy& occupancy) {
  auto data = JsonWriter::object();
  if (is_presence_channel(channel)) {
    data.add("presence", describe_presence(occupancy.members(channel)));
  }
  return event_frame("pusher_internal:subscription_succeeded", encoded_twice(data), channel);
}

std::string subscription_error(std::string_view channel, std::string_view message, int status) {
  auto data = JsonWriter::object();
  data.add("type", quote(status == 401 ? "AuthError" : "SubscriptionError"));
  data.add("error", quote(message)).add("status", std::to_string(status));
  return event_frame("pusher:subscription_error", data.text(), channel);
}

std::string member_change(const MemberChange& change) {
  auto data = JsonWriter::object();
  data.add("user_id", quote(change.user_id));
  if (change.info) data.add("user_info", *change.info);
  return event_frame(
      change.info ? "pusher_internal:member_added" : "pusher_internal:member_removed",
      encoded_twice(data), change.channel);
}

std::string cache_miss(std::string_view channel) {
  return event_frame("pusher:cache_miss", quote("{}"), channel);
}

bool is_deliverable(const push::Message& message) {
  return is_event_name(message.event) &&
         (!message.is_client_event || !Json::parse(message.data).text().empty());
}

std::string published(const push::Message& message, std::string_view channel) {
  if (!message.is_client_event) return event_frame(message.event, quote(message.data), channel);
  return event_frame(message.event, message.data, channel, message.user_id);
}

}  // namespace velocity::pusher::events
