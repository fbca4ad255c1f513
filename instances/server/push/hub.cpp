#include "instances/server/push/hub.h"

#include <unistd.h>

#include "instances/server/exchange/answers.h"
#include "instances/shared/scoreboard/cluster_board.h"
#include "instances/shared/scoreboard/push_board.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity::push {
namespace {

// The messages of a batch leave before the next is read, so that a burst is not taken for a
// subscriber's backlog, and other requests get their turn.
constexpr std::size_t kBatchRecordsMax = 256;
constexpr std::size_t kBatchBytesMax = 64 * kKiB;
constexpr std::uint64_t kBatchDeliveriesMax = 1'000'000;
constexpr Duration kBatchSendingTimeMax = std::chrono::seconds{5};
// Templates that do not match cost time, which none of those counts shows.
constexpr Duration kMatchingTimeMax = std::chrono::milliseconds{100};
// Heartbeats that are due this close together share a turn.
constexpr Duration kHeartbeatSlack = std::chrono::milliseconds{100};

// A farewell or a closing frame is less.
constexpr std::size_t kLastWordsBytesMax = 2 * kKiB;
// What the queue of an ended subscriber may take of its own. Two batches are no more.
constexpr std::size_t kEndedQueueBytesMax = 64 * kKiB;

// The transport keeps a large body in a file.
std::optional<std::string_view> whole_body(const RequestBody& body, std::string& storage) {
  if (body.file < 0) return body.bytes;
  storage.resize(body.size);
  if (::pread(body.file, storage.data(), storage.size(), 0) != std::ssize(storage))
    return std::nullopt;
  return storage;
}

}  // namespace

Hub::Hub(uring::Loop& loop, Budget& budget, const Scoreboard& shared, std::uint32_t application,
         ApplicationCell& cell, std::string_view label, Duration heartbeat_interval)
    : loop_{loop},
      budget_{budget},
      logs_{*shared.push().logs(application)},
      origin_{shared.push().server(), static_cast<std::uint64_t>(::getpid())},
      cluster_{shared.cluster().row()},
      cell_{cell},
      label_{label},
      readers_{{{PushFace::kMercure, logs_.mercure, logs_.mercure.end()},
                {PushFace::kPusher, logs_.pusher, logs_.pusher.end()}}},
      waking_{loop, [&board = shared.push()] { board.wake_readers(); }},
      next_batch_{loop,
                  [this] {
                    awaits_turn_ = false;
                    catch_up();
                  }},
      heartbeat_interval_{heartbeat_interval},
      heartbeat_{loop, [this] { send_heartbeats(); }} {
  logs_.pusher.add_instance(static_cast<std::uint32_t>(origin_.process));
}

void Hub::add_face(PushFace protocol, std::uint64_t space, std::unique_ptr<Face> face) {
  faces_[{protocol, space}] = std::move(face);
}

void Hub::handle(Exchange& exchange, const PushSettings& settings, PushFace protocol,
                 std::string_view path) {
  exchange.record().kind = RequestKind::kPush;
  exchange.record().error_pages.reset();  // A program reads these answers, and needs the cause.
  std::string storage;
  const std::optional<std::string_view> body = whole_body(exchange.body(), storage);
  if (!body) return answer_status(exchange, 503, "the request's body cannot be read");
  std::string_view query = exchange.request().target;
  take_until(query, '?');
  faces_.at({protocol, *settings.space_of(protocol)})
      ->handle({exchange, settings, path, query, *body});
}

// The logs

std::optional<Hub::Refusal> Hub::publish(Kind kind, std::uint64_t space, const Message& message) {
  if (const Result<> checked = check_message(message); !checked)
    return Refusal{checked.error().code == EMSGSIZE ? 413 : 400, checked.error().message};
  if (!logs_.of(kind).admit_message(loop_.now())) {
    return Refusal{
        429, fmt::format("more than {} messages are published each second", kMessagesPerSecondMax)};
  }
  if (!append(kind, space, encode_message(message))) return Refusal{503, "the hub's log is broken"};
  return std::nullopt;
}

bool Hub::append(Kind kind, std::uint64_t space, std::string_view bytes) {
  waking_.schedule();
  if (logs_.of(kind).append({kind, space, origin_, bytes})) return true;
  const velocity::log::ApplicationScope scope{label_};
  if (failure_lines_.allows(loop_.now()))
    velocity::log::error("the hub cannot append {} bytes to its log", bytes.size());
  return false;
}

void Hub::catch_up() {
  if (std::exchange(is_reading_, true)) return;
  const velocity::log::ApplicationScope scope{label_};
  const Time deadline = Clock::now() + kMatchingTimeMax;
  if (!awaits_turn_ && is_batch_sent()) batch_ = {};
  const std::size_t earlier_records = batch_.records;
  while (!is_batch_full()) {
    const bool had_update = read_next(readers_.front());
    if (!read_next(readers_.back()) && !had_update) break;
    if (had_update && Clock::now() > deadline) break;
  }
  is_reading_ = false;
  const bool has_read = batch_.records > earlier_records;
  if (has_read) batch_.read_at = loop_.now();
  if (!has_read && !is_batch_full()) return;
  awaits_turn_ = true;
  // Its place is behind the sends that the faces have just caused.
  next_batch_.schedule_in_bulk();
}

bool Hub::is_batch_full() const {
  return batch_.records >= kBatchRecordsMax || batch_.bytes >= kBatchBytesMax ||
         batch_.deliveries >= kBatchDeliveriesMax;
}

