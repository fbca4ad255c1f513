#include "instances/supervisor/release.h"

#include <fcntl.h>

#include "core/base/log.h"
#include "instances/instance/instance.h"

namespace velocity {
namespace {

// An instance keeps to stopTimeout by itself. This is for one that cannot.
constexpr Duration kDrainGrace = std::chrono::seconds{2};

}  // namespace

Result<std::unique_ptr<Release>> Release::start(uring::Loop& loop, Children& children, Plan plan,
                                                const Release* predecessor,
                                                uring::Task& on_change) {
  const Settings& settings = plan.instance.settings;
  const ListenAddress address{settings.host, settings.port};
  auto listeners = predecessor != nullptr && predecessor->listeners_->address() == address
                       ? predecessor->listeners_
                       : ListenerGroup::open(address, settings.reuse_port);
  if (!listeners) return fail(listeners.error());
  auto scoreboard = Scoreboard::create(
      settings.instances, predecessor != nullptr ? &predecessor->scoreboard_ : nullptr);
  if (!scoreboard) return fail(scoreboard.error());
  return std::make_unique<Release>(loop, children, std::move(plan), std::move(*listeners),
                                   std::move(*scoreboard), on_change);
}

Release::Release(uring::Loop& loop, Children& children, Plan plan,
                 std::shared_ptr<ListenerGroup> listeners, Scoreboard scoreboard,
                 uring::Task& on_change)
    : loop_{loop},
      children_{children},
      plan_{std::move(plan)},
      listeners_{std::move(listeners)},
      scoreboard_{std::move(scoreboard)},
      on_change_{on_change},
      zygotes_{loop, children, plan_, *this},
      drain_limit_{loop, [this] { enter(State::kEnded); }} {}

Release::Seat::Seat(Release& release, unsigned seat_index)
    : index{seat_index}, start{release.loop_, [this, &release] {
                                 release.start_instance(*this);
                               }} {}

void Release::on_generation(const control::ZygoteReady& ready, pid_t zygote) {
  php_ = ready;
  for (Seat& seat : seats_) {
    if (seat.running()) introduce_to_zygote(seat);
  }
  if (!seats_.empty() || state_ != State::kStarting) return;
  if (auto completed = complete_plan(plan_, ready, zygote); !completed)
    return fail_start(completed.error());
  for (unsigned index = 0; index < settings().instances; ++index) {
    seats_.emplace_back(*this, index).start.set_in(Duration::zero());
  }
}

void Release::start_instance(Seat& seat) {
  seat.ready = false;
  auto forked = Subordinate::fork(
      loop_, children_,
      [&](Fd channel) {
        run_instance(plan_.instance, scoreboard_, seat.index, plan_.zygote.supervisor,
                     std::move(channel));
      },
      {.on_message = [this, &seat](const control::Message& message,
                                   PacketFds&) { hear(seat, message); },
       .on_end = [this, &seat](const std::string& why) { on_instance_end(seat, why); }});
  if (!forked) return on_instance_end(seat, forked.error().message);
  seat.process = std::move(*forked);
  introduce_to_zygote(seat);
}

void Release::introduce_to_zygote(Seat& seat) {
  if (auto introduced = zygotes_.introduce(*seat.process); !introduced) {
    log::error("cannot join instance {} to the zygote: {}", seat.index, introduced.error().message);
    seat.process->send(control::Drain{});
  }
}

void Release::hear(Seat& seat, const control::Message& message) {
  if (std::holds_alternative<control::InstanceReady>(message)) {
    on_instance_ready(seat);
  } else if (const auto* kill = std::get_if<control::Kill>(&message)) {
    children_.kill_orphan(kill->pid);
  } else if (const auto* renew = std::get_if<control::Renew>(&message)) {
    zygotes_.renew(*renew);
  }
}

void Release::on_instance_ready(Seat& seat) {
  if (std::exchange(seat.ready, true)) return;
  if (state_ == State::kServing) hand_listeners(seat);
  if (state_ == State::kStarting && std::ranges::all_of(seats_, &Seat::ready)) enter(State::kReady);
}

void Release::on_instance_end(Seat& seat, const std::string& why) {
  if (state_ == State::kDraining) return end_if_drained();
  if (state_ != State::kServing) return fail_start({"an instance did not start: " + why});
  log::error("instance {} has gone, and a new one starts: {}", seat.index, why);
  seat.start.set_in(seat.backoff.next(loop_.now()));
}

Result<> Release::serve() {
  if (auto grown = listeners_->grow_to(settings().instances); !grown) return grown;
  state_ = State::kServing;
  for (Seat& seat : seats_) hand_listeners(seat);
  announce();
  return {};
}

void Release::hand_listeners(Seat& seat) {
  for (const int socket : listeners_->sockets_of(seat.index, settings().instances)) {
    seat.process->send(control::Serve{}, {Fd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)}});
  }
}

// The address comes last, for whoever waits for it and then reads the rest.
void Release::announce() const {
  const Identity& identity = plan_.instance.identity;
  const std::string_view ini = php_.ini_path.view();
  log::info("Velocity {} serves {}", VELOCITY_VERSION, plan_.instance.site.root);
  log::info("PHP {}, php.ini: {}", php_.php_version.view(), ini.empty() ? "none" : ini);
  log::info("Pool: {}", describe_pool(plan_));
  log::info("Workers as: {}:{} ({})", identity.user, identity.group, plan_.identity_origin);
  log::info("Listening on http://{}", listeners_->authority());
}

void Release::drain(Successor /*successor*/) {
  state_ = State::kDraining;
  listeners_.reset();
  for (Seat& seat : seats_) seat.start.cancel();
  broadcast(control::Drain{});
  drain_limit_.set(deadline_after(loop_.now() + kDrainGrace, settings().stop_timeout));
  end_if_drained();
}

void Release::broadcast(const control::Message& message) {
  for (Seat& seat : seats_) {
    if (seat.running()) seat.process->send(message);
  }
}

void Release::fail_start(const Error& error) {
  if (state_ != State::kStarting && state_ != State::kReady) return;
  failure_ = error;
  enter(State::kFailed);
}

void Release::end_if_drained() {
  if (std::ranges::none_of(seats_, &Seat::running)) enter(State::kEnded);
}

void Release::enter(State state) {
  state_ = state;
  on_change_.schedule();
}

}  // namespace velocity
