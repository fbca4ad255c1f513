#include "instances/server/pool/pool.h"

#include <fcntl.h>

#include "core/base/log.h"
#include "core/system/pipe.h"

namespace velocity {
namespace {

// Without a zygote, a worker's start includes PHP's and the warm-up.
Duration worker_start_limit(const Settings& settings) {
  using namespace std::chrono_literals;
  if (settings.zygote) return 5s;
  if (settings.warmup.empty() && settings.preload.empty()) return 60s;
  if (settings.warmup_timeout == Duration::zero()) return std::chrono::years{1};
  return 60s + settings.warmup_timeout;
}

// Each may hold a socket, and some of those must be left for requests that need no worker.
unsigned default_pending_max(const Settings& settings) {
  return std::min(limit_or_all(4 * settings.max_connections),
                  limit_or_all(settings.sockets_max) / 4 * 3);
}

PoolLimits limits_from(const Settings& settings) {
  return {.size = settings.workers,
          .spare = settings.spare_workers,
          .idle_timeout = settings.idle_worker_timeout,
          .requests_max = settings.fork_per_request ? 1 : settings.max_requests,
          .pending_max = settings.max_pending.value_or(default_pending_max(settings)),
          .queue_timeout = settings.queue_timeout,
          .start_timeout = worker_start_limit(settings)};
}

}  // namespace

Pool::Pool(uring::Loop& loop, const Settings& settings, const cpu_set_t& cpus,
           uring::LoopChannel& supervisor, Scoreboard::Writer& scoreboard, OnFilled on_filled)
    : loop_{loop},
      settings_{settings},
      timeout_is_set_{settings.origins.contains("Q.webserver.requestTimeout")},
      cpus_{cpus},
      supervisor_{supervisor},
      scoreboard_{scoreboard},
      policy_{limits_from(settings), *this},
      advance_{loop, [this] { advance(); }},
      wake_{loop, [this] { advance_.schedule(); }},
      on_filled_{std::move(on_filled)} {}

void Pool::advance() {
  wake_.set(policy_.advance(loop_.now()));
  discarded_.clear();

  Gauges& gauges = scoreboard_.gauges();
  gauges.busy_workers.set(policy_.busy());
  gauges.idle_workers.set(policy_.idle());
  gauges.starting_workers.set(policy_.starting());
  if (policy_.busy() + policy_.idle() > 0) {
    gauges.no_workers_since_ns.set(0);
  } else if (gauges.no_workers_since_ns.get() == 0) {
    gauges.no_workers_since_ns.set(loop_.now().time_since_epoch().count());
  }
  gauges.pool_size.set(policy_.limits().size);
  gauges.pending_requests.set(policy_.pending());
  if (on_filled_ && policy_.is_filled()) std::exchange(on_filled_, nullptr)({});
  if (on_stopped_ && workers_.empty() && policy_.pending() == 0)
    std::exchange(on_stopped_, nullptr)();
}

void Pool::resize(unsigned size) {
  if (!policy_.stops()) policy().resize(std::clamp<unsigned>(size, 1, kWorkersMax));
}

void Pool::recycle(pid_t pid) {
  for (WorkerLink& worker : workers_) {
    if (pid != 0 && worker.pid() != pid) continue;
    policy().recycle(worker);
    worker.slot_.is_recycled.set(worker.slot_.in_service.get());
  }
}

void Pool::stop(std::function<void()> on_stopped) {
  on_filled_ = nullptr;
  on_stopped_ = std::move(on_stopped);
  policy().stop();
}

// Requests

void Pool::run(Exchange& exchange, const Script& script) {
  policy().enqueue(PhpRequest::create(*this, exchange, script), loop_.now());
}

TimeLimit Pool::time_limit_of(const Script& script) const {
  if (!script.timeout) {
    return {settings_.request_timeout, timeout_is_set_, "Q.webserver.requestTimeout"};
  }
  return {*script.timeout, timeout_is_set_ || !script.timeout_is_from_preset,
          "the timeout of a rule"};
}

void Pool::assign(PooledWorker& worker, PooledRequest& request) {
  static_cast<WorkerLink&>(worker).serve(static_cast<PhpRequest&>(request));
}

void Pool::refuse(PooledRequest& request, PoolPolicy::Refusal why) {
  auto& php_request = static_cast<PhpRequest&>(request);
  const auto turn_away = [&](std::string_view cause) {
    static log::Throttle throttle;
    if (throttle.allows(loop_.now())) {
      log::warning("refusing requests: {}{}", cause, request_tag(php_request.exchange().id()));
    }
    php_request.refuse(503, cause);
  };
  switch (why) {
    case PoolPolicy::Refusal::kQueueFull:
      return turn_away("more wait for a worker than Q.webserver.maxPending allows");
    case PoolPolicy::Refusal::kQueueTimeout:
      return turn_away("no worker became free within Q.webserver.queueTimeout");
    case PoolPolicy::Refusal::kShed: note_shed(php_request); return php_request.cut();
    case PoolPolicy::Refusal::kWorkerLost: return php_request.refuse(502, "the PHP worker died");
  }
}

void Pool::note_shed(const PhpRequest& php_request) {
  Figure& count = scoreboard_.counters().requests_shed;
  count.add();
  static log::Throttle throttle;
  if (!throttle.allows(loop_.now())) return;
  const RequestHead& head = php_request.exchange().request();
  log::warning(
      "the workers cannot keep up, so requests whose clients have left do not run: {} so far, now "
      "{:.20} {:.200}{}",
      count.get(), head.method, head.target, request_tag(php_request.exchange().id()));
}

bool Pool::detach(PooledRequest& request) {
  auto& php_request = static_cast<PhpRequest&>(request);
  Exchange& client = php_request.exchange();
  if (!php_request.detach()) return false;
  client.cut();
  return true;
}

Time Pool::half_closed_at(const PooledRequest& request) const {
  return static_cast<const PhpRequest&>(request).exchange().half_closed_at();
}

// The zygote

void Pool::attach(std::uint32_t generation, Fd zygote) {
  generation_ = generation;
  zygote_ = std::make_shared<uring::LoopChannel>(
      loop_, std::move(zygote),
      [this](const control::Message& message, PacketFds&) { hear(message); },
      [this](const Error&) { on_zygote_end(); });
  policy().outdate_all();
  policy().set_can_spawn(true);
}

// The supervisor sees the death too, and attaches a new zygote.
void Pool::on_zygote_end() {
  policy().set_can_spawn(can_spawn());
  // From a copy, because each one that is given up leaves the map.
  for (const auto& [order, worker] : std::unordered_map{ordered_}) {
    if (worker->zygote_->ended()) worker->on_not_spawned();
  }
}

void Pool::renew_generation(PoolPolicy::Renewal why) {
  const bool stuck = why == PoolPolicy::Renewal::kZygoteStuck;
  const std::string reason =
      stuck ? fmt::format("the zygote delivered no worker within {} s",
                          in_seconds(policy_.limits().start_timeout))
            : fmt::format("{} requests in a row timed out", policy_.limits().size);
  if (on_filled_) return report_start_failure({reason});
  supervisor_.send(control::Renew{generation_, stuck ? 1U : 0U, control::Text<512>{reason}});
}

void Pool::hear(const control::Message& message) {
  if (const auto* spawned = std::get_if<control::Spawned>(&message)) {
    on_spawned(*spawned);
  } else if (const auto* exited = std::get_if<control::Exited>(&message)) {
    if (const auto entry = running_.extract(exited->pid)) {
      entry.mapped()->on_exited(exited->wait_status);
    }
  }
}

uring::LoopChannel& Pool::parent_of(const WorkerLink& worker) {
  return worker.zygote_->ended() ? supervisor_ : *worker.zygote_;
}

// Workers

PooledWorker* Pool::spawn() {
  const Result<WorkerLink*> worker = order_worker();
  if (!worker) report_start_failure(worker.error());
  return worker.value_or(nullptr);
}

Result<WorkerLink*> Pool::order_worker() {
  auto channel = make_packet_pair();
  if (!channel) return fail(channel.error());
  auto memory = make_sealed_memory("velocity-ring", kRingMappingBytes);
  if (!memory) return fail(memory.error());
  auto ring = SharedMapping::map(memory->borrow(), kRingMappingBytes);
  if (!ring) return fail(ring.error());
  auto lifeline = open_lifeline();
  if (!lifeline) return fail(lifeline.error());

  const auto worker =
      workers_.emplace(workers_.end(), *this, zygote_, std::move(channel->first), std::move(*ring));
  worker->position_ = worker;
  ordered_.emplace(++orders_, &*worker);
  zygote_->send(control::Spawn{orders_, cpus_},
                {std::move(channel->second), std::move(*memory), std::move(*lifeline)});
  return &*worker;
}

// Each worker needs an open file of its own, because whom the kernel signals is kept there.
Result<Fd> Pool::open_lifeline() {
  if (!lifeline_) {
    auto ends = make_pipe();
    if (!ends) return fail(ends.error());
    lifeline_ = std::move(ends->writer);
  }
  const std::string path = fmt::format("/proc/self/fd/{}", lifeline_.borrow());
  Fd reader{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!reader) return fail_errno("cannot open {}", path);
  return reader;
}

void Pool::on_spawned(const control::Spawned& spawned) {
  const auto order = ordered_.extract(spawned.worker);
  if (!order) return;
  WorkerLink& worker = *order.mapped();
  if (spawned.pid <= 0) {
    report_start_failure({fmt::format("the zygote cannot fork: {}", std::strerror(spawned.error))});
    return worker.on_not_spawned();
  }
  scoreboard_.counters().workers_started.add();
  running_[spawned.pid] = &worker;
  worker.on_spawned(spawned.pid);
}

void Pool::report_start_failure(const Error& error) {
  if (on_filled_)
    return std::exchange(on_filled_, nullptr)(fail("cannot start a worker: {}", error.message));
  static log::Throttle throttle;
  if (throttle.allows(loop_.now())) log::error("cannot start a worker: {}", error.message);
}

void Pool::dismiss(PooledWorker& worker, PoolPolicy::Dismissal why) {
  auto& link = static_cast<WorkerLink&>(worker);
  if (link.end_is_explained_) return link.dismiss();
  if (why == PoolPolicy::Dismissal::kServedEnough && !forks_per_request()) {
    note_replacement(link, ReplacementReason::kMaxRequests,
                     fmt::format("Q.webserver.maxRequests is {}", policy_.limits().requests_max));
  } else if (why == PoolPolicy::Dismissal::kRecycled) {
    note_replacement(link, ReplacementReason::kRecycled, "an operator recycled it");
  } else if (why == PoolPolicy::Dismissal::kOutdated && link.pid() != 0) {
    note_replacement(link, ReplacementReason::kOutdated, "a new generation took over");
  }
  link.dismiss();
}

void Pool::note_replacement(const WorkerLink& worker, ReplacementReason reason,
                            std::string_view detail, std::string_view request_id) {
  using enum ReplacementReason;
  const std::string text = std::string{detail} + request_tag(request_id);
  scoreboard_.note_replacement(reason, worker.pid(), worker.requests(), text);
  if (reason == kOutdated) return;
  const bool is_error = reason == kTimeout || reason == kDied || reason == kFault;
  log::write(is_error ? log::Level::kError : log::Level::kInfo,
             fmt::format("worker {} replaced after {} requests: {}", worker.pid(),
                         worker.requests(), text));
}

// A sample is all that the supervisor needs, and a worker must not be able to flood it.
void Pool::pass_notes(const WorkerLink& worker, std::string_view list) {
  constexpr Duration kInterval = std::chrono::milliseconds{10};
  constexpr Duration kBurst = 200 * kInterval;
  if (worker.zygote_ != zygote_ || notes_due_at_ > loop_.now() + kBurst) return;
  notes_due_at_ = std::max(notes_due_at_, loop_.now()) + kInterval;
  supervisor_.send(control::Notes{generation_, control::Text<kNotesBytesMax>{list}});
}

void Pool::discard(WorkerLink& worker) {
  if (worker.position_ == workers_.end()) return;
  worker.log_unexplained_end();
  if (on_filled_ && !worker.end_is_explained_ && worker.wait_status_) {
    report_start_failure({"it died at once"});
  }
  std::erase_if(ordered_, [&](const auto& order) { return order.second == &worker; });
  if (const auto entry = running_.find(worker.pid());
      entry != running_.end() && entry->second == &worker) {
    running_.erase(entry);
  }
  discarded_.splice(discarded_.end(), workers_, std::exchange(worker.position_, workers_.end()));
  advance_.schedule();
}

}  // namespace velocity
