#include "instances/server/pool/pool.h"

#include <csignal>
#include <map>

#include "peers.h"

namespace velocity::peers {
namespace {

// Is the zygote of a pool of two.
class PoolTest : public testing::Test {
 protected:
  void SetUp() override {
    pool_.emplace(loop_, config_, supervisor_, figures_, Pool::Options{.pending_max = 16});
    auto [near, far] = make_packet_pair().value();
    zygote_.emplace(
        loop_, std::move(far),
        [this](const control::Message& order, PacketFds& fds) { obey(order, fds); },
        [](const Error&) {});
    pool_->attach(1, std::move(near));
    run_until(loop_, [&] { return pool_->figures().idle() == 2; });
  }

  void ask(Client& client) { pool_->run(client, {.document_root = "/srv", .name = "/a.php"}); }

  Worker& await_taker() {
    auto taker = workers_.end();
    run_until(loop_, [&] {
      taker = std::ranges::find_if(workers_, [](const auto& one) { return one.second.receive(); });
      return taker != workers_.end();
    });
    return taker->second;
  }

  void obey(const control::Message& order, PacketFds& fds) {
    if (const auto* kill = std::get_if<control::Kill>(&order)) {
      if (workers_.erase(kill->pid) > 0) zygote_->send(control::Exited{kill->pid, SIGKILL});
      return;
    }
    workers_.try_emplace(++last_pid_, std::move(fds[0]), fds[1]).first->second.greet();
    zygote_->send(control::Spawned{std::get<control::Spawn>(order).worker, last_pid_, 0});
  }

  uring::Loop loop_{uring::make_epoll_backend().value()};
  const PoolConfig config_{{.workers = 2}};
  Scoreboard scoreboard_ = Scoreboard::create(1, nullptr).value();
  Scoreboard::Writer figures_ = scoreboard_.open_section(0);
  uring::LoopChannel supervisor_{loop_, make_packet_pair().value().first,
                                 [](const control::Message&, PacketFds&) {}, [](const Error&) {}};
  std::optional<Pool> pool_;
  std::optional<uring::LoopChannel> zygote_;
  std::map<pid_t, Worker> workers_;
  pid_t last_pid_ = 0;
};

TEST_F(PoolTest, RefusesThoseThatWaitAndServesOn) {
  Client running;
  Client waiting;
  ask(running);
  Worker& worker = await_taker();
  ask(waiting);
  pool_->refuse_waiting("it is not up");
  EXPECT_EQ(waiting.received, "503 Service Unavailable: it is not up\n");
  EXPECT_EQ(pool_->figures().awaited(), 0U);

  worker.report(kEnds, kOk, "served");
  run_until(loop_, [&] { return running.end == Client::End::kWhole; });
  EXPECT_EQ(running.received, "served");
}

TEST_F(PoolTest, ACutEndsEveryRequestAndWorker) {
  Client answered;
  ask(answered);
  await_taker().report(0, kOk, "half");
  run_until(loop_, [&] { return !answered.loans.empty(); });
  Client running;
  ask(running);
  await_taker();
  Client waiting;
  ask(waiting);

  testing::internal::CaptureStderr();
  uring::Task destroy{loop_, [&] { pool_.reset(); }};
  pool_->stop([&] { destroy.schedule(); });
  pool_->cut("it was removed");
  Client late;
  ask(late);
  EXPECT_EQ(answered.end, Client::End::kCut);
  for (const Client* client : {&running, &waiting, &late}) {
    EXPECT_EQ(client->received, "503 Service Unavailable: it was removed\n");
  }

  run_until(loop_, [&] { return workers_.empty(); });
  EXPECT_TRUE(pool_) << "a client still has bytes of a ring";
  answered.loans.clear();
  run_until(loop_, [&] { return !pool_ && zygote_->ended(); });
  EXPECT_EQ(last_pid_, 2);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace velocity::peers
