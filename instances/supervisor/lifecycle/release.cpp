#include "instances/supervisor/lifecycle/release.h"

#include <fcntl.h>

#include "core/base/log.h"
#include "core/settings/presets.h"
#include "instances/shared/config/instance_main.h"
#include "instances/supervisor/files/access_log_file.h"
#include "instances/supervisor/files/writable.h"

namespace velocity {
namespace {

// Its last figures would otherwise stay for as long as the release, which may drain for hours.
void publish_vacancy(const Scoreboard::Writer& section, unsigned pool_size, Time now) {
  section.gauges().pool_size.set(pool_size);
  section.gauges().no_workers_since_ns.set(now.time_since_epoch().count());
}

}  // namespace

Result<std::unique_ptr<Release>> Release::start(uring::Loop& loop, Children& children, Plan plan,
                                                const Release* predecessor,
                                                uring::Task& on_change) {
  auto listeners = ListenerGroup::open(plain_address(plan.instance.settings),
                                       predecessor != nullptr ? predecessor->listeners_ : nullptr);
  if (!listeners) return fail(listeners.error());
  auto created = create(loop, children, std::move(plan), predecessor, on_change);
  if (!created) return created;
  Release& release = **created;
  release.listeners_ = std::move(*listeners);
  release.address_ = release.listeners_->url();
  if (auto opened = release.open_https(predecessor); !opened) return fail(opened.error());
  if (auto opened = release.open_admin(predecessor); !opened) return fail(opened.error());
  return created;
}

Result<std::unique_ptr<Release>> Release::start_trial(uring::Loop& loop, Children& children,
                                                      Plan plan, uring::Task& on_change) {
  plan.is_reload = true;  // Nobody is asked about the pool's size.
  plan.instance.settings.cache_enabled = false;
  auto created = create(loop, children, std::move(plan), nullptr, on_change);
  if (created) (*created)->is_trial_ = true;
  return created;
}

Result<std::unique_ptr<Release>> Release::create(uring::Loop& loop, Children& children, Plan plan,
                                                 const Release* predecessor,
                                                 uring::Task& on_change) {
  const Settings& settings = plan.instance.settings;
  if (auto handed = hand_over_writable(settings, plan.instance.identity); !handed) {
    return fail(handed.error());
  }
  auto access_log = open_access_log(settings);
  if (!access_log) return fail(access_log.error());
  auto scoreboard = Scoreboard::create(
      settings.instances, predecessor != nullptr ? &predecessor->scoreboard_ : nullptr);
  if (!scoreboard) return fail(scoreboard.error());
  auto release = std::make_unique<Release>(loop, children, std::move(plan), std::move(*scoreboard),
                                           predecessor, on_change);
  release->access_log_ = std::move(*access_log);
  return release;
}

Result<> Release::open_admin(const Release* predecessor) {
  auto token = is_reload_ ? predecessor->token_ : TokenKeeper::start(loop_);
  if (!token) return fail(token.error());
  token_ = std::move(*token);
  token_->complete(plan_.instance);

  if (settings().admin_listen.empty()) return {};
  auto listener = ListenerGroup::open(admin_address(settings()),
                                      is_reload_ ? predecessor->admin_listener_ : nullptr);
  if (!listener) {
    return fail("{}: {}", settings().origin_of("Q.webserver.admin.listen").place,
                listener.error().message);
  }
  admin_listener_ = std::move(*listener);
  return {};
}

Result<> Release::open_https(const Release* predecessor) {
  if (!plan_.https) return {};
  auto listeners = ListenerGroup::open(secure_address(settings()),
                                       is_reload_ ? predecessor->https_listeners_ : nullptr);
  if (!listeners) return fail(listeners.error());
  auto keys = KeyKeeper::start(loop_, *plan_.https, is_reload_ ? predecessor->keys_.get() : nullptr,
                               [this] { hand_new_keys(); });
  if (!keys) return fail(keys.error());
  https_listeners_ = std::move(*listeners);
  https_address_ = https_listeners_->url();
  keys_ = std::move(*keys);
  return {};
}

Release::Release(uring::Loop& loop, Children& children, Plan plan, Scoreboard scoreboard,
                 const Release* predecessor, uring::Task& on_change)
    : loop_{loop},
      children_{children},
      plan_{std::move(plan)},
      scoreboard_{std::move(scoreboard)},
      on_change_{on_change},
      zygotes_{loop, children, plan_, *this},
      stop_delay_{loop, [this] { begin_drain(); }},
      is_reload_{predecessor != nullptr},
      epoll_was_reported_{is_reload_ && predecessor->epoll_was_reported_} {
  if (is_reload_) zygotes_.inherit_lessons(predecessor->zygotes_);
}

Release::~Release() {
  for (Seat& seat : seats_) seat.process.reset();
  for (Seat& seat : seats_) rescue_access_lines(seat);
}

Release::Seat::Seat(Release& release, unsigned seat_index)
    : index{seat_index},
      start{release.loop_, [this, &release] { release.start_instance(*this); }},
      drain_limit{release.loop_, [this, &release] { release.on_drain_limit(*this); }} {}

void Release::on_generation(const control::ZygoteReady& ready, pid_t zygote) {
  php_ = ready;
  zygote_pid_ = zygote;
  for (Seat& seat : seats_) {
    if (seat.running()) introduce_to_zygote(seat);
  }
  if (!seats_.empty() || state_ != State::kStarting) return;
  if (auto completed = complete_plan(plan_, ready, zygote); !completed)
    return fail_start(completed.error());
  if (is_trial_) plan_.instance.settings.instances = plan_.instance.settings.workers = 1;
  for (unsigned index = 0; index < settings().instances; ++index) {
    seats_.emplace_back(*this, index).start.set_in(Duration::zero());
  }
}

void Release::start_instance(Seat& seat) {
  seat.ready = false;
  seat.is_cut = false;
  if (access_log_) {
    auto buffer = LogBuffer::create();
    if (!buffer) return on_instance_end(seat, buffer.error().message);
    seat.access_lines.emplace(std::move(*buffer));
  }
  // At the first start, or in place of a dead instance, there is nothing better to go on with.
  const bool is_on_probation =
      (is_reload_ || is_trial_) && !in_service() && !settings().health_path.empty();
  auto forked = ManagedProcess::fork(
      loop_, children_,
      [&](Fd channel) {
        run_instance(plan_.instance, scoreboard_, seat.index,
                     seat.access_lines ? &*seat.access_lines : nullptr,
                     is_on_probation ? Probation::kHealthCheck : Probation::kNone,
                     plan_.zygote.supervisor, std::move(channel));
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
  if (const auto* ready = std::get_if<control::InstanceReady>(&message)) {
    on_instance_ready(seat, *ready);
  } else if (std::holds_alternative<control::AcceptingEnded>(message)) {
    on_accepting_ended(seat);
  } else if (const auto* kill = std::get_if<control::Kill>(&message)) {
    children_.kill_orphan(kill->pid);
  } else if (const auto* renew = std::get_if<control::Renew>(&message)) {
    zygotes_.renew(*renew);
  } else if (const auto* notes = std::get_if<control::Notes>(&message)) {
    zygotes_.learn(*notes);
  } else if (const auto* ask = std::get_if<control::Ask>(&message)) {
    answer_ask(seat, *ask);
  }
}

void Release::on_instance_ready(Seat& seat, const control::InstanceReady& ready) {
  if (std::exchange(seat.ready, true)) return;
  if (!ready.why_epoll.view().empty() && !std::exchange(epoll_was_reported_, true)) {
    log::warning("running on epoll, because {}", ready.why_epoll.view());
  }
  if (state_ == State::kStopping) seat.process->send(control::StopAhead{});
  if (in_service()) hand_listeners(seat);
  if (state_ == State::kStarting && std::ranges::all_of(seats_, &Seat::ready)) enter(State::kReady);
}

void Release::on_instance_end(Seat& seat, const std::string& why) {
  seat.drain_limit.cancel();
  rescue_access_lines(seat);
  publish_vacancy(scoreboard_.open_section(seat.index), settings().workers, loop_.now());
  if (std::exchange(seat.accepts, false)) on_change_.schedule();
  if (state_ == State::kDraining) return end_if_drained();
  if (!in_service()) return fail_start({"an instance did not start: " + why});
  log::error("instance {} has gone, and a new one starts: {}", seat.index, why);
  seat.start.set_in(seat.backoff.next(loop_.now()));
}

// The groups may be the serving release's, which would never accept on a socket that is added.
Result<> Release::open_listeners() {
  const std::size_t secure_before = https_listeners_ ? https_listeners_->size() : 0;
  auto opened = listeners_->grant(plan_.instance.identity, settings().socket_mode);
  if (opened && admin_listener_) opened = admin_listener_->grow_to(1);
  if (opened && https_listeners_) opened = https_listeners_->grow_to(settings().instances);
  if (opened) opened = listeners_->grow_to(settings().instances);
  if (!opened && https_listeners_) https_listeners_->shrink_to(secure_before);
  return opened;
}

void Release::serve() {
  token_->put_in_force(settings().token);
  state_ = State::kServing;
  for (Seat& seat : seats_) hand_listeners(seat);
  sessions_.start(php_.sessions, plan_.instance.identity);
  announce();
}

void Release::reopen_access_log() {
  auto reopened = open_access_log(settings());
  if (!reopened) return log::error("{}; the old file stays in use", reopened.error().message);
  access_log_ = std::move(*reopened);
  for (Seat& seat : seats_) {
    if (seat.running()) hand_access_log(seat);
  }
}

void Release::hand_access_log(Seat& seat) const {
  if (!access_log_) return;
  seat.process->send(control::AccessLogFile{},
                     {Fd{::fcntl(access_log_.borrow(), F_DUPFD_CLOEXEC, 0)}});
}

void Release::rescue_access_lines(Seat& seat) const {
  if (seat.access_lines) write_abandoned_lines(*seat.access_lines, access_log_);
  seat.access_lines.reset();
}

void Release::hand_listeners(Seat& seat) {
  seat.accepts = true;
  hand_access_log(seat);
  hand_group(seat, *listeners_);
  if (admin_listener_) hand_group(seat, *admin_listener_);
  if (!keys_) return;
  if (!keys_->send_keys(*seat.process)) return seat.process->send(control::Drain{});
  hand_group(seat, *https_listeners_);
}

void Release::hand_new_keys() {
  for (Seat& seat : seats_) {
    if (seat.accepts) keys_->send_keys(*seat.process);
  }
}

void Release::hand_group(Seat& seat, const ListenerGroup& group) const {
  const control::Serve order{.shared = group.size() < settings().instances ? 1U : 0U,
                             .secure = group.secure() ? 1U : 0U,
                             .admin = &group == admin_listener_.get() ? 1U : 0U};
  for (const int socket : group.sockets_of(seat.index, settings().instances)) {
    seat.process->send(order, {Fd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)}});
  }
}

// The address comes last, for whoever waits for it and then reads the rest.
void Release::announce() const {
  const Identity& identity = plan_.instance.identity;
  const std::string_view ini = php_.ini_path.view();
  log::info("Velocity {} serves {}", VELOCITY_VERSION,
            settings().root.empty() ? "only its hosts" : plan_.instance.site.root);
  for (std::size_t next = 0; const VirtualHost& host : settings().hosts) {
    if (!host.site) continue;
    log::info("Host {}: {}", host.names.front(), plan_.instance.host_sites[next++].root);
  }
  log::info("PHP {}, php.ini: {}", php_.php_version.view(), ini.empty() ? "none" : ini);
  log::info("Mode: {}", describe_mode(plan_, php_.warm));
  for (const std::string_view line : report_lines(php_.warm)) log::info("Warm-up: {}", line);
  if (const std::string offer = settings::offer_preset(settings()); !offer.empty()) {
    log::info("Preset: {}", offer);
  }
  log::info("Pool: {}", describe_pool(plan_));
  log::info("Workers as: {}:{} ({})", identity.user, identity.group, plan_.identity_origin);
  log::info("Token: {}", token_->describe(settings()));
  if (admin_listener_) log::info("Admin routes on {}", admin_listener_->url());
  if (plan_.https) {
    log::info("TLS: {}", describe_https(*plan_.https));
    log::info("Listening on {}", https_address_);
  }
  log::info("Listening on {}", address_);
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

void Release::enter(State state) {
  state_ = state;
  on_change_.schedule();
}

}  // namespace velocity
