#include "instances/server/transport/subscribers.h"

#include <algorithm>
#include <limits>

#include "core/base/log.h"

namespace velocity {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 10ms;
// 2,000 a second, which is about as many TLS handshakes as a successor can do.
constexpr unsigned kNoticesPerTickMin = 20;
// With the time to leave, that is well within the default stopTimeout.
constexpr Duration kSpreadMax = 15s;
constexpr Duration kLeavingMax = 3s;

}  // namespace

void Subscribers::Entry::unlist() {
  if (list_ != nullptr) std::exchange(list_, nullptr)->places_ -= std::exchange(places_, 0);
  link_.unlink();
}

Subscribers::Subscribers(uring::Loop& loop, unsigned places_wanted)
    : loop_{loop}, places_wanted_{limit_or_all(places_wanted)}, timer_{loop, [this] {
                                                                         on_timer();
                                                                       }} {}

void Subscribers::add(Entry& entry) {
  if (std::exchange(entry.list_, this) != nullptr) return;
  serving_.push_back(entry.link_);
  if (all_told_at_ != kNever) timer_.set(std::min(timer_.deadline(), loop_.now() + kTick));
}

bool Subscribers::admit(Entry& entry, unsigned places) {
  add(entry);
  if (std::uint64_t{places_} + places > places_max_) {
    log_refusal();
    return false;
  }
  places_ += places;
  entry.places_ += places;
  return true;
}

void Subscribers::log_refusal() const {
  static log::Throttle throttle;
  if (!throttle.allows(loop_.now())) return;
  if (places_max_ == places_wanted_) {
    return log::warning("refusing subscribers: all {} of Q.webserver.maxSubscribers are in use",
                        places_max_);
  }
  log::warning(
      "refusing subscribers: the hard limit on open files (RLIMIT_NOFILE) leaves room for {} in "
      "each instance; raise it, or start more instances",
      places_max_);
}

void Subscribers::drain() {
  // Half of a short limit is left for the last ones to leave.
  const Duration spread =
      drain_limit_ > Duration::zero() ? std::min(kSpreadMax, drain_limit_ / 2) : kSpreadMax;
  ticked_at_ = loop_.now();
  all_told_at_ = ticked_at_ + spread;
  untold_ = places_;
  timer_.set(loop_.now());
}

// By the clock, since the ticks of a busy loop come late.
unsigned Subscribers::notices_due() const {
  if (loop_.now() >= all_told_at_) return std::numeric_limits<unsigned>::max();
  const auto share = untold_ * (loop_.now() - ticked_at_) / (all_told_at_ - ticked_at_);
  return std::max(kNoticesPerTickMin, static_cast<unsigned>(share));
}

void Subscribers::on_timer() {
  if (serving_.empty()) {
    while (Entry* entry = leaving_.front()) {
      entry->link_.unlink();
      entry->cut_off();
    }
    return;
  }
  const unsigned notices = notices_due();
  untold_ -= std::min(untold_, notices);
  ticked_at_ = loop_.now();
  for (unsigned left = notices; left > 0 && !serving_.empty(); --left) {
    Entry& entry = *serving_.front();
    leaving_.push_back(entry.link_);
    entry.on_draining();
  }
  timer_.set_in(serving_.empty() ? kLeavingMax : kTick);
}

}  // namespace velocity
