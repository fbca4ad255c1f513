#include "instances/server/pusher/channels.h"

#include "core/pusher/events.h"
#include "core/pusher/names.h"
#include "instances/server/pusher/session.h"

namespace velocity::pusher {

Channels::Channels(push::Hub& hub, std::uint64_t space, std::function<void()> on_informed)
    : hub_{hub},
      space_{space},
      replica_{hub, space, [this](const MemberChange& change) { on_member_change(change); },
               [this, then = std::move(on_informed)] {
                 while (Subscription* waiting = unconfirmed_.front()) confirm(*waiting);
                 then();
               }} {}

LocalChannel& Channels::open(std::string_view name) {
  auto& [key, channel] = *channels_.try_emplace(std::string{name}).first;
  channel.name = key;
  return channel;
}

void Channels::join(Subscription& subscription, const User& user) {
  ++subscription.channel.subscriptions;
  replica_.join(subscription.channel.name, user);
  confirm(subscription);
}

void Channels::confirm(Subscription& subscription) {
  LocalChannel& channel = subscription.channel;
  Session& session = subscription.session;
  if (!is_presence_channel(channel.name)) {
    session.send(events::subscription_succeeded(channel.name, replica_.occupancy()));
  } else if (replica_.is_informed()) {
    if (!channel.confirmation) {
      channel.confirmation =
          share_frame(events::subscription_succeeded(channel.name, replica_.occupancy()));
    }
    session.send(channel.confirmation);
  } else {
    return unconfirmed_.push_back(subscription.link);
  }
  channel.subscribers.push_back(subscription.link);

  if (!is_cache_channel(channel.name)) return;
  if (const EventCache::Event* cached = cache_.find(channel.name, hub_.loop().now())) {
    session.send(cached->frame);
  } else {
    session.send(events::cache_miss(channel.name));
  }
}

void Channels::leave(Subscription& subscription) {
  LocalChannel& channel = subscription.channel;
  subscription.link.unlink();
  replica_.leave(channel.name, subscription.user_id);
  if (--channel.subscriptions == 0) channels_.erase(channels_.find(channel.name));
}

bool Channels::publish_client_event(const push::Message& message, unsigned tokens) {
  if (!client_events_.take(kInstanceClientEventRate, hub_.loop().now(), tokens)) return false;
  // Nobody is to hear from a member who has not joined.
  if (!message.user_id.empty()) replica_.report();
  hub_.append(push::Kind::kPusherEvent, space_, push::encode_message(message));
  return true;
}

void Channels::deliver(const push::Message& message) {
  if (!events::is_deliverable(message)) return;
  const auto& targets = message.targets;
  for (auto target = targets.begin(); target != targets.end(); ++target) {
    const auto local = channels_.find(*target);
    const bool is_cached =
        is_cache_channel(*target) && is_channel_name(*target) && !message.is_client_event;
    if (local == channels_.end() && !is_cached) continue;
    if (std::find(targets.begin(), target, *target) != target) continue;

    const SharedFrame frame = share_frame(events::published(message, *target));
    if (is_cached) cache_.store(*target, message.data, frame, hub_.loop().now());
    if (local != channels_.end()) send_to_all(local->second, frame, message.except_socket);
  }
}

void Channels::on_member_change(const MemberChange& change) {
  const auto found = channels_.find(change.channel);
  if (found == channels_.end()) return;
  found->second.confirmation.reset();
  send_to_all(found->second, share_frame(events::member_change(change)));
}

// A session that ends meanwhile keeps its subscriptions until later in the turn.
void Channels::send_to_all(const LocalChannel& channel, const SharedFrame& frame,
                           std::string_view except_socket) {
  std::uint64_t sent = 0;
  for (Subscription* next = channel.subscribers.front(); next != nullptr;
       next = next->link.next()) {
    if (next->session.socket_id() != except_socket && next->session.send(frame)) ++sent;
  }
  hub_.count_deliveries(sent);
}

}  // namespace velocity::pusher
