#include "core/pool/pool_policy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <random>
#include <vector>

namespace velocity {
namespace {

using namespace std::chrono_literals;
using State = PooledWorker::State;
using Dismissal = PoolPolicy::Dismissal;
using Refusal = PoolPolicy::Refusal;
using Renewal = PoolPolicy::Renewal;

struct Request : PooledRequest {
  using PooledRequest::PooledRequest;

  bool idempotent = true;
  bool queued = true;
  bool answered = false;
  bool detached = false;
  unsigned runs = 0;
  unsigned handovers = 0;
  std::optional<Refusal> refusal;
  Time half_closed_at = kNever;
};

struct Worker : PooledWorker {
  Request* request = nullptr;
  std::optional<Dismissal> dismissal;
};

// Plays the instance, with a clock of its own.
class World final : public PoolPolicy::Actions {
 public:
  explicit World(const PoolLimits& limits) : policy{limits, *this} {
    policy.set_can_spawn(true);
    settle();
  }

  void advance() { wake = policy.advance(now); }
  // Lets every fork succeed.
  void settle() {
    for (advance(); policy.starting() > 0; advance()) {
      for (Worker& worker : workers) policy.on_ready(worker, now);
    }
  }
  void pass(Duration time) {
    now += time;
    advance();
  }
  Request& submit(bool idempotent = true) {
    Request& request = requests.emplace_back(idempotent);
    request.idempotent = idempotent;
    policy.enqueue(request, now);
    advance();
    return request;
  }
  // Its client leaves after `patience`.
  Request& submit_and_leave(Duration patience, bool idempotent = true) {
    Request& request = submit(idempotent);
    pass(patience);
    if (request.queued) leave(request);
    return request;
  }
  void leave(Request& request) {
    request.detached = true;
    policy.on_client_left(request, now);
    advance();
  }
  void finish(Worker& worker) {
    std::exchange(worker.request, nullptr)->answered = true;
    policy.on_finished(worker, now);
    advance();
  }
  void kill(Worker& worker, bool had_begun) {
    policy.on_lost(worker, now);
    if (Request* request = std::exchange(worker.request, nullptr)) {
      if (!had_begun) --request->runs;
      request->queued = true;
      policy.retry(*request, had_begun);
    }
    advance();
  }
  void time_out(Worker& worker) {
    std::exchange(worker.request, nullptr)->answered = true;
    policy.on_timed_out(worker);
    advance();
  }
  std::vector<Worker*> in(State state) {
    std::vector<Worker*> found;
    for (Worker& worker : workers) {
      if (worker.state() == state) found.push_back(&worker);
    }
    return found;
  }
  Worker& serving(const Request& request) {
    for (Worker& worker : workers) {
      if (worker.request == &request) return worker;
    }
    throw std::logic_error{"no worker has the request"};
  }

  PooledWorker* spawn() override { return forks_fail ? nullptr : &workers.emplace_back(); }
  void assign(PooledWorker& pooled_worker, PooledRequest& pooled_request) override {
    auto& worker = static_cast<Worker&>(pooled_worker);
    auto& request = static_cast<Request&>(pooled_request);
    EXPECT_TRUE(worker.request == nullptr && !worker.dismissal && request.queued);
    EXPECT_LE(policy.busy(), policy.limits().size);
    worker.request = &request;
    request.queued = false;
    ++request.runs;
    ++request.handovers;
  }
  void dismiss(PooledWorker& pooled, Dismissal why) override {
    auto& worker = static_cast<Worker&>(pooled);
    EXPECT_TRUE(worker.request == nullptr && !worker.dismissal);
    worker.dismissal = why;
  }
  void refuse(PooledRequest& pooled, Refusal why) override {
    auto& request = static_cast<Request&>(pooled);
    EXPECT_TRUE(std::exchange(request.queued, false));
    request.refusal = why;
  }
  void renew_generation(Renewal why) override { renewals.push_back(why); }
  bool detach(PooledRequest& request) override {
    EXPECT_FALSE(std::exchange(static_cast<Request&>(request).detached, true));
    return true;
  }
  [[nodiscard]] Time half_closed_at(const PooledRequest& request) const override {
    return static_cast<const Request&>(request).half_closed_at;
  }

