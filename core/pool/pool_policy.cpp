#include "core/pool/pool_policy.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace velocity {

using State = PooledWorker::State;

// Events

void PoolPolicy::enqueue(PooledRequest& request, Time now) {
  request.queued_at_ = now;
  push_back(request);
}

void PoolPolicy::withdraw(PooledRequest& request) {
  if (!request.link_.linked()) return;
  request.link_.unlink();
  --queues_[request.priority_].count;
}

void PoolPolicy::on_client_left(PooledRequest& request, Time left_at) {
  const bool is_queued = request.link_.linked();
  withdraw(request);
  if (left_at < request.queued_at_ + kHangUpMax) {
    request.priority_ = PooledRequest::kHungUp;
  } else {
    request.priority_ = request.is_safe_ ? PooledRequest::kUnwanted : PooledRequest::kGivenUp;
  }
  if (is_queued) push_back(request);
}

void PoolPolicy::retry(PooledRequest& request, bool may_have_run) {
  const bool allowed = may_have_run ? std::exchange(request.may_repeat_, false)
                                    : request.failed_handovers_++ < kRequeuesMax;
  if (!allowed) return actions_.refuse(request, Refusal::kWorkerLost);
  put_back(request);
}

void PoolPolicy::put_back(PooledRequest& request) {
  Queue& queue = queues_[request.priority_];
  queue.requests.push_front(request.link_);
  ++queue.count;
}

PooledRequest* PoolPolicy::next_request(Time now) {
  for (;;) {
    PooledRequest* first = queues_.back().requests.front();
    if (first == nullptr || !detach_if_abandoned(*first, now)) return first;
  }
}

unsigned PoolPolicy::batch_share(const PooledWorker& worker) const {
  if (worker.leaving_ || worker.serves_detached_ || limits_.size == 0) return 0;
  const std::uint64_t requests_left =
      has_exact_request_limit() ? limit_or_all(limits_.requests_max) - worker.requests_ : kBatchMax;
  return static_cast<unsigned>(
      std::min<std::uint64_t>({kBatchMax, awaited() / limits_.size, requests_left}));
}

// Such a worker never becomes idle, so nothing else may be waiting for that.
bool PoolPolicy::may_send_ahead(const PooledWorker& worker) const {
  return batch_share(worker) > 0 && detached() == 0 && busy() <= limits_.size;
}

void PoolPolicy::on_ready(PooledWorker& worker, Time now) {
  if (worker.state_ != State::kStarting) return;
  last_start_ = worker.ready_at_ = now;
  enter(worker, State::kIdle, now);
}

void PoolPolicy::on_continued(PooledWorker& worker, Time now) {
  assert(worker.state_ == State::kBusy);
  timeouts_in_a_row_ = 0;
  count_request(worker, now);
}

void PoolPolicy::on_finished(PooledWorker& worker, Time now) {
  assert(worker.state_ == State::kBusy);
  timeouts_in_a_row_ = 0;
  if (!worker.leaving_) return enter(worker, State::kIdle, now);
  remove(worker);
  spent_.push_back(worker.link_);
}

void PoolPolicy::on_timed_out(PooledWorker& worker) {
  ++timeouts_in_a_row_;
  remove(worker);
}

void PoolPolicy::on_lost(PooledWorker& worker, Time now) {
  // Whatever stopped this one is likely to stop the next. Those that fail together count once.
  if (worker.state_ == State::kStarting && now >= next_spawn_) {
    next_spawn_ = now + spawn_backoff_.next(now);
  }
  remove(worker);
}

void PoolPolicy::outdate(PooledWorker& worker) {
  end_wait_for_relief(worker);
  if (worker.state_ == State::kBusy) {
    if (!std::exchange(worker.leaving_, true)) ++leaving_;
  } else if (worker.state_ != State::kGone) {
    remove(worker);
    spent_.push_back(worker.link_);
  }
}

void PoolPolicy::outdate_all() {
  while (PooledWorker* worker = starting_.workers.front()) outdate(*worker);
  while (PooledWorker* worker = idle_.workers.front()) outdate(*worker);
  for (auto* worker = busy_.workers.front(); worker != nullptr; worker = worker->link_.next()) {
    outdate(*worker);
  }
  spawn_backoff_.reset();
  next_spawn_ = Time::min();
}

void PoolPolicy::recycle(PooledWorker& worker) {
  const bool serves = worker.state_ == State::kIdle || worker.state_ == State::kBusy;
  if (!serves || worker.leaving_ || std::exchange(worker.recycled_, true)) return;
  awaiting_relief_.workers.push_back(worker.relief_link_);
  ++awaiting_relief_.count;
}

// Bookkeeping

unsigned PoolPolicy::detached() const {
  return queues_[PooledRequest::kUnwanted].count + queues_[PooledRequest::kGivenUp].count +
         queues_[PooledRequest::kHungUp].count;
}

