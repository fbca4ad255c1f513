#include "instances/server/pool/worker_link.h"

#include <csignal>

#include "core/system/process.h"
#include "peers.h"

namespace velocity::peers {
namespace {

using Events = std::vector<std::string>;

// Is the link's owner, and writes down what it is told.
class WorkerLinkTest : public testing::Test, private WorkerLink::Owner, private PhpRequest::Owner {
 protected:
  static constexpr pid_t kPid = 7;

  void SetUp() override {
    link_.on_spawned(kPid);
    worker_.greet();
    expect({"ready"});
  }
  void TearDown() override { client_.loans.clear(); }

  void expect(const Events& events) {
    run_until(loop_, [&] { return events_.size() >= events.size(); });
    EXPECT_EQ(std::exchange(events_, {}), events);
  }

  PhpRequest& request_of(Client& client, const TimeLimit& limit = {}) {
    PhpRequest::Owner& owner = *this;
    return requests_.emplace_back(owner, client, Script{.document_root = "/srv", .name = "/a.php"},
                                  limit);
  }

  void serve(const TimeLimit& limit = {}) {
    link_.serve(request_of(client_, limit));
    run_until(loop_, [&] { return worker_.receive(); });
  }

  // Only a worker that has been quick gets one, so on a busy machine this takes several tries.
  void serve_batch(std::span<Client> followers) {
    for (Client& follower : followers) waiting_.push_back(&request_of(follower));
    for (link_.serve(request_of(client_)); !waiting_.empty(); link_.serve(request_of(client_))) {
      worker_.report(kEnds, kOk);
      expect({"finished"});
      ASSERT_TRUE(worker_.receive());
    }
    ASSERT_TRUE(worker_.receive());
  }

  // The script works on after its response, and the follower's request reaches the worker.
  void answer_with_one_waiting(Client& follower) {
    serve();
    waiting_.push_back(&request_of(follower));
    worker_.take_next();  // Early, so that no recall can come first.
    worker_.report(Report::kResponseEnds, kOk, "first");
    run_until(loop_, [&] { return worker_.header().sent_sequence == 2; });
  }

  uring::Loop loop_{uring::make_epoll_backend().value()};
  WorkerEnds ends_ = WorkerEnds::make().value();
  Worker worker_{std::move(ends_.far_channel), ends_.far_ring};
  WorkerLink link_{loop_, *this, std::move(ends_.near), WorkerLink::Lifetime::kManyRequests};
  Client client_;
  Events events_;

 private:
  void on_ready() override { events_.emplace_back("ready"); }
  void on_finished() override { events_.emplace_back("finished"); }
  void on_leaving() override { events_.emplace_back("leaving"); }
  void on_lost() override { events_.emplace_back("lost"); }
  void on_replaced(ReplacementReason /*reason*/, std::string_view detail,
                   std::string_view /*request_id*/) override {
    events_.emplace_back(detail);
  }
  void on_gone() override { events_.emplace_back("gone"); }
  void fill_batch() override {
    for (PhpRequest* request : std::exchange(waiting_, {}))
      EXPECT_TRUE(link_.add_to_batch(*request));
  }
  void send_ahead() override { fill_batch(); }
  void on_continued(const PhpRequest& /*request*/) override { events_.emplace_back("continued"); }
  void take_back(PhpRequest& /*request*/, WorkerLink::Handover handover) override {
    constexpr std::array kNames{"recalled", "not handed over", "may have run"};
    events_.emplace_back(kNames.at(static_cast<std::size_t>(handover)));
  }
  void on_notes(std::string_view list) override { events_.emplace_back(list); }
  void on_rewound(const RewindCost& cost) override {
    events_.push_back(fmt::format("rewound {} pages", cost.pages));
  }
  void tell_parent(const control::Kill& kill) override {
    EXPECT_EQ(kill.pid, kPid);
    events_.push_back(kill.timed_out_sequence == 0
                          ? "kill"
                          : fmt::format("time out {}", kill.timed_out_sequence));
  }
  void on_client_left(PhpRequest& /*request*/) override { events_.emplace_back("client left"); }
  void on_ended(PhpRequest& /*request*/) override {}