  PoolPolicy policy;
  std::deque<Worker> workers;
  std::deque<Request> requests;
  std::vector<Renewal> renewals;
  Time now{1h};
  Time wake = kNever;
  bool forks_fail = false;
};

TEST(PoolPolicy, TheWorkerThatBecameIdleLastServesNext) {
  World world{{.size = 3}};
  Worker& first = world.serving(world.submit());
  Worker& second = world.serving(world.submit());
  world.finish(second);
  world.finish(first);
  EXPECT_EQ(&world.serving(world.submit()), &first);
}

TEST(PoolPolicy, RequestsWaitInOrderAndARetryGoesFirst) {
  World world{{.size = 1}};
  const Request& first = world.submit();
  const Request& second = world.submit();
  const Request& third = world.submit();
  world.kill(world.serving(first), true);
  world.settle();
  world.finish(world.serving(first));
  EXPECT_TRUE(!second.queued && third.queued);
}

TEST(PoolPolicy, ALostRequestIsRepeatedOnlyWhereThatIsSafe) {
  struct Case {
    bool idempotent;
    bool had_begun;
    unsigned handovers;
  };
  for (const Case& tried : {Case{true, true, 2}, Case{false, true, 1}, Case{false, false, 4}}) {
    World world{{.size = 1}};
    const Request& request = world.submit(tried.idempotent);
    for (; !request.refusal; world.settle()) world.kill(world.serving(request), tried.had_begun);
    EXPECT_EQ(request.handovers, tried.handovers);
    EXPECT_EQ(request.refusal, Refusal::kWorkerLost);
  }
}

TEST(PoolPolicy, ASuccessorIsReadyBeforeTheLastRequestEnds) {
  World world{{.size = 1, .requests_max = 1}};
  Worker& worker = world.serving(world.submit());
  const Request& next = world.submit();
  world.settle();
  EXPECT_TRUE(next.queued && world.policy.idle() == 1);
  world.finish(worker);
  EXPECT_TRUE(!next.queued && worker.dismissal == Dismissal::kServedEnough);
}

TEST(PoolPolicy, ADynamicPoolGrowsOnDemandAndRetiresTheLongestIdle) {
  World world{{.size = 3, .spare = 1, .idle_timeout = 10s}};
  EXPECT_EQ(world.workers.size(), 1);
  for (int i = 0; i < 5; ++i) world.submit();
  world.settle();
  ASSERT_EQ(world.workers.size(), 3);
  while (world.policy.pending() > 0) world.finish(world.workers[0]);
  for (Worker& worker : world.workers) {
    world.finish(worker);
    world.pass(1s);
  }
  EXPECT_EQ(world.wake, world.now + 7s);
  world.pass(7s);
  EXPECT_TRUE(world.workers[0].dismissal == Dismissal::kIdle && !world.workers[1].dismissal);
  world.pass(1h);
  EXPECT_TRUE(world.workers[1].dismissal && !world.workers[2].dismissal);
}

TEST(PoolPolicy, TheQueueHasLimits) {
  World world{{.size = 1, .pending_max = 2, .queue_timeout = 5s}};
  world.submit();
  Request& impatient = world.submit();
  const Request& patient = world.submit();
  EXPECT_EQ(world.submit().refusal, Refusal::kQueueFull);
  impatient.half_closed_at = world.now;
  world.pass(1s);
  EXPECT_FALSE(impatient.detached);
  world.pass(1s);
  EXPECT_TRUE(impatient.detached && impatient.queued && patient.queued);
  world.pass(3s);
  EXPECT_EQ(patient.refusal, Refusal::kQueueTimeout);
  EXPECT_EQ(impatient.refusal, Refusal::kShed);
}

TEST(PoolPolicy, DetachedRequestsTakeTurnsWithAwaitedOnes) {
  World world{{.size = 1}};
  const Request* running = &world.submit();
  const Request& unwanted = world.submit_and_leave(1s);
  const Request& given_up = world.submit_and_leave(1s, false);
  const Request& hung_up = world.submit_and_leave(10ms);
  const Request& first = world.submit();
  const Request& second = world.submit();
  for (const Request* next : {&hung_up, &first, &given_up, &second, &unwanted}) {
    world.finish(world.serving(*std::exchange(running, next)));
    ASSERT_EQ(next->runs, 1U);
  }
}

TEST(PoolPolicy, WhatAnOverloadLeavesBehindTakesHalfOfThePool) {
  World world{{.size = 4}};
  for (int i = 0; i < 100; ++i) world.submit_and_leave(0s);
  for (Worker& worker : world.workers) world.finish(worker);
  EXPECT_EQ(world.policy.busy(), 2U);
  EXPECT_FALSE(world.submit().queued);
}

TEST(PoolPolicy, TheLeastWantedAreShedFirst) {
  constexpr unsigned kPendingMax = 2 * PoolPolicy::kUnwantedMax;
  World world{{.size = 1, .pending_max = kPendingMax}};
  world.submit();
  const Request& hung_up = world.submit_and_leave(0s);
  const Request& given_up = world.submit_and_leave(1s, false);
  for (unsigned i = 0; i < 2 * kPendingMax; ++i) world.submit_and_leave(1s);
  EXPECT_EQ(world.policy.pending(), PoolPolicy::kUnwantedMax + 2);
  EXPECT_TRUE(hung_up.queued && given_up.queued);
  for (unsigned i = 0; i < 2 * kPendingMax; ++i) world.submit_and_leave(1s, false);
  EXPECT_EQ(world.policy.pending(), kPendingMax);
  EXPECT_TRUE(hung_up.queued && given_up.refusal == Refusal::kShed);
  EXPECT_TRUE(world.submit().queued);
}

TEST(PoolPolicy, AStopRunsWhatWaitsUnlessNothingCan) {
  for (const bool has_zygote : {true, false}) {
    World world{{.size = 1}};
    world.submit(false);
    const Request& waiting = world.submit_and_leave(0s);
    world.policy.stop();
    world.policy.set_can_spawn(has_zygote);
    world.kill(world.workers[0], true);
    world.settle();
    EXPECT_EQ(waiting.runs, has_zygote ? 1U : 0U);
    EXPECT_EQ(world.policy.pending(), 0U);
    EXPECT_EQ(world.policy.limits().size, 0U);
  }
}

TEST(PoolPolicy, ARunOfTimeoutsRenewsTheGenerationAtMostOnceAMinute) {
  World world{{.size = 2}};
  const auto time_out = [&](int count) {
    for (int i = 0; i < count; ++i, world.settle()) world.time_out(world.serving(world.submit()));
  };
  time_out(1);
  world.finish(world.serving(world.submit()));
  time_out(1);
  EXPECT_TRUE(world.renewals.empty());
  time_out(5);
  EXPECT_EQ(world.renewals, std::vector{Renewal::kAllTimedOut});
  world.pass(1min);
  EXPECT_EQ(world.renewals.size(), 2);
}

TEST(PoolPolicy, AZygoteThatDeliversNothingIsReported) {
  World world{{.size = 1}};
  world.kill(world.workers[0], false);
  EXPECT_EQ(world.wake, world.now + 5s);
  world.pass(5s);
  EXPECT_EQ(world.workers[1].dismissal, Dismissal::kLate);
  EXPECT_EQ(world.renewals, std::vector{Renewal::kZygoteStuck});
}

TEST(PoolPolicy, ABatchIsAShareOfTheQueueWithinTheWorkersLimit) {
  World world{{.size = 2, .requests_max = 4}};
  for (int i = 0; i < 3; ++i) world.submit();
  Worker& worker = world.workers[0];
  EXPECT_EQ(world.policy.batch_share(worker), 0U);
  for (int i = 0; i < 3; ++i) world.submit();
  EXPECT_EQ(world.policy.batch_share(worker), 2U);
  for (int i = 0; i < 20; ++i) world.submit();
  EXPECT_EQ(world.policy.batch_share(worker), 3U);

  for (int i = 0; i < 3; ++i) world.policy.on_continued(worker, world.now);
  world.finish(worker);
  EXPECT_EQ(worker.dismissal, Dismissal::kServedEnough);
}

TEST(PoolPolicy, ARecycledWorkerServesUntilItsSuccessorIsReady) {
  World world{{.size = 1}};
  Worker& old = world.workers[0];
  world.policy.recycle(old);
  EXPECT_EQ(&world.serving(world.submit()), &old);
  world.settle();
  EXPECT_FALSE(old.dismissal);
  world.finish(old);
  EXPECT_EQ(old.dismissal, Dismissal::kRecycled);
  EXPECT_TRUE(world.policy.idle() == 1 && world.workers.size() == 2);
}

TEST(PoolPolicy, AYoungWorkerServesBeyondItsRequestsAndThenUntilItHasASuccessor) {
  World world{{.size = 1, .requests_max = 2, .lifetime_min = 10s}};
  Worker& old = world.workers[0];
  for (int i = 0; i < 5; ++i) world.finish(world.serving(world.submit()));
  EXPECT_EQ(world.workers.size(), 1);

  world.pass(10s);
  for (int i = 0; i < 2; ++i) world.finish(world.serving(world.submit()));
  EXPECT_TRUE(old.requests() == 7 && !old.dismissal);
  world.settle();
  EXPECT_EQ(old.dismissal, Dismissal::kServedEnough);
}

TEST(PoolPolicy, AnOldWorkerStaysUntilItHasServedItsRequests) {
  World world{{.size = 1, .requests_max = 2, .lifetime_min = 10s}};
  world.pass(1h);
  world.finish(world.serving(world.submit()));
  EXPECT_EQ(world.workers.size(), 1);
}

TEST(PoolPolicy, SendsAheadOnlyFromALongQueueOfClientsThatWait) {
  World world{{.size = 2}};
  const Worker& worker = world.serving(world.submit());
  world.submit();
  world.submit();
  EXPECT_FALSE(world.policy.may_send_ahead(worker));
  world.submit();
  EXPECT_TRUE(world.policy.may_send_ahead(worker));
  world.policy.resize(1);
  EXPECT_FALSE(world.policy.may_send_ahead(worker));
  world.policy.resize(2);
  world.submit_and_leave(1ms);
  EXPECT_FALSE(world.policy.may_send_ahead(worker));
}

TEST(PoolPolicy, RecyclingAllNeverLeavesThePoolShort) {
  World world{{.size = 40}};
  for (Worker& worker : world.workers) world.policy.recycle(worker);
  for (world.advance(); world.policy.starting() > 0; world.advance()) {
    EXPECT_TRUE(world.policy.idle() == 40 && world.policy.starting() <= 10);
    world.policy.on_ready(*world.in(State::kStarting).front(), world.now);
  }
  EXPECT_EQ(world.workers.size(), 80);
  EXPECT_EQ(std::ranges::count(world.workers, Dismissal::kRecycled, &Worker::dismissal), 40);
}

TEST(PoolPolicy, FailedForksWaitLongerUntilThereIsANewZygote) {
  World world{{.size = 1}};
  world.forks_fail = true;
  world.kill(world.workers.front(), false);
  for (const Duration delay : {100ms, 200ms, 400ms, 800ms, 1000ms, 1000ms}) {
    EXPECT_EQ(world.wake - world.now, delay);
    world.pass(delay);
  }
  world.policy.outdate_all();
  world.advance();
  EXPECT_EQ(world.wake - world.now, 100ms);
}

TEST(PoolPolicy, WorkersThatFailToStartTogetherCountOnce) {
  World world{{.size = 1}};
  world.policy.resize(6);
  world.advance();
  for (Worker* worker : world.in(State::kStarting)) world.kill(*worker, false);
  EXPECT_EQ(world.policy.starting(), 0U);
  world.pass(100ms);
  EXPECT_EQ(world.policy.starting(), 5U);
}

class RandomRun {
 public:
  explicit RandomRun(unsigned seed)
      : random_{seed},
        world_{{.size = 1 + below(24),
                .spare = below(3),
                .idle_timeout = below(3) * 1s,
                .requests_max = below(5),
                .pending_max = below(3) * 10,
                .queue_timeout = below(2) * 4s}} {}