// That may take many sends for each subscriber. Nobody waits for a client that has no room.
bool Hub::is_batch_sent() {
  const bool may_wait = loop_.now() < batch_.read_at + kBatchSendingTimeMax;
  while (Subscriber* subscriber = sending_.front()) {
    const Exchange& client = subscriber->client();
    if (may_wait && client.unsent_bytes() > 0 && !client.is_blocked()) return false;
    subscriber->sending_link_.unlink();
  }
  return true;
}

bool Hub::read_next(Reader& reader) {
  Record record;
  const Log::Reading reading = reader.log.read(reader.position, record, buffer_);
  if (reading == Log::Reading::kEnd) return false;
  ++batch_.records;
  if (reading == Log::Reading::kLost) {
    recover_from_lap(reader);
  } else {
    ++reader.position;
    batch_.bytes += record.bytes.size();
    dispatch(reader.protocol, record);
  }
  return true;
}

void Hub::dispatch(PushFace protocol, const Record& record) {
  if (record.kind == Kind::kOriginGone || record.kind == Kind::kAnnounceAgain) {
    for (const auto& [key, face] : faces_) {
      if (key.first == protocol) face->on_record(record);
    }
  } else if (const auto found = faces_.find({protocol, record.space}); found != faces_.end()) {
    found->second->on_record(record);
  }
}

// The oldest records are the next to go, so there is no use in going on from those.
void Hub::recover_from_lap(Reader& reader) {
  reader.position = reader.log.end();
  if (failure_lines_.allows(loop_.now()))
    velocity::log::warning("an instance has fallen so far behind that it has missed messages");
  for (const auto& [key, face] : faces_) {
    if (key.first == reader.protocol) face->on_lapped();
  }
}

bool Hub::has_cluster() const { return cluster_.is_on; }

bool Hub::is_cluster_behind() const {
  constexpr std::uint64_t kQueuedBytesMax = 2 * kMiB;  // Half of that may be on its way.
  return cluster_.is_connected(loop_.now()) && cluster_.queued_bytes.get() > kQueuedBytesMax;
}

std::vector<Origin> Hub::local_instances() const {
  std::vector<Origin> origins;
  for (const std::uint32_t process : logs_.pusher.instances())
    origins.push_back({origin_.server, process});
  return origins;
}

// Subscribers

void Hub::add(Subscriber& subscriber) {
  subscriber.hub_ = this;
  subscriber.heartbeat_at_ = loop_.now() + heartbeat_interval_;
  if (subscribers_.empty()) heartbeat_.set(subscriber.heartbeat_at_);
  subscribers_.push_back(subscriber.hub_link_);
  cell_.gauges.subscribers.add();
}

void Hub::remove(Subscriber& subscriber) {
  if (!subscriber.hub_link_.linked()) return;
  subscriber.hub_link_.unlink();
  subscriber.sending_link_.unlink();
  budget_.remove(subscriber);
  cell_.gauges.subscribers.set(cell_.gauges.subscribers.get() - 1);
}

bool Hub::admit_subscriptions(const Subscriber* subscriber, std::size_t bytes) {
  if (budget_.has_room_for_subscriptions(subscriber, bytes)) return true;
  count_refusal("the instance's subscriptions take all the memory that they may");
  return false;
}

bool Hub::send(Subscriber& subscriber, const SharedBytes& bytes) {
  if (!subscriber.sending_link_.linked() && subscriber.client().unsent_bytes() == 0)
    sending_.push_back(subscriber.sending_link_);
  if (budget_.write(subscriber, bytes)) return true;
  count_drop("it does not read its messages");
  subscriber.on_dropped();
  return false;
}

// Nothing could drop it later, and others would be dropped for what it holds.
void Hub::finish(const Subscriber& subscriber, Exchange& client) const {
  const std::uint64_t unsent = client.unsent_bytes();
  const bool holds_too_much =
      is_short_of_memory()
          ? unsent > kLastWordsBytesMax
          : std::min<std::uint64_t>(subscriber.queue_bytes_, unsent) > kEndedQueueBytesMax;
  holds_too_much ? client.cut() : client.finish();
}

void Hub::drop_for_memory(Subscriber& subscriber) {
  subscriber.hub_->count_drop("it has the largest backlog, and all together are too large");
  subscriber.on_dropped();
}

void Hub::count_refusal(std::string_view cause) {
  cell_.push_drops.add();
  const velocity::log::ApplicationScope scope{label_};
  if (refusal_lines_.allows(loop_.now()))
    velocity::log::warning("a subscription is refused, because {}", cause);
}

void Hub::count_drop(std::string_view cause) {
  cell_.push_drops.add();
  const velocity::log::ApplicationScope scope{label_};
  if (drop_lines_.allows(loop_.now()))
    velocity::log::warning("a subscriber is dropped, because {}", cause);
}

void Hub::send_heartbeats() {
  const velocity::log::ApplicationScope scope{label_};
  while (Subscriber* next = subscribers_.front()) {
    if (next->heartbeat_at_ > loop_.now() + kHeartbeatSlack)
      return heartbeat_.set(next->heartbeat_at_);
    next->heartbeat_at_ = loop_.now() + heartbeat_interval_;
    subscribers_.push_back(next->hub_link_);
    next->on_heartbeat();
  }
}

}  // namespace velocity::push