// How many more workers may take one. Half of the pool is kept for clients, so that what an
// overload leaves behind does not prolong it.
unsigned PoolPolicy::detached_share() const {
  const unsigned most = stops() ? limits_.size : std::max(limits_.size / 2, 1U);
  return most - std::min(most, serving_detached_);
}

unsigned PoolPolicy::wanted() const {
  if (limits_.spare == 0) return limits_.size;
  // One at least, which takes a detached request once it has proved to be unneeded.
  const unsigned demand = busy() + awaited() + std::min(detached(), std::max(detached_share(), 1U));
  return std::min(limits_.size, std::max(limits_.spare, demand));
}

// How many workers the pool may have beyond its size, to take over from the recycled.
unsigned PoolPolicy::reliefs() const {
  return std::min({awaiting_relief_.count, (limits_.size + 3) / 4, kStartingMax});
}

PoolPolicy::Group& PoolPolicy::group_of(const PooledWorker& worker) {
  if (worker.state_ == State::kStarting) return starting_;
  return worker.state_ == State::kIdle ? idle_ : busy_;
}

void PoolPolicy::enter(PooledWorker& worker, State state, Time now) {
  leave_group(worker);
  worker.state_ = state;
  worker.since_ = now;
  Group& group = group_of(worker);
  group.workers.push_front(worker.link_);
  ++group.count;
}

void PoolPolicy::remove(PooledWorker& worker) {
  end_wait_for_relief(worker);
  leave_group(worker);
}

void PoolPolicy::end_wait_for_relief(PooledWorker& worker) {
  if (!worker.relief_link_.linked()) return;
  worker.relief_link_.unlink();
  --awaiting_relief_.count;
}

void PoolPolicy::leave_group(PooledWorker& worker) {
  worker.link_.unlink();
  if (worker.state_ != State::kGone) --group_of(worker).count;
  if (std::exchange(worker.leaving_, false)) --leaving_;
  if (std::exchange(worker.serves_detached_, false)) --serving_detached_;
  worker.state_ = State::kGone;
}

void PoolPolicy::dismiss(PooledWorker& worker, Dismissal why) {
  remove(worker);
  actions_.dismiss(worker, why);
}

void PoolPolicy::refuse(PooledRequest& request, Refusal why) {
  withdraw(request);
  actions_.refuse(request, why);
}

void PoolPolicy::push_back(PooledRequest& request) {
  Queue& queue = queues_[request.priority_];
  queue.requests.push_back(request.link_);
  ++queue.count;
}

// A fresh FIN may be a half-close. An older one is a client that has left.
bool PoolPolicy::detach_if_abandoned(PooledRequest& request, Time now) {
  const Time closed_at = actions_.half_closed_at(request);
  if (std::max(closed_at, request.queued_at_) >= now - kHalfClosedMax) return false;
  actions_.detach(request) ? on_client_left(request, closed_at) : refuse(request, Refusal::kShed);
  return true;
}

// Consequences

Time PoolPolicy::advance(Time now) {
  relieve();
  dismiss_spent();
  follow_stop();
  assign_requests(now);
  employ_unneeded(now);
  const Time next_pruning = prune_queue(now);
  follow_stop();
  if (limits_.size > 0 && timeouts_in_a_row_ >= limits_.size && now >= next_renewal_) {
    timeouts_in_a_row_ = 0;
    next_renewal_ = now + kRenewalIntervalMin;
    actions_.renew_generation(Renewal::kAllTimedOut);
  }
  // A braced list is evaluated in order, and the starts to watch include the newest.
  return std::min({next_pruning, shrink(now), grow(now), watch_starts(now)});
}

void PoolPolicy::follow_stop() {
  if (size_at_stop_) limits_.size = pending() > 0 ? *size_at_stop_ : 0;
}

void PoolPolicy::relieve() {
  while (awaiting_relief_.count > 0 && staying() - starting() > wanted()) {
    outdate(*awaiting_relief_.workers.front());
  }
}

void PoolPolicy::dismiss_spent() {
  while (PooledWorker* worker = spent_.front()) {
    const Dismissal otherwise = worker->recycled_ ? Dismissal::kRecycled : Dismissal::kOutdated;
    dismiss(*worker, worker->has_served_enough_ ? Dismissal::kServedEnough : otherwise);
  }
}

// While clients wait, every second request at most is a detached one, and none is unwanted.
PooledRequest* PoolPolicy::choose_request(Time now) {
  PooledRequest* awaited = next_request(now);
  if (detached_share() == 0 || (awaited != nullptr && last_was_detached_)) return awaited;
  for (const auto priority : {PooledRequest::kHungUp, PooledRequest::kGivenUp}) {
    PooledRequest* first = queues_[priority].requests.front();
    if (first != nullptr && (awaited == nullptr || first->queued_at_ <= awaited->queued_at_)) {
      return first;
    }
  }
  return awaited != nullptr ? awaited : queues_[PooledRequest::kUnwanted].requests.front();
}