  std::list<PhpRequest> requests_;
  std::vector<PhpRequest*> waiting_;
};

TEST_F(WorkerLinkTest, PassesOnAResponse) {
  serve();
  worker_.report(kEnds, "201 Created\r\n", "made");
  expect({"finished"});
  EXPECT_EQ(client_.status, 201);
  EXPECT_EQ(client_.received, "made");
  EXPECT_EQ(client_.end, Client::End::kWhole);
}

TEST_F(WorkerLinkTest, IsBusyUntilItsLoansAreBack) {
  serve();
  worker_.report(0, kOk, "lent");
  worker_.report(kEnds);
  run_until(loop_, [&] { return client_.end == Client::End::kWhole; });
  expect({});
  client_.loans.clear();
  expect({"finished"});
}

TEST_F(WorkerLinkTest, TellsTheScriptThatItsClientHasLeft) {
  serve();
  client_.leave();
  EXPECT_EQ(worker_.header().aborted_sequence, 1U);
  worker_.report(kEnds, kOk, "unread");
  expect({"finished"});
  EXPECT_EQ(client_.status, 0);
}

TEST_F(WorkerLinkTest, AMalformedHeadCostsOnlyTheRequest) {
  serve();
  worker_.report(kEnds, "no status\r\n");
  expect({"finished"});
  EXPECT_EQ(client_.status, 502);
}

TEST_F(WorkerLinkTest, PicksUpNotesAndTheCostOfARewind) {
  serve();
  worker_.send(std::string{bytes_of(Report{Report::kNotes})} + "notes");
  worker_.report(kEnds, kOk);
  expect({"notes", "finished"});
  worker_.header().rewind_pages = 12;
  worker_.header().rewound_sequence = 1;
  serve();
  expect({"rewound 12 pages"});
}

TEST_F(WorkerLinkTest, ADeathBeforeTheHeadHandsTheRequestBack) {
  serve();
  link_.on_exited(0);
  expect({"lost", "may have run", "it " + describe_exit(0) + " during GET /page", "gone"});
}

TEST_F(WorkerLinkTest, ARequestThatWasNeverTakenHasNotRun) {
  worker_.close();
  link_.serve(request_of(client_));
  expect({"lost", "not handed over", "kill"});
}

TEST_F(WorkerLinkTest, AFaultAfterTheHeadCutsTheResponse) {
  serve();
  worker_.report(0, kOk, "half");
  worker_.report(0, kOk);
  expect({"it sent a second head", "lost", "kill"});
  EXPECT_EQ(client_.end, Client::End::kCut);
  link_.on_exited(SIGKILL);
  expect({});
  client_.loans.clear();
  expect({"gone"});
}

TEST_F(WorkerLinkTest, ATimeoutGoesThroughTheParentAndAKillFollows) {
  const Time began_at = loop_.now();
  serve({std::chrono::milliseconds{1}, true, "the test"});
  expect({"GET /page ran for more than 0.001 s (the test)", "time out 1", "lost", "kill"});
  EXPECT_EQ(client_.status, 504);
  EXPECT_GE(loop_.now() - began_at, WorkerLink::kExitGrace);
}

TEST_F(WorkerLinkTest, AWorkerThatRetiresIsNotKilled) {
  worker_.send(std::string{bytes_of(Report{Report::kRetires})} + "it is tired");
  worker_.close();
  expect({"it is tired", "leaving", "lost"});
  link_.on_exited(0);
  expect({"gone"});
}

TEST_F(WorkerLinkTest, ADismissedWorkerGoesWithoutAWord) {
  link_.dismiss();
  link_.on_exited(0);
  expect({"gone"});
}

TEST_F(WorkerLinkTest, TheAnswerToARequestSentAheadEndsTheScriptBeforeIt) {
  Client follower;
  answer_with_one_waiting(follower);
  worker_.report(kEnds, kOk, "second");
  expect({"continued", "finished"});
  EXPECT_EQ(client_.received, "first");
  EXPECT_EQ(follower.received, "second");
}

TEST_F(WorkerLinkTest, FollowsASilentWorkerAndIgnoresItsLateReport) {
  Client follower;
  answer_with_one_waiting(follower);
  expect({"continued"});
  worker_.report(Report::kScriptEnds);
  worker_.report(kEnds, kOk, "second");
  expect({"finished"});
  EXPECT_EQ(follower.received, "second");
}

TEST_F(WorkerLinkTest, ADeathAfterAnUnreportedEndCostsTheRequestSentAhead) {
  Client follower;
  answer_with_one_waiting(follower);
  worker_.close();
  expect({"continued", "lost", "may have run", "kill"});
}

TEST_F(WorkerLinkTest, GoesThroughABatchAndRecallsWhatWaitsTooLong) {
  std::array<Client, 2> followers;
  serve_batch(followers);
  worker_.take_next();
  worker_.report(kEnds, kOk, "first");
  run_until(loop_, [&] { return events_.size() == 2; });
  std::ranges::sort(events_);  // The recall goes by the clock.
  expect({"continued", "recalled"});
  worker_.report(kEnds, kOk, "second");
  expect({"finished"});
  EXPECT_EQ(client_.received, "first");
  EXPECT_EQ(followers[0].received, "second");
  EXPECT_EQ(followers[1].status, 0);
}

}  // namespace
}  // namespace velocity::peers
