#include "instances/server/transport/subscribers.h"

#include <algorithm>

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
  if (notices_per_tick_ > 0) timer_.set(std::min(timer_.deadline(), loop_.now() + kTick));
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
  constexpr auto kTicksMax = static_cast<unsigned>(kSpreadMax / kTick);
  notices_per_tick_ = std::max(kNoticesPerTickMin, places_ / kTicksMax + 1);
  timer_.set(loop_.now());
}

void Subscribers::on_timer() {
  if (serving_.empty()) {
    while (Entry* entry = leaving_.front()) {
      entry->link_.unlink();
      entry->cut_off();
    }
    return;
  }
  for (unsigned left = notices_per_tick_; left > 0 && !serving_.empty(); --left) {
    Entry& entry = *serving_.front();
    leaving_.push_back(entry.link_);
    entry.on_draining();
  }
  timer_.set_in(serving_.empty() ? kLeavingMax : kTick);
}

}  // namespace velocity