  void step() {
    switch (below(16)) {
      case 0: with_any(State::kIdle, [&](Worker& w) { world_.kill(w, false); }); break;
      case 1: with_any(State::kBusy, [&](Worker& w) { world_.kill(w, below(2) == 0); }); break;
      case 2: with_any(State::kStarting, [&](Worker& w) { world_.kill(w, false); }); break;
      case 3: with_any(State::kBusy, [&](Worker& w) { world_.time_out(w); }); break;
      case 4: with_any(State::kBusy, [&](Worker& w) { world_.policy.outdate(w); }); break;
      case 5: disturb(); break;
      case 6: world_.pass(below(1500) * 1ms); break;
      case 7: leave_any(); break;
      case 8: world_.settle(); break;
      case 9:
      case 10:
      case 11: with_any(State::kBusy, [&](Worker& w) { world_.finish(w); }); break;
      default: world_.submit(below(2) == 0);
    }
    world_.advance();
    check();
  }

  // Left alone, the pool serves all that waits and returns to its size.
  void recover() {
    world_.forks_fail = false;
    world_.policy.set_can_spawn(true);
    world_.pass(1s);
    for (world_.settle(); world_.policy.busy() > 0; world_.settle()) {
      world_.finish(*world_.in(State::kBusy).front());
    }
    for (const Request& request : world_.requests) {
      EXPECT_NE(request.answered, request.refusal.has_value());
      EXPECT_LE(request.runs, request.idempotent ? 2U : 1U);
    }
    world_.pass(1h);
    const PoolLimits& limits = world_.policy.limits();
    if (limits.spare == 0 || limits.idle_timeout > 0s) {
      EXPECT_EQ(world_.policy.idle(), std::min(limits.size, limit_or_all(limits.spare)));
    }
  }

