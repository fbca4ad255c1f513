#include "instances/cluster/process/relay.h"

#include "core/base/log.h"

namespace velocity::cluster {
namespace {

// Above the longest wait between two attempts to connect.
constexpr Duration kAwaitOthersMax = std::chrono::seconds{2};
// So that one announcement answers all the servers that have just met this one.
constexpr Duration kAnnounceDelay = std::chrono::milliseconds{50};
constexpr Duration kLeavingMax = std::chrono::seconds{2};
// Each process of a server numbers its envelopes from above all that an earlier one can have used.
constexpr unsigned kNumberBitsOfProcess = 40;

}  // namespace

Relay::Relay(uring::Loop& loop, RedisChannel::Address address, std::uint64_t earlier_processes,
             Configuration configuration)
    : loop_{loop},
      redis_{address.url.shown()},
      advance_{loop, [this] { advance(); }},
      local_{loop, std::move(configuration), advance_},
      outbox_{local_.id(), earlier_processes << kNumberBitsOfProcess},
      channel_{loop,
               std::move(address),
               {.on_open = [this] { on_open(); },
                .on_message = [this](std::string_view bytes) { on_message(bytes); },
                .on_failure = [this](const Error& why) { on_failure(why); }}},
      tick_{loop, [this] { tick(); }},
      announce_{loop, [this] { local_.announce(last_asker_); }},
      leave_limit_{loop, [this] { give_up_leaving(); }} {
  if (earlier_processes > 0) outbox_.note_loss({});  // Whatever the last one still held.
  tick_.set_in(kHeartbeatInterval);
}

// Redis

void Relay::on_open() {
  opened_at_ = loop_.now();
  outbox_.rewind();
  send_heartbeat(/*wants_answer=*/true);
  advance_.schedule();
}

void Relay::on_failure(const Error& why) {
  if (is_leaving_) return give_up_leaving();
  local_.row().note_outage(why.message);
  awaited_.insert(peers_.present().begin(), peers_.present().end());
  if (std::exchange(logged_failure_, why.message) != why.message) {
    log::warning("cut off from the cluster at {}, so no page is kept: {}", redis_, why.message);
  }
}

void Relay::on_message(std::string_view bytes) {
  const auto envelope = decode_envelope(bytes);
  if (!envelope) return on_unreadable(envelope.error());
  if (envelope->server == local_.id()) {
    on_echo(*envelope);
  } else {
    on_envelope(*envelope);
  }
  advance_.schedule();
}

void Relay::on_unreadable(Unreadable reason) {
  local_.row().dropped.add();
  if (reason != Unreadable::kOtherVersion) return;
  local_.discard_pages();  // It may have been a purge.
  if (std::exchange(has_warned_of_version_, true)) return;
  log::warning(
      "another server's release has another format than this one's {}, so they share no messages, "
      "and each that comes empties the cache",
      kFormatVersion);
}

void Relay::on_echo(const Envelope& envelope) {
  const auto* heartbeat = std::get_if<Heartbeat>(&envelope.body);
  if (heartbeat == nullptr) {
    local_.row().sent.add();
    // An earlier process's are lower, and change nothing.
    return outbox_.confirm(envelope.number);
  }

  const Time sent_at{Duration{heartbeat->sent_at_ns}};
  if (sent_at < std::max(opened_at_, confirmed_at_) || sent_at > loop_.now()) return;
  const bool is_first = std::exchange(confirmed_at_, sent_at) < opened_at_;
  ClusterRow& row = local_.row();
  if (!row.is_connected(Clock::now())) local_.discard_pages();
  if (is_leaving_) return;
  row.error.set("");
  row.lease_until(sent_at + kSilenceMax);
  if (!is_first) return;
  row.connections.add();
  logged_failure_.clear();
  log::info("Connected to the cluster at {}", redis_);
}

// The others

void Relay::on_envelope(const Envelope& envelope) {
  const std::uint64_t server = envelope.server;
  const bool is_heartbeat = std::holds_alternative<Heartbeat>(envelope.body);
  const Peers::Arrival arrival = peers_.hear(server, envelope.number, is_heartbeat, loop_.now());
  if (arrival.is_repeat) return;
  if (arrival.is_refused) {
    local_.row().dropped.add();
    return local_.discard_pages();
  }

  awaited_.erase(server);
  if (arrival.has_joined) show_peers();
  if (arrival.follows_gap) {
    recover_from_loss(server, {});
  } else if (arrival.has_joined) {
    outbox_.add(AskToAnnounce{server}, loop_.now());
  }
  if (!is_heartbeat) local_.row().received.add();
  carry_out(envelope);
}

void Relay::carry_out(const Envelope& envelope) {
  const Envelope::Body& body = envelope.body;
  if (const auto* record = std::get_if<SharedRecord>(&body)) {
    local_.apply(*record);
  } else if (const auto* purges = std::get_if<SharedPurges>(&body)) {
    local_.apply(*purges);
  } else if (const auto* heartbeat = std::get_if<Heartbeat>(&body)) {
    if (heartbeat->wants_answer) send_heartbeat(/*wants_answer=*/false);
  } else if (const auto* ask = std::get_if<AskToAnnounce>(&body)) {
    if (ask->server == local_.id()) announce_soon(envelope.server);
  } else if (const auto* loss = std::get_if<Loss>(&body)) {
    recover_from_loss(envelope.server, loss->application);
  } else {
    remove_peer(envelope.server);
  }
}

// What was lost may have been a purge, a member's coming or going, or an AskToAnnounce.
void Relay::recover_from_loss(std::uint64_t server, std::string_view application) {
  local_.discard_pages(application);
  local_.remove_members(server, application);
  outbox_.add(AskToAnnounce{server}, loop_.now());
  announce_soon(server);
}

void Relay::announce_soon(std::uint64_t asker) {
  last_asker_ = asker;
  if (announce_.deadline() == kNever) announce_.set_in(kAnnounceDelay);
}

void Relay::remove_peer(std::uint64_t server) {
  local_.remove_members(server);
  peers_.note_gone(server);
  show_peers();
}

void Relay::show_peers() {
  const std::vector<std::uint64_t>& present = peers_.present();
  for (std::size_t i = 0; Figure & shown : local_.row().other_servers) {
    shown.set(i < present.size() ? present[i] : 0);
    ++i;
  }
}

// This server

void Relay::tick() {
  const Time now = loop_.now();
  tick_.set_in(kHeartbeatInterval);
  local_.row().alive_at_ns.set(now.time_since_epoch().count());
  advance_.schedule();

  const Time heard_until = std::max(confirmed_at_, opened_at_);
  if (channel_.is_open() && now >= heard_until + kSilenceMax)
    channel_.give_up(fail("Redis has been silent for {} s", in_seconds(kSilenceMax)).value());
  if (channel_.is_open()) send_heartbeat(/*wants_answer=*/false);

  // Counted up to what has surely come through, so that a slow Redis makes nobody seem dead.
  const Time horizon = channel_.is_open() ? confirmed_at_ : now;
  for (const std::uint64_t server : peers_.silent_since(horizon - kSilenceMax)) {
    if (channel_.is_open()) log::warning("a server has left the cluster without a goodbye");
    local_.discard_pages();  // It may have had purges left to send.
    remove_peer(server);
  }
}

void Relay::send_heartbeat(bool wants_answer) {
  // After a goodbye it would bring this server back.
  if (is_leaving_) return;
  const auto now_ns = static_cast<std::uint64_t>(loop_.now().time_since_epoch().count());
  channel_.publish(
      encode_envelope({local_.id(), outbox_.last_sent(), Heartbeat{now_ns, wants_answer}}));
}

void Relay::advance() {
  if (!is_leaving_) local_.collect(outbox_);
  outbox_.drop_expired(loop_.now());
  if (channel_.is_open()) {
    if (is_leaving_ || loop_.now() >= opened_at_ + kAwaitOthersMax) awaited_.clear();
    while (const auto bytes = awaited_.empty() ? outbox_.next() : std::nullopt)
      channel_.publish(*bytes);
  }
  local_.row().dropped.add(outbox_.take_dropped());
  local_.row().queued_bytes.set(outbox_.bytes());
  if (is_leaving_ && outbox_.empty()) loop_.stop();
}

void Relay::leave() {
  if (std::exchange(is_leaving_, true)) return;
  local_.row().note_outage("it is leaving the cluster");
  local_.collect(outbox_);
  if (!channel_.is_open() && (outbox_.empty() || !logged_failure_.empty()))
    return give_up_leaving();
  outbox_.add(Goodbye{}, loop_.now());
  leave_limit_.set_in(kLeavingMax);
  advance_.schedule();
}

void Relay::give_up_leaving() {
  if (outbox_.bytes() > 0)
    log::warning("leaving the cluster with purges or messages that {} has not taken", redis_);
  loop_.stop();
}

}  // namespace velocity::cluster
