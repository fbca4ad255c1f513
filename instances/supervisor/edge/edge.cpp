#include "instances/supervisor/edge/edge.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/log.h"
#include "core/system/files.h"
#include "instances/shared/config/encoding.h"
#include "instances/shared/scoreboard/push_board.h"

namespace velocity {

Result<std::unique_ptr<Edge>> Edge::start(uring::Loop& loop, Children& children, EdgePlan plan,
                                          std::optional<Listeners> listeners,
                                          const Edge* predecessor, uring::Task& on_change) {
  std::vector<std::string> names;
  std::vector<bool> have_push;
  for (const EdgeApplication& each : plan.config.applications) {
    names.push_back(each.name);
    have_push.push_back(each.has_push());
  }
  auto scoreboard = Scoreboard::create(plan.config.settings.instances,
                                       predecessor != nullptr ? &predecessor->scoreboard_ : nullptr,
                                       names, have_push);
  if (!scoreboard) return fail(scoreboard.error());

  auto edge =
      std::make_unique<Edge>(loop, children, std::move(plan), std::move(*scoreboard), on_change);
  auto renewal = edge->prepare(edge->plan_, predecessor);
  if (!renewal) return fail(renewal.error());
  edge->keys_ = std::move(renewal->keys);
  edge->access_logs_ = std::move(renewal->access_logs);
  edge->listeners_ = std::move(listeners);
  edge->epoll_was_reported_ = predecessor != nullptr && predecessor->epoll_was_reported_;
  return edge;
}

Edge::Edge(uring::Loop& loop, Children& children, EdgePlan plan, Scoreboard scoreboard,
           uring::Task& on_change)
    : loop_{loop},
      children_{children},
      plan_{std::move(plan)},
      encoded_config_{encode_config(plan_.config)},
      scoreboard_{std::move(scoreboard)},
      on_change_{on_change},
      releases_(plan_.config.applications.size()),
      stop_delay_{loop, [this] { begin_drain(); }} {
  for (const EdgeApplication& application : config().applications) {
    indexes_.emplace(application.name, static_cast<std::uint32_t>(indexes_.size()));
  }
  for (unsigned index = 0; index < config().settings.instances; ++index) {
    slots_.emplace_back(*this, index).start.set_in(Duration::zero());
  }
}

Edge::~Edge() {
  for (InstanceSlot& slot : slots_) {
    slot.releases.reset();
    slot.process.reset();
  }
  for (InstanceSlot& slot : slots_) {
    rescue_access_lines(slot);
    tell_hubs_of_end(slot);
  }
}

Edge::InstanceSlot::InstanceSlot(Edge& edge, unsigned slot_index)
    : index{slot_index},
      start{edge.loop_, [this, &edge] { edge.start_instance(*this); }},
      sync_limit{edge.loop_, [this, &edge] { edge.kill_stuck(*this); }},
      drain_limit{edge.loop_, [this, &edge] { edge.on_drain_limit(*this); }} {}

// Instances

void Edge::start_instance(InstanceSlot& slot) {
  if (auto launched = launch(slot); !launched)
    return on_instance_end(slot, launched.error().message);
  slot.state = InstanceSlot::State::kStarting;
  slot.is_cut = false;
  // It owes an InstanceReady, as it would the answer to a Sync.
  slot.sync_limit.set_in(kStuckAfter);
}

// Descriptors go by the channel, where no other process of this user can reach them.
Result<> Edge::launch(InstanceSlot& slot) {
  std::vector<int> shared;
  InstanceStart start{encoded_config_, slot.index, ::getpid(), scoreboard_.share(shared)};
  if (access_logs_.is_on()) {
    auto buffer = LogBuffer::create();
    if (!buffer) return fail(buffer.error());
    slot.access_lines.emplace(std::move(*buffer)).share(shared);
    start.has_log_buffer = true;
  }
  auto file = make_memory_file(encode_config(start));
  if (!file) return fail(file.error());

  auto process = ManagedProcess::start(
      loop_, children_, {*plan_.program, kInstanceFlag},
      {.on_message = [this, &slot](const control::Message& message,
                                   PacketFds&) { hear(slot, message); },
       .on_end = [this, &slot](const std::string& why) { on_instance_end(slot, why); }});
  if (!process) return fail(process.error());
  slot.process = std::move(*process);
  slot.pid = slot.process->pid();
  for (const int memory : shared)
    slot.process->send(control::Inherit{}, {Fd{::fcntl(memory, F_DUPFD_CLOEXEC, 0)}});
  slot.process->send(control::Configure{}, {std::move(*file)});
  return {};
}

void Edge::hear(InstanceSlot& slot, const control::Message& message) {
  if (const auto* ready = std::get_if<control::InstanceReady>(&message)) {
    if (slot.state == InstanceSlot::State::kStarting) on_instance_ready(slot, *ready);
  } else if (!slot.releases) {
    return;
  } else if (std::holds_alternative<control::AcceptingEnded>(message)) {
    on_accepting_ended(slot);
  } else if (const auto* open = std::get_if<control::Open>(&message)) {
    if (open->application < releases_.size()) install_serving(slot, open->application);
  } else if (const auto* wanted = std::get_if<control::OpenAccessLog>(&message)) {
    access_logs_.answer(*slot.process, *wanted);
  } else if (const auto* ended = std::get_if<control::TrialEnded>(&message)) {
    on_trial_ended(slot, *ended);
  } else if (const auto* synced = std::get_if<control::Sync>(&message)) {
    on_synced(slot, synced->number);
  } else if (const auto* ask = std::get_if<control::Ask>(&message)) {
    if (on_ask_) slot.process->send(on_ask_(*this, *ask));
  } else {
    slot.releases->hear(message);
  }
}

void Edge::on_instance_ready(InstanceSlot& slot, const control::InstanceReady& ready) {
  slot.state = InstanceSlot::State::kReady;
  slot.sync_limit.cancel();
  slot.synced = syncs_;
  if (!ready.why_epoll.view().empty() && !std::exchange(epoll_was_reported_, true)) {
    log::warning("running on epoll, because {}", ready.why_epoll.view());
  }

  slot.process->send(plan_.fit.capacity());
  slot.releases.emplace(*slot.process, children_, config().isolates);
  if (state_ == State::kDraining) return;
  install_all(slot);
  if (state_ == State::kStopping) slot.process->send(control::StopAhead{});
  if (in_service()) hand_listeners(slot);

  const auto is_ready = [](const InstanceSlot& each) { return each.releases.has_value(); };
  if (state_ == State::kStarting && std::ranges::all_of(slots_, is_ready)) enter(State::kReady);
}

void Edge::on_instance_end(InstanceSlot& slot, const std::string& why) {
  slot.state = InstanceSlot::State::kVacant;
  slot.sync_limit.cancel();
  slot.drain_limit.cancel();
  slot.releases.reset();
  for (auto& [id, trial] : trials_) trial.passed.erase(slot.index);
  rescue_access_lines(slot);
  tell_hubs_of_end(slot);
  on_change_.schedule();

  // Its last figures would otherwise stay for as long as the edge, which may drain for hours.
  Gauges& gauges = scoreboard_.open_section(slot.index).gauges();
  unsigned workers = 0;
  for (const auto& release : releases_) workers += release ? release->workers() : 0;
  gauges.pool_size.set(workers);
  gauges.no_workers_since_ns.set(loop_.now().time_since_epoch().count());

  if (state_ == State::kDraining) return end_if_drained();
  if (in_service()) {
    log::error("instance {} has gone, and a new one starts: {}", slot.index, why);
    slot.start.set_in(slot.backoff.next(loop_.now()));
  } else if (state_ != State::kFailed) {
    failure_ = {"an instance did not start: " + why};
    enter(State::kFailed);
  }
}

void Edge::kill_stuck(InstanceSlot& slot) {
  slot.releases.reset();
  slot.process.reset();
  on_instance_end(slot, "it was stuck, and has been killed");
}

// The other instances then forget its subscribers.
void Edge::tell_hubs_of_end(InstanceSlot& slot) {
  const PushBoard& hubs = scoreboard_.push();
  if (const pid_t pid = std::exchange(slot.pid, 0); pid != 0)
    hubs.tell_all(push::Kind::kOriginGone, {hubs.server(), static_cast<std::uint64_t>(pid)});
}

const HostTable& Edge::hosts() const {
  if (!hosts_) hosts_.emplace(config());
  return *hosts_;
}

void Edge::broadcast(const control::Message& message) {
  for (const InstanceSlot& slot : slots_) send(slot.index, message);
}

bool Edge::send(unsigned instance, const control::Message& message) {
  const InstanceSlot& slot = slots_[instance];
  if (slot.running()) slot.process->send(message);
  return slot.running();
}

void Edge::enter(State state) {
  state_ = state;
  on_change_.schedule();
}

// Listeners, keys and access logs

Result<> Edge::open_listeners() {
  return listeners_->grant(plan_.socket_owner, config().settings.socket_mode).and_then([this] {
    return listeners_->grow_to(config().settings.instances);
  });
}

void Edge::serve(const IssuedCertificates& issued) {
  issued_ = &issued;
  state_ = State::kServing;
  for (InstanceSlot& slot : slots_) hand_listeners(slot);
}

void Edge::hand_listeners(InstanceSlot& slot) {
  slot.state = InstanceSlot::State::kAccepting;
  access_logs_.hand_to(*slot.process);
  listeners_->hand_plain(*slot.process, slot.index, config().settings.instances);
  if (!keys_) return;
  if (!keys_->send_keys(*slot.process, *issued_)) return slot.process->send(control::Drain{});
  listeners_->hand_secure(*slot.process, slot.index, config().settings.instances);
}

void Edge::hand_new_keys() {
  for (InstanceSlot& slot : slots_) {
    if (keys_ && slot.accepts()) keys_->send_keys(*slot.process, *issued_);
  }
}

bool Edge::can_adopt(const EdgePlan& plan) const {
  return plan.program == plan_.program && listeners_->is_reachable() &&
         plan.fit.has_room_for_deploy && plan_.fit.has_room_for_deploy &&
         encode_config(plan.config) == encoded_config_;
}

Result<Edge::Renewal> Edge::prepare(const EdgePlan& plan, const Edge* predecessor) {
  auto access_logs = AccessLogs::open(plan.config);
  if (!access_logs) return fail(access_logs.error());
  if (!plan.https) return Renewal{nullptr, std::move(*access_logs)};

  auto keys = KeyKeeper::start(loop_, *plan.https,
                               predecessor != nullptr ? predecessor->keys_.get() : nullptr,
                               [this] { hand_new_keys(); });
  if (!keys) return fail(keys.error());
  return Renewal{std::move(*keys), std::move(*access_logs)};
}

void Edge::adopt(EdgePlan plan, Renewal renewal) {
  plan_.https = std::move(plan.https);
  plan_.socket_owner = std::move(plan.socket_owner);
  plan_.stop = plan.stop;
  plan_.limits_drains = plan.limits_drains;
  keys_ = std::move(renewal.keys);
  access_logs_ = std::move(renewal.access_logs);

  hand_new_keys();
  for (InstanceSlot& slot : slots_) {
    if (slot.accepts()) access_logs_.hand_to(*slot.process);
  }
  if (auto granted = listeners_->grant(plan_.socket_owner, config().settings.socket_mode);
      !granted) {
    log::error("{}", granted.error().message);
  }
}

void Edge::set_fit(Fit fit) {
  plan_.fit = std::move(fit);
  broadcast(plan_.fit.capacity());
}

void Edge::reopen_access_logs() {
  access_logs_.reopen();
  for (InstanceSlot& slot : slots_) {
    if (slot.running()) access_logs_.hand_to(*slot.process);
  }
}

void Edge::rescue_access_lines(InstanceSlot& slot) {
  if (slot.access_lines) access_logs_.rescue(*slot.access_lines);
  slot.access_lines.reset();
}

}  // namespace velocity
