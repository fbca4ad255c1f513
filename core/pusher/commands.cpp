#include "core/pusher/commands.h"

#include "core/push/form.h"
#include "core/pusher/digests.h"
#include "core/pusher/json.h"
#include "core/pusher/names.h"

namespace velocity::pusher {
namespace {

Result<Command> parse_client_event(std::string name, const Json& message) {
  if (!is_event_name(name)) return fail("The event's name is invalid");
  auto channel = message["channel"].string();
  if (!channel) return fail("A client event needs a channel");
  const std::string_view data = message["data"].text();
  return ClientEvent{std::move(name), std::move(*channel), std::string{data.empty() ? "{}" : data}};
}

// `auth` is the key, a colon and the signature.
bool is_signed_by(const PusherSettings& settings, std::string_view auth, std::string_view text) {
  const std::size_t colon = auth.rfind(':');
  return colon != std::string_view::npos && auth.substr(0, colon) == settings.key &&
         is_signature(auth.substr(colon + 1), text, settings.secret);
}

Result<User> parse_user(std::string_view text, std::string_view source, std::string_view id_name) {
  if (text.size() > kUserDataBytesMax) {
    return fail("{} is larger than {} bytes", source, kUserDataBytesMax);
  }
  const Json data = Json::parse(text);
  const Json id = data[id_name];
  User user{id.string().value_or(""), std::string{data["user_info"].text()}};
  // Some libraries pass a database's key on as a number.
  if (parse_number<std::int64_t>(id.text())) user.id = id.text();
  if (!is_user_id(user.id)) {
    return fail("{} needs a {} of 1 to {} bytes", source, id_name, kNameBytesMax);
  }
  if (user.info.empty()) user.info = "null";
  return user;
}

}  // namespace

tl::expected<unsigned, Closure> parse_protocol_version(std::string_view query) {
  for (const auto& [name, value] : push::parse_form(query)) {
    if (name != "protocol") continue;
    const auto version = parse_number<unsigned>(value);
    if (!version) {
      return tl::unexpected{Closure{Code::kInvalidVersion, "The protocol's version is no number"}};
    }
    if (*version >= 5 && *version <= kProtocolVersion) return *version;
    return tl::unexpected{Closure{Code::kUnsupportedVersion, "Only versions 5 to 7 are supported"}};
  }
  return kProtocolVersion;
}

Result<Command> parse_command(std::string_view message) {
  const Json whole = Json::parse(message);
  auto event = whole["event"].string();
  if (!event) return fail("A message must be a JSON object with an event");
  if (*event == "pusher:ping") return Ping{};
  if (*event == "pusher:pong") return Pong{};
  if (event->starts_with("client-")) return parse_client_event(std::move(*event), whole);

  // Some clients encode their data twice, as the server does.
  const auto encoded = whole["data"].string();
  const Json data = encoded ? Json::parse(*encoded) : whole["data"];
  const auto text_of = [&data](std::string_view name) { return data[name].string().value_or(""); };
  if (*event == "pusher:signin") return SignIn{text_of("auth"), text_of("user_data")};
  if (*event == "pusher:unsubscribe") return Unsubscribe{text_of("channel")};
  if (*event != "pusher:subscribe") return fail("The name of a client event starts with client-");

  Subscribe subscribe{text_of("channel"), text_of("auth"), text_of("channel_data")};
  if (!is_channel_name(subscribe.channel)) {
    return fail("A channel's name is 1 to {} letters, digits and _-=@,.;", kNameBytesMax);
  }
  return subscribe;
}

bool is_authorized(const Subscribe& command, std::string_view socket_id,
                   const PusherSettings& settings) {
  const std::string text =
      fmt::format("{}:{}{}{}", socket_id, command.channel, command.channel_data.empty() ? "" : ":",
                  command.channel_data);
  return is_signed_by(settings, command.auth, text);
}

bool is_authorized(const SignIn& command, std::string_view socket_id,
                   const PusherSettings& settings) {
  return is_signed_by(settings, command.auth,
                      fmt::format("{}::user::{}", socket_id, command.user_data));
}

Result<User> user_of(const Subscribe& command) {
  return parse_user(command.channel_data, "channel_data", "user_id");
}

Result<User> user_of(const SignIn& command) {
  return parse_user(command.user_data, "user_data", "id");
}

}  // namespace velocity::pusher
