#include "instances/server/mercure/event_stream.h"

#include "instances/server/mercure/event_text.h"

namespace velocity::mercure {
namespace {

// What a replay reads before it lets other work go on, and waits for its client.
constexpr std::size_t kReplayRecordsMax = 64;
constexpr std::size_t kReplayBytesMax = 64 * kKiB;
// A client's templates decide what a record costs, and a turn has hundreds of replays.
constexpr Duration kReplayTimeMax = std::chrono::microseconds{100};

// What a selector takes besides its text, with an entry in the index that no other has.
constexpr std::size_t kSelectorOverheadBytes = 256;

// A client keeps the time until it is told another, so it must also suit a later outage.
constexpr unsigned kRetryMsMin = 500;
constexpr unsigned kRetryMsMax = 3000;

std::shared_ptr<const FileContent> share(std::string bytes) {
  return std::make_shared<const FileContent>(FileContent{std::move(bytes)});
}

}  // namespace

// A template's beginning is in the index once more.
std::size_t Interest::bytes() const {
  std::size_t all = 0;
  for (const TopicSelector& each : topics)
    all +=
        kSelectorOverheadBytes + each.text().size() + (each.is_exact() ? 0 : each.prefix().size());
  for (const TopicSelector& each : claims.subscribe) all += sizeof each + each.text().size();
  return all;
}

EventStream::EventStream(EventStreams& owner, Exchange& exchange, Interest interest, Start start)
    : owner_{owner},
      client_{exchange.release_request(*this)},
      state_{start.is_exact ? State::kReplaying : State::kSeeking},
      next_{start.position},
      subscription_count_{interest.topics.size()},
      subscriptions_{std::make_unique<TopicIndex::Subscription[]>(subscription_count_)},
      had_{std::move(start.had)},
      replaying_{owner.hub_.loop(), [this] { replay(); }},
      expiry_{owner.hub_.loop(), [this] { send_away(); }} {
  owner_.hub_.set_subscription_bytes(*this, interest.bytes());
  private_topics_ = std::move(interest.claims.subscribe);
  for (std::size_t i = 0; i < subscription_count_; ++i)
    owner_.index_.add(subscriptions_[i], std::move(interest.topics[i]), this);
  owner_.hub_.add(*this);
  if (const auto expires_at = interest.claims.expires_at)
    expiry_.set_in(*expires_at - std::chrono::system_clock::now());

  // Some browsers and proxies show nothing of a response until its body has begun.
  client_.write_shared(owner_.comment_);
  if (next_ >= owner_.hub_.history_position()) {
    state_ = State::kLive;
  } else {
    replaying_.schedule_in_bulk();
  }
}

bool EventStream::claims(push::Position position, const push::Record& record,
                         const push::Message& update) {
  if (state_ != State::kLive || position < next_) return false;
  next_ = position + 1;
  return may_have(record, update);
}

bool EventStream::wants(const push::Message& update) const {
  return std::ranges::any_of(subscriptions(), [&](const TopicIndex::Subscription& each) {
    return std::ranges::any_of(
        update.targets, [&](std::string_view topic) { return each.selector().matches(topic); });
  });
}

bool EventStream::may_have(const push::Record& record, const push::Message& update) const {
  if (had_ && had_->covers(record)) return false;
  return !update.is_private || std::ranges::any_of(update.targets, [this](std::string_view topic) {
    return any_matches(private_topics_, topic);
  });
}

bool EventStream::send(const push::SharedBytes& text) { return owner_.hub_.send(*this, text); }

void EventStream::on_dropped() {
  client_.cut();
  end();
}

void EventStream::replay() {
  if (state_ == State::kLive || state_ == State::kEnded) return;
  push::Hub& hub = owner_.hub_;
  std::string text;
  push::Record record;
  std::uint64_t updates = 0;
  const Time deadline = Clock::now() + kReplayTimeMax;
  for (std::size_t records = 0, bytes = 0;
       next_ < hub.history_position() && records < kReplayRecordsMax && bytes < kReplayBytesMax;
       ++next_, ++records, bytes += record.bytes.size()) {
    if (records > 0 && Clock::now() > deadline) break;
    // Thousands may replay at once, and each has a text of its own.
    if (updates > 0 && hub.is_short_of_memory()) break;
    if (hub.history().read(next_, record, owner_.buffer_) != push::Log::Reading::kRecord) {
      const push::Position oldest = hub.history().begin();
      if (next_ < oldest && state_ == State::kReplaying) return drop_for_loss();
      next_ = std::max(next_, oldest - 1);
      continue;
    }
    const std::optional<push::Message> update = owner_.history_.update_in(record);
    if (!update || !wants(*update) || !may_have(record, *update)) continue;
    text += format_event(*update);
    ++updates;
    state_ = State::kReplaying;
  }

  if (!text.empty() && !send(share(std::move(text)))) return;
  hub.count_deliveries(updates);
  if (next_ >= hub.history_position()) {
    state_ = State::kLive;
  } else if (client_.unsent_bytes() > 0) {
    client_.await_output_drained();
  } else {
    replaying_.schedule_in_bulk();
  }
}

void EventStream::on_heartbeat() {
  if (client_.unsent_bytes() == 0) client_.write_shared(owner_.comment_);
}

// One that replays finds out by itself whether what it needs is still there.
void EventStream::on_lapped() {
  if (state_ == State::kLive) drop_for_loss();
}

// One that replays needs no cursor, since its client still has the id that it came with, or a
// later.
void EventStream::send_away() {
  if (state_ == State::kEnded) return;
  std::string id;
  if (state_ == State::kLive)
    id = owner_.history_.cursor_at(std::max(next_, owner_.hub_.history_position())).text();
  std::uniform_int_distribution retry_ms{kRetryMsMin, kRetryMsMax};
  client_.write(format_farewell(id, retry_ms(owner_.random_)));
  owner_.hub_.finish(*this, client_);
  end();
}

// Its client comes back with its last id, and so gets what is left and learns of the gap.
void EventStream::drop_for_loss() {
  owner_.hub_.count_drop("its next messages have left the history");
  owner_.hub_.finish(*this, client_);
  end();
}

void EventStream::end() {
  state_ = State::kEnded;
  for (TopicIndex::Subscription& each : subscriptions()) owner_.index_.remove(each);
  owner_.hub_.remove(*this);
  owner_.streams_.discard(*this);
}

EventStreams::EventStreams(push::Hub& hub, std::uint64_t space)
    : hub_{hub},
      history_{hub.history(), hub.origin().server, space},
      streams_{hub.loop()},
      comment_{share(":\n")},
      random_{static_cast<std::minstd_rand::result_type>(hub.origin().process)} {}

void EventStreams::open(Exchange& exchange, Interest interest, Start start) {
  streams_.emplace(*this, exchange, std::move(interest), std::move(start));
}

void EventStreams::on_record(const push::Record& record) {
  const std::optional<push::Message> update = history_.update_in(record);
  if (!update) return;
  history_.note(record);

  found_.clear();
  for (const std::string_view topic : update->targets) index_.find(topic, found_);
  std::shared_ptr<const FileContent> text;
  std::uint64_t deliveries = 0;
  for (EventStream* stream : found_) {
    if (!stream->claims(hub_.history_position() - 1, record, *update)) continue;
    if (!text) text = share(format_event(*update));
    if (stream->send(text)) ++deliveries;
  }
  hub_.count_deliveries(deliveries);
}

void EventStreams::on_lapped() {
  streams_.for_each([](EventStream& stream) { stream.on_lapped(); });
}

}  // namespace velocity::mercure
