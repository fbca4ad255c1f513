// The part of an edge that ends its service.
#include <algorithm>

#include "core/base/log.h"
#include "instances/supervisor/edge/edge.h"

namespace velocity {
namespace {

// For an instance that is cut off to log its requests and exit.
constexpr Duration kExitGrace = std::chrono::seconds{2};

}  // namespace

bool Edge::accepts() const { return std::ranges::any_of(slots_, &InstanceSlot::accepts); }

void Edge::drain(Successor successor) {
  if (successor == Successor::kServes) {
    // Nothing waits for it, and whatever makes no progress meets a timeout of its own.
    drains_without_limit_ = !plan_.limits_drains;
    return begin_drain();
  }
  state_ = State::kStopping;
  broadcast(control::StopAhead{});
  stop_delay_.set_in(plan_.stop.stop_delay);
}

void Edge::begin_drain() {
  state_ = State::kDraining;
  drain_began_at_ = loop_.now();
  listeners_->close();
  keys_.reset();
  const Duration limit = std::min<Duration>(plan_.stop.stop_timeout, std::chrono::hours{24});
  broadcast(control::Drain{static_cast<std::uint32_t>(limit / std::chrono::milliseconds{1})});

  for (InstanceSlot& slot : slots_) {
    slot.start.cancel();
    // One that is stuck would keep its listeners, so the limit holds until it has let go.
    if (slot.running() && slot.drain_limit.deadline() == kNever) {
      slot.drain_limit.set(deadline_after(loop_.now(), plan_.stop.stop_timeout));
    }
  }
  end_if_drained();
}

void Edge::on_accepting_ended(InstanceSlot& slot) {
  slot.state = InstanceSlot::State::kDraining;
  on_change_.schedule();
  if (in_service()) {
    // It is restarting, and new connections wait for its successor.
    slot.drain_limit.set(deadline_after(loop_.now(), plan_.stop.stop_timeout));
  } else if (drains_without_limit_) {
    slot.drain_limit.cancel();
  }
}

void Edge::limit_drain(Time deadline) {
  drains_without_limit_ = false;
  for (InstanceSlot& slot : slots_) {
    if (slot.running()) slot.drain_limit.set(std::min(slot.drain_limit.deadline(), deadline));
  }
}

void Edge::on_drain_limit(InstanceSlot& slot) {
  slot.is_cut ? kill_stuck(slot) : cut(slot, "Q.webserver.stopTimeout has passed");
}

void Edge::cut(std::string_view cause) {
  for (InstanceSlot& slot : slots_) {
    if (slot.running() && !slot.is_cut) cut(slot, cause);
  }
}

void Edge::cut(InstanceSlot& slot, std::string_view cause) {
  const Gauges& gauges = scoreboard_.gauges(slot.index);
  log::warning("cutting {} connections and {} running scripts: {}", gauges.connections.get(),
               gauges.busy_workers.get() + gauges.draining_workers.get(), cause);
  // Some of them have no connection, and so no line in the access log will tell.
  if (const std::uint64_t waiting = gauges.pending_requests.get(); waiting > 0) {
    log::warning("{} requests that wait for a worker will not run", waiting);
  }
  slot.is_cut = true;
  slot.process->hang_up();
  slot.drain_limit.set_in(kExitGrace);
}

void Edge::end_if_drained() {
  if (std::ranges::none_of(slots_, &InstanceSlot::running)) enter(State::kEnded);
}

}  // namespace velocity
