// The hub's Pusher face. The input's first line says what the rest is:
//   frames   what a client sends after the handshake
//   message  one of its messages
//   api      a method, a path below /apps/1/ and a query, each on a line, and a body
//   state    a line for each record: its origin as a digit, and its bytes
#include <fmt/core.h>

#include <set>

#include "core/pusher/api_answers.h"
#include "core/pusher/commands.h"
#include "core/pusher/digests.h"
#include "core/pusher/events.h"
#include "core/pusher/json.h"
#include "core/pusher/names.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

const PusherSettings& pusher_settings() {
  static const PusherSettings settings{.id = "1", .key = "key", .secret = "secret"};
  return settings;
}

struct WebSocketReading {
  std::vector<pusher::Received> received;
  std::optional<pusher::Code> fault;
  bool is_idle = false;

  bool operator==(const WebSocketReading&) const = default;
};

WebSocketReading read_websocket(std::string_view input, std::size_t piece_bytes) {
  WebSocketReading reading;
  pusher::FrameReader reader;
  while (!input.empty()) {
    std::string_view piece = input.substr(0, piece_bytes);
    input.remove_prefix(piece.size());
    while (true) {
      const auto outcome = reader.next(piece);
      if (!outcome) return {std::move(reading.received), outcome.error().code};
      if (!*outcome) break;
      const bool is_text = (*outcome)->opcode == pusher::Opcode::kText;
      REQUIRE((*outcome)->payload.size() <= (is_text ? pusher::kClientMessageBytesMax : 125));
      reading.received.push_back(**outcome);
    }
    REQUIRE(piece.empty());
  }
  reading.is_idle = reader.is_idle();
  return reading;
}

// That of a frame from the server.
pusher::Json event_in(std::string_view frame) {
  const auto length = static_cast<unsigned char>(frame.at(1));
  const std::size_t extension_bytes = length == 127 ? 8 : 2;
  const auto event = pusher::Json::parse(frame.substr(2 + (length < 126 ? 0 : extension_bytes)));
  REQUIRE(event["event"].string().has_value());
  return event;
}

void check_pusher_frames(std::string_view input) {
  const WebSocketReading whole = read_websocket(input, input.size());
  for (const std::size_t piece_bytes : {1, 7, 4097}) {
    REQUIRE(read_websocket(input, piece_bytes) == whole);
  }
}

void check_pusher_message(std::string_view input) {
  const auto command = pusher::parse_command(input);
  if (!command) return;
  if (const auto* subscribe = std::get_if<pusher::Subscribe>(&*command)) {
    REQUIRE(!pusher::is_authorized(*subscribe, "1.2", pusher_settings()));
    if (const auto user = pusher::user_of(*subscribe)) {
      const std::string frame =
          pusher::events::member_change({subscribe->channel, user->id, user->info});
      const std::string data = event_in(frame)["data"].string().value();
      REQUIRE(pusher::Json::parse(data)["user_id"].string() == user->id);
    }
  } else if (const auto* sign_in = std::get_if<pusher::SignIn>(&*command)) {
    REQUIRE(!pusher::is_authorized(*sign_in, "1.2", pusher_settings()));
    if (const auto user = pusher::user_of(*sign_in)) REQUIRE(pusher::is_user_id(user->id));
  } else if (const auto* event = std::get_if<pusher::ClientEvent>(&*command)) {
    const push::Message message{
        .data = event->data, .event = event->name, .user_id = "sender", .is_client_event = true};
    REQUIRE(pusher::events::is_deliverable(message));
    const std::string frame = pusher::events::published(message, "presence-room");
    const pusher::Json sent = event_in(frame);
    REQUIRE(sent["event"].string().value().starts_with("client-"));
    REQUIRE(sent["user_id"].string() == "sender" && sent["data"].text() == event->data);
  }
}

// It is tried as it is, and then with the signature that no fuzzer would find.
void check_pusher_api(std::string_view input) {
  const std::string_view method = take_input_line(input);
  const std::string path = fmt::format("/apps/1/{}", take_input_line(input));
  const std::string_view more = take_input_line(input);
  REQUIRE(!pusher::parse_api_call({method, path, more, input}, pusher_settings(), 0));

  std::string query = fmt::format("auth_key=key&auth_timestamp=0&auth_version=1.0&body_md5={}{}{}",
                                  pusher::md5_in_hex(input).value(), more.empty() ? "" : "&", more);
  const std::string text = fmt::format("{}\n{}\n{}", method, path, query);
  query.insert(0, fmt::format("auth_signature={}&", pusher::signature_of(text, "secret").value()));
  const auto call = pusher::parse_api_call({method, path, query, input}, pusher_settings(), 0);
  if (!call) return REQUIRE(call.error().status >= 400 && is_one_line(call.error().cause));

  for (const pusher::Trigger& trigger : call->triggers) {
    const push::Message message = trigger.message();
    REQUIRE(push::check_message(message) && pusher::events::is_deliverable(message));
    const std::string frame = pusher::events::published(message, trigger.channels.at(0));
    REQUIRE(event_in(frame)["data"].string() == trigger.data);
  }
  const pusher::Occupancy empty{[](const pusher::MemberChange&) {}};
  const std::string answer = pusher::answer_query(
      call->query, empty, [](std::string_view) { return std::optional<pusher::CachedData>{}; });
  REQUIRE(pusher::Json::parse(answer).is_object());
}

void check_pusher_state(std::string_view input) {
  std::set<std::pair<std::string, std::string>> members;  // As clients have been told.
  pusher::Occupancy occupancy{[&members](const pusher::MemberChange& change) {
    const std::pair<std::string, std::string> member{change.channel, change.user_id};
    REQUIRE(change.info ? members.insert(member).second : members.erase(member) == 1);
  }};
  while (!input.empty()) {
    std::string_view line = take_input_line(input);
    const push::Origin origin{1, 1 + static_cast<unsigned char>(take_byte(line)) % 4U};
    const auto state = pusher::decode_state(line);
    if (!state) continue;
    REQUIRE(pusher::decode_state(pusher::encode_state(*state)) == state);
    if (const auto* report = std::get_if<pusher::Report>(&*state)) occupancy.apply(origin, *report);
  }
  occupancy.remove({1, push::Origin::kWholeServer});
  REQUIRE(members.empty() && occupancy.channels().empty() && occupancy.origins().empty());
  REQUIRE(occupancy.public_channels() == 0);
}

}  // namespace

void fuzz_pusher(std::string_view input) {
  const std::string_view part = take_input_line(input);
  if (part == "frames") return check_pusher_frames(input);
  if (part == "message") return check_pusher_message(input);
  if (part == "api") return check_pusher_api(input);
  if (part == "state") return check_pusher_state(input);
}

}  // namespace velocity::fuzz
