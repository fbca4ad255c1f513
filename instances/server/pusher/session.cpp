#include "instances/server/pusher/session.h"

#include "core/pusher/names.h"

namespace velocity::pusher {
namespace {

constexpr unsigned kUnansweredPingsMax = 2;
// About what one takes, with a channel that no other has.
constexpr std::size_t kSubscriptionBytes = 512;

Rate client_event_rate(const PusherSettings& settings) {
  const unsigned each_second = settings.client_events_per_second;
  return {.per_second = each_second, .burst = 2 * each_second};
}

// It leaves room for client events beyond their own rate, which get an error and no close.
Rate message_rate(const PusherSettings& settings) {
  const unsigned more = client_event_rate(settings).burst;
  return {.per_second = kMessageRate.per_second + more, .burst = kMessageRate.burst + more};
}

}  // namespace

Session::Session(Sessions& owner, Channels& channels, const PusherSettings& settings,
                 Exchange& exchange, std::string socket_id, unsigned protocol_version)
    : client_{&exchange.release_request(*this)},
      socket_id_{std::move(socket_id)},
      owner_{owner},
      channels_{channels},
      settings_{settings},
      protocol_version_{protocol_version} {
  channels_.hub().add(*this);
  send(events::connection_established(socket_id_));
}

bool Session::belongs_to(std::string_view user_id) const {
  return (user_ && user_->id == user_id) ||
         std::ranges::any_of(subscriptions_,
                             [user_id](const auto& one) { return one.second.user_id == user_id; });
}

// The connection

bool Session::send(const SharedFrame& frame) {
  return client_ != nullptr && channels_.hub().send(*this, frame);
}

void Session::close_with_frame(std::string_view frame) {
  if (client_ == nullptr) return;
  client_->write(frame);
  channels_.hub().finish(*this, end());
}

Exchange& Session::end() {
  channels_.hub().remove(*this);
  owner_.note_ended(*this);
  return *std::exchange(client_, nullptr);
}

void Session::on_input(std::string_view bytes) {
  while (client_ != nullptr) {
    const FrameReader::Outcome outcome = reader_.next(bytes);
    if (!outcome) return close(outcome.error());
    if (!*outcome) return;
    receive(**outcome);
  }
}

void Session::on_input_end() { channels_.hub().finish(*this, end()); }

void Session::on_abort() { end(); }

void Session::on_draining() {
  close({Code::kReconnect, "The server is being replaced or stopped"});
}

void Session::on_heartbeat() {
  static const SharedFrame ping = share_frame(make_frame(Opcode::kPing));
  if (unanswered_pings_++ == kUnansweredPingsMax) return close({Code::kNoPong, "No pong has come"});
  send(ping);
}

void Session::receive(const Received& received) {
  unanswered_pings_ = 0;
  if (!messages_.take(message_rate(settings_), channels_.hub().loop().now())) {
    return close({Code::kOverCapacity, "The client sends too many messages"});
  }
  switch (received.opcode) {
    case Opcode::kPing: return send(make_frame(Opcode::kPong, received.payload));
    case Opcode::kPong: return;
    case Opcode::kClose:  // The answer repeats its code.
      return close_with_frame(make_frame(Opcode::kClose, received.payload.substr(0, 2)));
    case Opcode::kText:
      const Result<Command> command = parse_command(received.payload);
      if (!command) return send(events::error(command.error().message));
      return std::visit([this](const auto& which) { this->obey(which); }, *command);
  }
}

// Commands

void Session::obey(const Ping& /*ping*/) {
  static const SharedFrame pong = share_frame(events::pong());
  send(pong);
}

void Session::obey(const Subscribe& command) {
  // So that its members and its cached event are as new as anything that the client has heard.
  channels_.hub().catch_up();
  if (client_ == nullptr) return;

  const auto user = authorize(command);
  if (!user) return deny(command.channel, user.error());
  if (const auto denial = check_rate(*user)) return deny(command.channel, *denial);
  if (const auto found = subscriptions_.find(command.channel); found != subscriptions_.end()) {
    if (found->second.user_id == user->id) return channels_.confirm(found->second);
    obey(Unsubscribe{command.channel});
  }
  if (const auto denial = check_room(command.channel, *user)) return deny(command.channel, *denial);

  LocalChannel& channel = channels_.open(command.channel);
  const auto added = subscriptions_.try_emplace(channel.name, *this, channel, user->id).first;
  count_subscriptions();
  channels_.join(added->second, *user);
}

tl::expected<User, Session::Denial> Session::authorize(const Subscribe& command) const {
  const auto denied = [](int status, std::string message) {
    return tl::unexpected{Denial{status, std::move(message)}};
  };
  const ChannelKind kind = kind_of(command.channel);
  if (kind == ChannelKind::kPublic) return User{};
  if (kind == ChannelKind::kUser) {
    if (user_ && command.channel.substr(kUserChannelPrefix.size()) == user_->id) return User{};
    return denied(401, "The connection has not signed in as this channel's user");
  }
  if (!is_authorized(command, socket_id_, settings_)) {
    return denied(401, "The subscription's signature is invalid");
  }
  if (kind == ChannelKind::kPrivate) return User{};
  if (command.channel_data.empty() && user_) return *user_;
  Result<User> user = user_of(command);
  if (!user) return denied(400, user.error().message);
  return std::move(*user);
}

// Leaving needs no rate, and is never refused: each time takes a subscription.
std::optional<Session::Denial> Session::check_rate(const User& user) {
  const Time now = channels_.hub().loop().now();
  const auto tokens = static_cast<unsigned>(1 + user.info.size() / kJoinUnitBytes);
  if (!user.id.empty() && !joining_.take(kJoinRate, now, tokens)) {
    return Denial{429, fmt::format("A connection joins at most {} presence channels a second",
                                   kJoinRate.per_second)};
  }
  if (subscribing_.take(kSubscriptionRate, now)) return std::nullopt;
  return Denial{429, fmt::format("A connection subscribes at most {} times a second",
                                 kSubscriptionRate.per_second)};
}

std::optional<Session::Denial> Session::check_room(std::string_view channel,
                                                   const User& user) const {
  if (subscriptions_.size() >= push::kSubscriptionsMax) {
    return Denial{
        403, fmt::format("A connection has at most {} subscriptions", push::kSubscriptionsMax)};
  }
  if (!channels_.hub().admit_subscriptions(this, (subscriptions_.size() + 1) * kSubscriptionBytes))
    return Denial{503, "The server has no room for more subscriptions"};
  const Occupancy& occupancy = channels_.replica().occupancy();
  if (!user.id.empty()) {
    const Occupancy::Members& members = occupancy.members(channel);
    if (members.size() >= settings_.members_max && !members.contains(user.id)) {
      return Denial{403, fmt::format("A presence channel has at most {} members (W.push.pusher."
                                     "maxMembers)",
                                     settings_.members_max)};
    }
  }
  if (kind_of(channel) != ChannelKind::kPublic ||
      occupancy.public_channels() < kPublicChannelsMax || occupancy.channels().contains(channel)) {
    return std::nullopt;
  }
  const auto held = std::ranges::count_if(
      subscriptions_, [](const auto& one) { return kind_of(one.first) == ChannelKind::kPublic; });
  if (static_cast<std::size_t>(held) < kAssuredPublicChannels) return std::nullopt;
  return Denial{403, fmt::format("While {} public channels are in use, a connection has at most {}",
                                 kPublicChannelsMax, kAssuredPublicChannels)};
}

void Session::count_subscriptions() {
  if (client_ != nullptr)
    channels_.hub().set_subscription_bytes(*this, subscriptions_.size() * kSubscriptionBytes);
}

void Session::deny(std::string_view channel, const Denial& denial) {
  const auto code = denial.status == 401 ? std::optional{Code::kUnauthorized} : std::nullopt;
  send(events::error(denial.message, code));
  send(events::subscription_error(channel, denial.message, denial.status));
}

void Session::obey(const Unsubscribe& command) {
  // Out of the map first, since its key may go with its channel.
  if (const auto node = subscriptions_.extract(command.channel)) channels_.leave(node.mapped());
  count_subscriptions();
}

void Session::obey(const SignIn& command) {
  const auto refuse = [this](std::string_view why) {
    send(events::error(why, Code::kUnauthorized));
  };
  if (!is_authorized(command, socket_id_, settings_)) {
    return refuse("The sign-in's signature is invalid");
  }
  Result<User> user = user_of(command);
  if (!user) return refuse(user.error().message);
  if (user_ && user_->id != user->id) return refuse("The connection belongs to another user");
  user_ = std::make_unique<User>(std::move(*user));
  send(events::signin_success(command.user_data));
}

void Session::obey(const ClientEvent& event) {
  const Rate rate = client_event_rate(settings_);
  if (rate.per_second == 0) {
    return send(events::error("Client events are off (W.push.pusher.clientEvents)"));
  }
  const ChannelKind kind = kind_of(event.channel);
  const auto found = subscriptions_.find(event.channel);
  if (found == subscriptions_.end() || kind == ChannelKind::kPublic || kind == ChannelKind::kUser) {
    return send(events::error("A client event needs a private or presence subscription"));
  }

  const push::Message message{.targets = {std::string_view{event.channel}},
                              .data = event.data,
                              .event = event.name,
                              .except_socket = socket_id_,
                              .user_id = found->second.user_id,
                              .is_client_event = true};
  const auto tokens = static_cast<unsigned>(1 + event.data.size() / kClientEventUnitBytes);
  if (!client_events_.take(rate, channels_.hub().loop().now(), std::min(tokens, rate.burst)) ||
      !channels_.publish_client_event(message, tokens)) {
    send(events::error("The client event is beyond the rate limit", Code::kClientEventRate));
  }
}

// All of them

void Sessions::terminate(std::string_view user_id) {
  all_.for_each([user_id](Session& session) {
    if (session.belongs_to(user_id)) {
      session.close({Code::kUnauthorized, "The application has ended this user's connections"});
    }
  });
}

void Sessions::drop_subscribers() {
  all_.for_each([this](Session& session) {
    if (session.client_ == nullptr || session.subscriptions_.empty()) return;
    channels_.hub().count_drop("its instance has missed messages");
    session.close({Code::kOverCapacity, "The server has missed messages"});
  });
}

void Sessions::note_ended(Session& session) {
  ended_.push_back(session.ended_link_);
  sweeping_.schedule();
}

void Sessions::sweep() {
  while (Session* session = ended_.front()) {
    session->ended_link_.unlink();
    auto& subscriptions = session->subscriptions_;
    while (!subscriptions.empty()) {
      channels_.leave(subscriptions.extract(subscriptions.begin()).mapped());
    }
    all_.discard(*session);
  }
}

}  // namespace velocity::pusher
