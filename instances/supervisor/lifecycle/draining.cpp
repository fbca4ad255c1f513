// The part of a release that ends its service.
#include "core/base/log.h"
#include "instances/supervisor/lifecycle/release.h"

namespace velocity {
namespace {

// For an instance that is cut off to log its requests and exit.
constexpr Duration kExitGrace = std::chrono::seconds{2};

bool sets_stop_timeout(const Settings& settings) {
  return settings.origin_of("Q.webserver.stopTimeout").source != Origin::Source::kDefault;
}

}  // namespace

bool Release::accepts() const { return std::ranges::any_of(seats_, &Seat::accepts); }

void Release::drain(Successor successor) {
  if (successor == Successor::kServes) {
    // Nothing waits for it, and whatever makes no progress meets a timeout of its own.
    drains_without_limit_ = !sets_stop_timeout(settings());
    return begin_drain();
  }
  state_ = State::kStopping;
  broadcast(control::StopAhead{});
  stop_delay_.set_in(settings().stop_delay);
}

void Release::begin_drain() {
  state_ = State::kDraining;
  drain_began_at_ = loop_.now();
  listeners_.reset();
  https_listeners_.reset();
  admin_listener_.reset();
  keys_.reset();
  zygotes_.wind_down();
  broadcast(control::Drain{});
  for (Seat& seat : seats_) {
    seat.start.cancel();
    // One that is stuck would keep its listeners, so the limit holds until it has let go.
    if (seat.running() && seat.drain_limit.deadline() == kNever) {
      seat.drain_limit.set(deadline_after(loop_.now(), settings().stop_timeout));
    }
  }
  end_if_drained();
}

void Release::on_accepting_ended(Seat& seat) {
  seat.accepts = false;
  on_change_.schedule();
  if (in_service()) {
    // It is restarting, and new connections wait for its seat.
    seat.drain_limit.set(deadline_after(loop_.now(), settings().stop_timeout));
  } else if (drains_without_limit_) {
    seat.drain_limit.cancel();
  }
}

void Release::limit_drain(Time deadline) {
  drains_without_limit_ = false;
  for (Seat& seat : seats_) {
    if (seat.running()) seat.drain_limit.set(std::min(seat.drain_limit.deadline(), deadline));
  }
}

void Release::on_drain_limit(Seat& seat) {
  if (!seat.is_cut) return cut(seat, "Q.webserver.stopTimeout has passed");
  seat.process.reset();
  on_instance_end(seat, "it was stuck, and has been killed");
}

void Release::cut(std::string_view cause) {
  for (Seat& seat : seats_) {
    if (seat.running() && !seat.is_cut) cut(seat, cause);
  }
}

void Release::cut(Seat& seat, std::string_view cause) {
  const Gauges& gauges = scoreboard_.gauges(seat.index);
  log::warning("cutting {} connections and {} running scripts: {}", gauges.connections.get(),
               gauges.busy_workers.get(), cause);
  // Some of them have no connection, and so no line in the access log will tell.
  if (const std::uint64_t waiting = gauges.pending_requests.get(); waiting > 0) {
    log::warning("{} requests that wait for a worker will not run", waiting);
  }
  seat.is_cut = true;
  seat.process->hang_up();
  seat.drain_limit.set_in(kExitGrace);
}

void Release::end_if_drained() {
  if (std::ranges::none_of(seats_, &Seat::running)) enter(State::kEnded);
}

}  // namespace velocity