 private:
  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }

  template <class Event>
  void with_any(State state, Event event) {
    const std::vector<Worker*> found = world_.in(state);
    if (!found.empty()) event(*found[below(found.size())]);
  }

  void leave_any() {
    if (world_.requests.empty()) return;
    const std::size_t recent = std::min<std::size_t>(world_.requests.size(), 8);
    Request& request = world_.requests.rbegin()[below(recent)];
    if (request.queued && !request.detached) world_.leave(request);
  }

  void disturb() {
    switch (below(5)) {
      case 0: world_.forks_fail = below(3) == 0; break;
      case 1: world_.policy.set_can_spawn(below(3) != 0); break;
      case 2: world_.policy.resize(1 + below(24)); break;
      case 3:
        for (Worker& worker : world_.workers) world_.policy.recycle(worker);
        break;
      default: world_.policy.outdate_all();
    }
  }

  void check() {
    const PoolPolicy& policy = world_.policy;
    EXPECT_EQ(policy.starting(), world_.in(State::kStarting).size());
    EXPECT_EQ(policy.idle(), world_.in(State::kIdle).size());
    EXPECT_EQ(policy.busy(), world_.in(State::kBusy).size());
    EXPECT_EQ(policy.pending(), std::ranges::count_if(world_.requests, &Request::queued));
    EXPECT_LE(policy.starting(), PoolPolicy::kStartingMax);
    EXPECT_GE(world_.wake, world_.now);
    EXPECT_FALSE(policy.awaited() > 0 && policy.idle() > 0 && policy.busy() < policy.limits().size);
    for (const Worker& worker : world_.workers) {
      EXPECT_LE(worker.requests(), limit_or_all(policy.limits().requests_max));
    }
  }

  std::mt19937 random_;
  World world_;
};

TEST(PoolPolicy, KeepsItsRulesUnderRandomEvents) {
  for (unsigned seed = 1; seed <= 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomRun run{seed};
    for (int step = 0; step < 400 && !HasFailure(); ++step) run.step();
    run.recover();
  }
}

}  // namespace
}  // namespace velocity
