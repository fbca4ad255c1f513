// What servers say to each other. An input that starts with "VC" is one envelope. Any other is the
// story of a sender and a receiver, with a letter for each step:
//   a  a message is added        s  the next is sent       h  a heartbeat is sent
//   d  Redis delivers one        e  to the sender only     r  to the receiver only
//   b  the connection breaks     t  a minute passes        g  the receiver takes the sender for
//   gone
#include <deque>

#include "instances/cluster/protocol/outbox.h"
#include "instances/cluster/protocol/peers.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

void check_envelope(std::string_view input) {
  const auto envelope = cluster::decode_envelope(input);
  if (!envelope) return;
  REQUIRE(cluster::encode_envelope(*envelope) == input);
  REQUIRE(!cluster::decode_envelope(input.substr(0, input.size() - 1)));
  if (const auto* shared = std::get_if<cluster::SharedPurges>(&envelope->body))
    REQUIRE(std::ranges::all_of(shared->purges, &cache::Purge::is_valid));
  if (const auto* shared = std::get_if<cluster::SharedRecord>(&envelope->body)) {
    REQUIRE(shared->record.origin.server == envelope->server);
    REQUIRE(lies_within(shared->record.bytes, input));
  }
}

// Each message asks for a server whose id counts the messages.
class TwoServers {
 public:
  TwoServers() { peers_.hear(kSender, 0, /*is_heartbeat=*/true, now_); }

  void step(char letter) {
    if (letter == 'a') outbox_.add(cluster::AskToAnnounce{++added_}, now_);
    if (letter == 's') send();
    if (letter == 'h') send_heartbeat();
    if (letter == 'd' || letter == 'e' || letter == 'r') deliver(letter != 'r', letter != 'e');
    if (letter == 'b') reconnect();
    if (letter == 't') outbox_.drop_expired(now_ += std::chrono::seconds{61});
    if (letter == 'g') peers_.note_gone(kSender);
  }

  void settle() {
    reconnect();
    while (send()) deliver(true, true);
    send_heartbeat();
    deliver(true, true);
    REQUIRE(outbox_.empty());
    REQUIRE(received_ == added_ || knows_of_loss_);
  }

 private:
  static constexpr std::uint64_t kSender = 7;

  bool send() {
    const auto bytes = outbox_.next();
    if (bytes) in_redis_.emplace_back(*bytes);
    return bytes.has_value();
  }

  void send_heartbeat() {
    in_redis_.push_back(
        cluster::encode_envelope({kSender, outbox_.last_sent(), cluster::Heartbeat{}}));
  }

  void reconnect() {
    in_redis_.clear();
    outbox_.rewind();
  }

  void deliver(bool to_sender, bool to_receiver) {
    if (in_redis_.empty()) return;
    const cluster::Envelope envelope = cluster::decode_envelope(in_redis_.front()).value();
    const bool is_heartbeat = std::holds_alternative<cluster::Heartbeat>(envelope.body);
    if (to_sender && !is_heartbeat) outbox_.confirm(envelope.number);
    if (to_receiver) receive(envelope, is_heartbeat);
    in_redis_.pop_front();
  }

  void receive(const cluster::Envelope& envelope, bool is_heartbeat) {
    const auto arrival = peers_.hear(kSender, envelope.number, is_heartbeat, now_);
    if (arrival.is_repeat) return;
    knows_of_loss_ |= arrival.follows_gap || std::holds_alternative<cluster::Loss>(envelope.body);
    const auto* message = std::get_if<cluster::AskToAnnounce>(&envelope.body);
    if (message == nullptr) return;
    REQUIRE(message->server == received_ + 1 || (message->server > received_ && knows_of_loss_));
    received_ = message->server;
    knows_of_loss_ = false;
  }

  Time now_;
  cluster::Outbox outbox_{kSender, 0};
  cluster::Peers peers_{1};
  std::deque<std::string> in_redis_;
  std::uint64_t added_ = 0;
  std::uint64_t received_ = 0;
  bool knows_of_loss_ = false;
};

}  // namespace

void fuzz_cluster(std::string_view input) {
  check_envelope(input);
  if (input.starts_with("VC")) return;
  TwoServers servers;
  for (const char letter : input) servers.step(letter);
  servers.settle();
}

}  // namespace velocity::fuzz
