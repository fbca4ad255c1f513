#include "instances/server/push/budget.h"

#include <algorithm>
#include <vector>

#include "core/push/limits.h"

namespace velocity::push {
namespace {

// A queue takes about this for a message, and copies one that is shorter.
constexpr std::size_t kQueueEntryBytes = 128;
// What a shared buffer takes besides its bytes.
constexpr std::size_t kBufferOverheadBytes = 192;
// So that the subscribers need not be sorted again at the next message.
constexpr std::size_t kBytesAfterShedding = kAllBacklogsBytesMax / 4 * 3;

std::size_t beyond_assured(std::size_t bytes) {
  return bytes - std::min(bytes, kAssuredSubscriptionBytes);
}

}  // namespace

class Budget::Buffer {
 public:
  Buffer(Budget& budget, SharedBytes bytes) : budget_{budget}, bytes_{std::move(bytes)} {
    budget_.buffer_bytes_ += size();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    budget_.buffer_bytes_ -= size();
    budget_.buffers_.erase(bytes_.get());
  }

 private:
  [[nodiscard]] std::size_t size() const { return bytes_->bytes.size() + kBufferOverheadBytes; }

  Budget& budget_;
  SharedBytes bytes_;
};

Budget::Budget(uring::Loop& loop, std::function<void(Subscriber&)> drop)
    : loop_{loop}, drop_{std::move(drop)}, shedding_{loop, [this] { shed(); }} {}

void Budget::remove(Subscriber& subscriber) {
  set_subscription_bytes(subscriber, 0);
  queue_bytes_ -= subscriber.queue_bytes_;  // Its own figure stays, for Hub::finish().
  subscriber.budget_link_.unlink();
}

// Subscriptions

bool Budget::has_room_for_subscriptions(const Subscriber* subscriber, std::size_t bytes) const {
  const std::size_t held = subscriber != nullptr ? subscriber->subscription_bytes_ : 0;
  return subscription_bytes_ - held + beyond_assured(bytes) <= kAllSubscriptionsBytesMax;
}

void Budget::set_subscription_bytes(Subscriber& subscriber, std::size_t bytes) {
  subscription_bytes_ -= subscriber.subscription_bytes_;
  subscriber.subscription_bytes_ = static_cast<std::uint32_t>(beyond_assured(bytes));
  subscription_bytes_ += subscriber.subscription_bytes_;
}

// Backlogs

// No client can read what is written in one turn before that has ended, so it is no sign of a slow
// one. Nor is it while the client works that off.
bool Budget::write(Subscriber& subscriber, const SharedBytes& bytes) {
  Exchange& client = subscriber.client();
  const std::uint64_t unsent = client.unsent_bytes();
  if (unsent == 0) subscriber.largest_burst_bytes_ = 0;
  if (unsent > kBacklogBytesMax + subscriber.largest_burst_bytes_) return false;

  const std::size_t size = bytes->bytes.size();
  if (std::exchange(subscriber.burst_at_, loop_.now()) != loop_.now()) subscriber.burst_bytes_ = 0;
  subscriber.burst_bytes_ =
      static_cast<std::uint32_t>(std::min(subscriber.burst_bytes_ + size, kBurstBytesMax));
  subscriber.largest_burst_bytes_ =
      std::max(subscriber.largest_burst_bytes_, subscriber.burst_bytes_);
  set_queue_bytes(subscriber, std::min<std::uint64_t>(subscriber.queue_bytes_, unsent) +
                                  std::min(size, kQueueEntryBytes));
  if (!subscriber.budget_link_.linked()) written_.push_back(subscriber.budget_link_);

  client.write_shared(counted(bytes));
  // Its place is behind the sends, which may end the need for it.
  if (buffer_bytes_ + queue_bytes_ > kAllBacklogsBytesMax) shedding_.schedule_in_bulk();
  return true;
}

bool Budget::is_tight() const { return buffer_bytes_ > kAllBacklogsBytesMax / 2; }

SharedBytes Budget::counted(const SharedBytes& bytes) {
  std::weak_ptr<const FileContent>& known = buffers_[bytes.get()];
  if (SharedBytes held = known.lock()) return held;
  SharedBytes made{std::make_shared<Buffer>(*this, bytes), bytes.get()};
  known = made;
  return made;
}

void Budget::set_queue_bytes(Subscriber& subscriber, std::uint64_t bytes) {
  queue_bytes_ -= subscriber.queue_bytes_;
  subscriber.queue_bytes_ = static_cast<std::uint32_t>(bytes);
  queue_bytes_ += subscriber.queue_bytes_;
}

// It drops as few as would do if none shared a buffer. Where they do, a later write brings it back.
void Budget::shed() {
  struct Backlog {
    std::uint64_t bytes;
    Subscriber* subscriber;
  };
  std::vector<Backlog> backlogs;
  for (Subscriber* each = written_.front(); each != nullptr; each = each->budget_link_.next()) {
    const std::uint64_t unsent = each->client().unsent_bytes();
    set_queue_bytes(*each, std::min<std::uint64_t>(each->queue_bytes_, unsent));
    if (unsent > 0) backlogs.push_back({unsent, each});
  }

  std::ranges::sort(backlogs, std::greater{}, &Backlog::bytes);
  std::uint64_t left = buffer_bytes_ + queue_bytes_;
  for (const Backlog& backlog : backlogs) {
    if (left <= kBytesAfterShedding) break;
    left -= std::min(left, backlog.bytes + backlog.subscriber->queue_bytes_);
    drop_(*backlog.subscriber);
  }
}

}  // namespace velocity::push
