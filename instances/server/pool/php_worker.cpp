#include "instances/server/pool/php_worker.h"

#include "instances/server/pool/pool.h"

namespace velocity {

PhpWorker::PhpWorker(Pool& pool, std::shared_ptr<uring::LoopChannel> zygote, WorkerEnds::Near ends)
    : pool_{pool},
      zygote_{std::move(zygote)},
      slot_{pool.claim_slot()},
      link_{pool.loop(), *this, std::move(ends),
            pool.forks_per_request() ? WorkerLink::Lifetime::kOneRequest
                                     : WorkerLink::Lifetime::kManyRequests} {}

PhpWorker::~PhpWorker() { pool_.scoreboard().free_slot(slot_); }

std::string_view PhpWorker::application() const { return pool_.application(); }

// Starting

void PhpWorker::on_spawned(pid_t pid) {
  slot_.pid.set(pid);
  link_.on_spawned(pid);
}

void PhpWorker::on_ready() {
  if (state() != State::kStarting) return;
  slot_.in_service.set(1);
  pool_.policy().on_ready(*this, pool_.loop().now());
}

// Serving

void PhpWorker::serve(PhpRequest& request) {
  show_busy(request);
  link_.serve(request);
}

void PhpWorker::show_busy(const PhpRequest& request) {
  slot_.uri.set(request.exchange().request().target);
  slot_.requests.set(requests());
  slot_.busy_since_ns.set(pool_.loop().now().time_since_epoch().count());
}

void PhpWorker::fill_batch() { take_waiting(pool_.figures().batch_share(*this)); }

void PhpWorker::send_ahead() {
  if (pool_.figures().may_send_ahead(*this)) take_waiting(1);
}

void PhpWorker::take_waiting(unsigned most) {
  PoolPolicy& policy = pool_.policy();
  for (unsigned left = most; left > 0; --left) {
    auto* request = static_cast<PhpRequest*>(policy.next_request(pool_.loop().now()));
    if (request == nullptr || !link_.add_to_batch(*request)) return;
    policy.withdraw(*request);
  }
}

void PhpWorker::on_continued(const PhpRequest& request) {
  pool_.policy().on_continued(*this, pool_.loop().now());
  show_busy(request);
}

void PhpWorker::on_finished() {
  slot_.busy_since_ns.set(0);
  pool_.policy().on_finished(*this, pool_.loop().now());
}

void PhpWorker::take_back(PhpRequest& request, WorkerLink::Handover handover) {
  if (handover == WorkerLink::Handover::kRecalled) return pool_.policy().put_back(request);
  pool_.policy().retry(request, handover == WorkerLink::Handover::kMayHaveRun);
}

void PhpWorker::on_notes(std::string_view list) { pool_.pass_notes(*this, list); }

void PhpWorker::on_rewound(const RewindCost& cost) {
  pool_.scoreboard().counters().reset_time.observe(cost.time);
}

void PhpWorker::on_counted(const ConnectionCounts& connections) {
  Counters& counters = pool_.scoreboard().counters();
  counters.kept_connections_opened.add(connections.opened);
  counters.kept_connections_reused.add(connections.reused);
  counters.kept_connections_discarded.add(connections.discarded);
}

// Ending

void PhpWorker::recycle() {
  pool_.policy().recycle(*this);
  slot_.is_recycled.set(slot_.in_service.get());
}

void PhpWorker::dismiss(PoolPolicy::Dismissal why) {
  if (!link_.life().end_is_explained()) note_dismissal(why);
  slot_.in_service.set(0);
  link_.dismiss();
}

void PhpWorker::note_dismissal(PoolPolicy::Dismissal why) {
  using enum PoolPolicy::Dismissal;
  if (why == kServedEnough && !pool_.forks_per_request()) {
    pool_.note_replacement(
        *this, ReplacementReason::kMaxRequests,
        fmt::format("Q.webserver.maxRequests is {}", pool_.limits().requests_max));
  } else if (why == kRecycled) {
    pool_.note_replacement(*this, ReplacementReason::kRecycled, "an operator recycled it");
  } else if (why == kOutdated && pid() != 0) {
    pool_.note_replacement(*this, ReplacementReason::kOutdated, "a new generation took over");
  }
}

void PhpWorker::on_leaving() { pool_.policy().outdate(*this); }

void PhpWorker::on_replaced(ReplacementReason reason, std::string_view detail,
                            std::string_view request_id) {
  pool_.note_replacement(*this, reason, detail, request_id);
  if (reason == ReplacementReason::kTimeout) pool_.policy().on_timed_out(*this);
}

void PhpWorker::on_lost() {
  slot_.in_service.set(0);
  pool_.policy().on_lost(*this, pool_.loop().now());
}

void PhpWorker::tell_parent(const control::Kill& kill) { pool_.tell_parent(*this, kill); }

void PhpWorker::on_exited(int wait_status) {
  slot_.pid.set(0);
  link_.on_exited(wait_status);
}

void PhpWorker::on_gone() { pool_.discard(*this); }

}  // namespace velocity