// The worker that became idle last has warm caches, and the others can shrink.
void PoolPolicy::assign_requests(Time now) {
  while (idle() > 0 && busy() < limits_.size) {
    PooledRequest* request = choose_request(now);
    if (request == nullptr) return;
    assign(*idle_.workers.front(), *request, now);
  }
}

// Else a few long scripts could use up the share, and hold up the rest while workers idle.
void PoolPolicy::employ_unneeded(Time now) {
  for (const auto priority : {PooledRequest::kHungUp, PooledRequest::kGivenUp}) {
    const Queue& queue = queues_[priority];
    while (queue.count > 0 && idle() > 0 && busy() < limits_.size &&
           idle_.workers.back()->since_ + kUnneededAfter <= now) {
      assign(*idle_.workers.back(), *queue.requests.front(), now);
    }
  }
}

void PoolPolicy::assign(PooledWorker& worker, PooledRequest& request, Time now) {
  withdraw(request);
  enter(worker, State::kBusy, now);
  last_was_detached_ = worker.serves_detached_ = request.priority_ != PooledRequest::kAwaited;
  if (worker.serves_detached_) ++serving_detached_;
  count_request(worker, now);
  actions_.assign(worker, request);
}

// Under an exact limit, its successor is forked while it serves its last request.
void PoolPolicy::count_request(PooledWorker& worker, Time now) {
  if (++worker.requests_ < limit_or_all(limits_.requests_max)) return;
  if (now < worker.ready_at_ + limits_.lifetime_min) return;
  worker.has_served_enough_ = true;
  has_exact_request_limit() ? outdate(worker) : recycle(worker);
}

// The least wanted go first, and of those the oldest.
void PoolPolicy::shed() {
  const Queue& unwanted = queues_[PooledRequest::kUnwanted];
  while (unwanted.count > kUnwantedMax) refuse(*unwanted.requests.front(), Refusal::kShed);

  const bool can_never_run = stops() && has_lost_spawning_ && staying() == 0;
  const unsigned most = can_never_run ? 0 : limit_or_all(limits_.pending_max);
  for (const Queue& queue : queues_) {
    while (detached() > most && queue.count > 0) refuse(*queue.requests.front(), Refusal::kShed);
  }
}

void PoolPolicy::sweep(Time now) {
  for (const Queue& queue : queues_) {
    for (PooledRequest* next = queue.requests.front(); next != nullptr;) {
      PooledRequest& request = *std::exchange(next, next->link_.next());
      if (request.priority_ == PooledRequest::kAwaited) {
        detach_if_abandoned(request, now);
      } else if (deadline_after(request.queued_at_, limits_.queue_timeout) <= now) {
        refuse(request, Refusal::kShed);
      }
    }
  }
}

Time PoolPolicy::prune_queue(Time now) {
  if (now >= next_sweep_) {
    next_sweep_ = now + kHalfClosedMax;
    sweep(now);
  }
  shed();

  const IntrusiveList<PooledRequest>& queue = queues_.back().requests;
  // Those that a worker is being forked for are as good as served.
  const unsigned coming = limits_.size - std::min(limits_.size, busy());
  while (awaited() > coming && awaited() - coming > limit_or_all(limits_.pending_max)) {
    refuse(*queue.back(), Refusal::kQueueFull);
  }
  const auto expiry = [&] {
    return queue.empty() ? kNever
                         : deadline_after(queue.front()->queued_at_, limits_.queue_timeout);
  };
  while (expiry() <= now) refuse(*queue.front(), Refusal::kQueueTimeout);
  return pending() > 0 ? std::min(expiry(), next_sweep_) : kNever;
}

Time PoolPolicy::shrink(Time now) {
  while (idle() > 0 && staying() > limits_.size + reliefs()) {
    dismiss(*idle_.workers.back(), Dismissal::kSurplus);
  }
  while (limits_.spare > 0 && idle() > limits_.spare) {
    PooledWorker& idlest = *idle_.workers.back();
    const Time expiry = deadline_after(idlest.since_, limits_.idle_timeout);
    if (expiry > now) return expiry;
    dismiss(idlest, Dismissal::kIdle);
  }
  return kNever;
}

Time PoolPolicy::grow(Time now) {
  while (can_spawn_ && staying() < wanted() + reliefs() && starting() < kStartingMax) {
    if (now < next_spawn_) return next_spawn_;
    if (PooledWorker* worker = actions_.spawn()) {
      enter(*worker, State::kStarting, now);
    } else {
      next_spawn_ = now + spawn_backoff_.next(now);
    }
  }
  return kNever;
}

// A zygote that is merely slow keeps delivering; only one that delivers nothing is stuck.
Time PoolPolicy::watch_starts(Time now) {
  if (starting() == 0) return kNever;
  const Time expiry = deadline_after(std::max(starting_.workers.back()->since_, last_start_),
                                     limits_.start_timeout);
  if (expiry > now) return expiry;
  while (PooledWorker* worker = starting_.workers.front()) dismiss(*worker, Dismissal::kLate);
  actions_.renew_generation(Renewal::kZygoteStuck);
  return now;
}

}  // namespace velocity
