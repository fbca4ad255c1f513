#include "instances/server/pool/pool.h"

#include <fcntl.h>

#include <cassert>

#include "core/base/log.h"
#include "core/system/pipe.h"
#include "instances/server/exchange/answers.h"

namespace velocity {
namespace {

PoolLimits limits_from(const PoolConfig& config, unsigned usual_pending_max) {
  const PoolSettings& settings = config.settings;
  return {.size = settings.workers,
          .spare = settings.spare_workers,
          .idle_timeout = settings.idle_worker_timeout,
          .requests_max = settings.fork_per_request ? 1 : settings.max_requests,
          .lifetime_min = config.worker_lifetime_min,
          .pending_max = settings.max_pending.value_or(usual_pending_max),
          .queue_timeout = settings.queue_timeout,
          .start_timeout = config.worker_start_limit};
}

}  // namespace

Pool::Pool(uring::Loop& loop, const PoolConfig& config, uring::LoopChannel& supervisor,
           Scoreboard::Writer& scoreboard, Options options)
    : loop_{loop},
      settings_{config.settings},
      timeout_is_set_{config.timeout_is_set},
      options_{std::move(options)},
      supervisor_{supervisor},
      scoreboard_{scoreboard},
      policy_{limits_from(config, options_.pending_max), *this},
      advance_{loop, [this] { advance(); }},
      wake_{loop, [this] { advance_.schedule(); }},
      on_filled_{std::exchange(options_.on_filled, nullptr)} {}

void Pool::advance() {
  const log::ApplicationScope scope{options_.application};
  wake_.set(policy_.advance(loop_.now()));
  options_.on_change();
  if (on_filled_ && policy_.is_filled()) std::exchange(on_filled_, nullptr)({});
  if (on_stopped_ && workers_.empty() && policy_.pending() == 0) {
    if (!refusal_) refusal_ = "PHP has stopped";
    std::exchange(on_stopped_, nullptr)();
  }
}

void Pool::resize(unsigned size) {
  if (!policy_.stops()) policy().resize(std::clamp<unsigned>(size, 1, kWorkersMax));
}

void Pool::recycle(pid_t pid) {
  workers_.for_each([pid](PhpWorker& worker) {
    if (pid == 0 || worker.pid() == pid) worker.recycle();
  });
}

void Pool::show_stage(ReleaseStage stage) {
  stage_ = stage;
  workers_.for_each([stage](PhpWorker& worker) { worker.slot().show(stage); });
}

void Pool::stop(std::function<void()> on_stopped) {
  on_filled_ = nullptr;
  on_stopped_ = std::move(on_stopped);
  policy().stop();
}

void Pool::resume() {
  on_stopped_ = nullptr;
  policy().resume();
}

void Pool::cut(std::string_view cause) {
  on_filled_ = nullptr;
  refusal_ = cause;
  policy().stop();
  workers_.for_each([cause](PhpWorker& worker) { worker.cut(cause); });
  refuse_waiting(cause);  // Last, since the workers have handed some back.
}

// Requests

void Pool::run(Exchange& exchange, const Script& script) {
  if (refusal_) return answer_status(exchange, 503, *refusal_);
  PhpRequest::Owner& owner = *this;
  policy().enqueue(requests_.emplace(owner, exchange, script, time_limit_of(script)), loop_.now());
}

void Pool::refuse_waiting(std::string_view cause) {
  requests_.for_each([&](PhpRequest& request) {
    if (request.worker() != nullptr) return;
    policy().withdraw(request);
    request.refuse(503, cause);
  });
}

void Pool::on_client_left(PhpRequest& request) {
  if (request.detach(detached_file_bytes_)) return policy().on_client_left(request, loop_.now());
  assert(request.worker() == nullptr);  // No request of a batch has its body in a file.
  policy().withdraw(request);
  note_shed(request);
  requests_.discard(request);
}

TimeLimit Pool::time_limit_of(const Script& script) const {
  // A preset gives time, and never takes away what the user gave to all requests.
  const bool takes_time =
      script.timeout_is_from_preset &&
      (settings_.request_timeout == Duration{} || script.timeout < settings_.request_timeout);
  if (!script.timeout || takes_time) {
    return {settings_.request_timeout, timeout_is_set_, "Q.webserver.requestTimeout"};
  }
  return {*script.timeout, timeout_is_set_ || !script.timeout_is_from_preset,
          "the timeout of a rule"};
}

void Pool::assign(PooledWorker& worker, PooledRequest& request) {
  static_cast<PhpWorker&>(worker).serve(static_cast<PhpRequest&>(request));
}

void Pool::refuse(PooledRequest& request, PoolPolicy::Refusal why) {
  auto& php_request = static_cast<PhpRequest&>(request);
  const auto turn_away = [&](std::string_view cause) {
    const log::ApplicationScope scope{options_.application};
    static log::ApplicationThrottles throttle;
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
  const log::ApplicationScope scope{options_.application};
  static log::ApplicationThrottles throttle;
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
  if (!php_request.detach(detached_file_bytes_)) return false;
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
    if (worker->zygote().ended()) worker->on_not_spawned();
  }
}

void Pool::renew_generation(PoolPolicy::Renewal why) {
  const bool stuck = why == PoolPolicy::Renewal::kZygoteStuck;
  const std::string reason =
      stuck ? fmt::format("the zygote delivered no worker within {} s",
                          in_seconds(policy_.limits().start_timeout))
            : fmt::format("{} requests in a row timed out", policy_.limits().size);
  if (on_filled_) return report_start_failure({reason});
  supervisor_.send(
      control::Renew{options_.release, generation_, stuck ? 1U : 0U, control::Text<512>{reason}});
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

void Pool::tell_parent(const PhpWorker& worker, control::Kill kill) {
  kill.release = options_.release;
  (worker.zygote().ended() ? supervisor_ : worker.zygote()).send(kill);
}

// Workers

PooledWorker* Pool::spawn() {
  const Result<PhpWorker*> worker = order_worker();
  if (!worker) report_start_failure(worker.error());
  return worker.value_or(nullptr);
}

Result<PhpWorker*> Pool::order_worker() {
  if (!scoreboard_.has_free_slot())
    return fail("an instance can have {} workers in all", 2 * kWorkersMax);
  auto ends = WorkerEnds::make();
  if (!ends) return fail(ends.error());
  auto lifeline = open_lifeline();
  if (!lifeline) return fail(lifeline.error());

  PhpWorker& worker = workers_.emplace(*this, zygote_, std::move(ends->near));
  ordered_.emplace(++orders_, &worker);
  zygote_->send(control::Spawn{orders_, options_.cpus},
                {std::move(ends->far_channel), std::move(ends->far_ring), std::move(*lifeline)});
  return &worker;
}

WorkerSlot& Pool::claim_slot() {
  WorkerSlot& slot = scoreboard_.claim_slot(options_.application_index);
  slot.show(stage_);
  return slot;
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
  PhpWorker& worker = *order.mapped();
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
  const log::ApplicationScope scope{options_.application};
  static log::ApplicationThrottles throttle;
  if (throttle.allows(loop_.now())) log::error("cannot start a worker: {}", error.message);
}

void Pool::dismiss(PooledWorker& worker, PoolPolicy::Dismissal why) {
  static_cast<PhpWorker&>(worker).dismiss(why);
}

void Pool::note_replacement(const PhpWorker& worker, ReplacementReason reason,
                            std::string_view detail, std::string_view request_id) {
  using enum ReplacementReason;
  const log::ApplicationScope scope{options_.application};
  const std::string text = std::string{detail} + request_tag(request_id);
  scoreboard_.note_replacement(reason, worker.pid(), worker.requests(), text,
                               options_.application_index);
  if (reason == kOutdated) return;
  const bool is_error = reason == kTimeout || reason == kDied || reason == kFault;
  log::write(is_error ? log::Level::kError : log::Level::kInfo,
             fmt::format("worker {} replaced after {} requests: {}", worker.pid(),
                         worker.requests(), text));
}

// A sample is all that the supervisor needs, and a worker must not be able to flood it.
void Pool::pass_notes(const PhpWorker& worker, std::string_view list) {
  constexpr Duration kInterval = std::chrono::milliseconds{10};
  constexpr Duration kBurst = 200 * kInterval;
  if (&worker.zygote() != zygote_.get() || notes_due_at_ > loop_.now() + kBurst) return;
  notes_due_at_ = std::max(notes_due_at_, loop_.now()) + kInterval;
  supervisor_.send(
      control::Notes{options_.release, generation_, control::Text<kNotesBytesMax>{list}});
}

void Pool::discard(PhpWorker& worker) {
  if (on_filled_ && worker.died()) report_start_failure({"it died at once"});
  std::erase_if(ordered_, [&](const auto& order) { return order.second == &worker; });
  if (const auto entry = running_.find(worker.pid());
      entry != running_.end() && entry->second == &worker) {
    running_.erase(entry);
  }
  workers_.discard(worker);
  advance_.schedule();
}

}  // namespace velocity
