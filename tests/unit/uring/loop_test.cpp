#include "uring/loop.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <random>

namespace velocity::uring {
namespace {

using namespace std::chrono_literals;

// The same cases on both backends, with real sockets.
class LoopTest : public testing::TestWithParam<decltype(&make_epoll_backend)> {
 protected:
  void SetUp() override {
    auto backend = GetParam()();
    if (!backend) GTEST_SKIP() << backend.error().message;
    (*backend)->share_bulk_sends();
    loop_ = std::make_unique<Loop>(std::move(*backend));
  }

  Loop& loop() { return *loop_; }

  void run_until(const std::function<bool()>& done) {
    const Time limit = Clock::now() + 20s;
    while (!done()) {
      ASSERT_LT(Clock::now(), limit);
      run_a_moment();
    }
  }

  void run_a_moment() {
    Timer pause{loop(), [&] { loop().stop(); }};
    pause.set_in(1ms);
    loop().run();
  }

  struct Pair {
    Pair() {
      std::array<int, 2> ends{};
      EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
      near = Fd{ends[0]};
      far = Fd{ends[1]};
    }
    void say(std::string_view text) const {
      EXPECT_EQ(::write(far.borrow(), text.data(), text.size()), std::ssize(text));
    }

    Fd near;
    Fd far;
  };

 private:
  std::unique_ptr<Loop> loop_;
};

TEST_P(LoopTest, ReceivesMoreThanItsBuffersHoldInOneTurn) {
  constexpr std::size_t kSockets = 64;
  const std::string sent(100 * kKiB, 'x');
  std::deque<Pair> pairs(kSockets);
  std::deque<Operation> receivers;
  std::size_t bytes = 0;
  std::size_t ends = 0;
  for (Pair& pair : pairs) {
    pair.say(sent);
    pair.far = Fd{};
    receivers
        .emplace_back(loop(),
                      [&](int result, std::string_view got) {
                        EXPECT_GE(result, 0);
                        bytes += got.size();
                        ends += result == 0 ? 1 : 0;
                      })
        .receive(pair.near.borrow());
  }
  run_until([&] { return ends == kSockets; });
  EXPECT_EQ(bytes, kSockets * sent.size());
}

TEST_P(LoopTest, APausedReceiveLosesNothing) {
  const Pair pair;
  std::string heard;
  Operation receiver{loop(), [&](int, std::string_view got) { heard += got; }};
  for (const char* word : {"a", "b", "c"}) {
    receiver.receive(pair.near.borrow());
    run_a_moment();
    pair.say(word);
    receiver.stop();
  }
  receiver.receive(pair.near.borrow());
  run_until([&] { return heard.size() >= 3; });
  EXPECT_EQ(heard, "abc");
}

TEST_P(LoopTest, ADestroyedOperationHearsNoMore) {
  const Pair pair;
  int reports = 0;
  {
    Operation receiver{loop(), [&](int, std::string_view) { ++reports; }};
    receiver.receive(pair.near.borrow());
    run_a_moment();
    pair.say("late");
  }
  run_a_moment();
  EXPECT_EQ(reports, 0);
}

TEST_P(LoopTest, ASendNeverWaitsForRoom) {
  const Pair pair;
  std::string bytes(8 * kMiB, 'x');
  iovec piece{bytes.data(), bytes.size()};
  const msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
  std::vector<int> results;
  Operation sender{loop(), [&](int result, std::string_view) { results.push_back(result); }};
  for (std::size_t sends = 1; sends <= 2; ++sends) {
    sender.send(pair.near.borrow(), message);
    run_until([&] { return results.size() == sends; });
  }
  EXPECT_TRUE(results[0] > 0 && results[0] < std::ssize(bytes));
  EXPECT_EQ(results[1], -EAGAIN);

  bool has_room = false;
  Operation writable{loop(), [&](int, std::string_view) { has_room = true; }};
  writable.watch_writable(pair.near.borrow());
  EXPECT_EQ(::read(pair.far.borrow(), bytes.data(), bytes.size()), results[0]);
  run_until([&] { return has_room; });
}

TEST_P(LoopTest, SendsInBulkAreMadeOnceAndNeverWaitForRoom) {
  constexpr std::ptrdiff_t kSends = 1000;
  const Pair pair;
  std::string bytes(4 * kKiB, 'x');
  iovec piece{bytes.data(), bytes.size()};
  const msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
  std::vector<int> results;
  std::deque<Operation> senders;
  while (std::ssize(senders) < kSends) {
    senders.emplace_back(loop(), [&](int result, std::string_view) { results.push_back(result); });
    senders.back().note_bulk();
    senders.back().send(pair.near.borrow(), message);
  }
  run_until([&] { return std::ssize(results) == kSends; });

  std::string received(kSends * bytes.size(), '\0');
  const auto made = std::ranges::count(results, std::ssize(bytes));
  EXPECT_EQ(::read(pair.far.borrow(), received.data(), received.size()), made * std::ssize(bytes));
  EXPECT_EQ(std::ranges::count(results, -EAGAIN), kSends - made);
}

TEST_P(LoopTest, TimersExpireOnceAndNeverEarly) {
  std::mt19937 random{1};
  std::deque<Timer> timers;
  std::vector<Time> due(300, kNever);
  for (std::size_t i = 0; i < due.size(); ++i) {
    timers.emplace_back(loop(), [&, i] { EXPECT_GE(loop().now(), std::exchange(due[i], kNever)); });
  }
  for (int change = 0; change < 2000; ++change) {
    const std::size_t i = random() % due.size();
    due[i] = random() % 5 == 0 ? kNever : loop().now() + std::chrono::milliseconds{random() % 30};
    timers[i].set(due[i]);
  }
  run_until([&] { return std::ranges::count(due, kNever) == std::ssize(due); });
}

TEST_P(LoopTest, OtherTasksOvertakeThoseInBulk) {
  constexpr int kMany = 5000;
  std::vector<int> order;
  std::deque<Task> many;
  for (int i = 0; i < kMany; ++i) {
    many.emplace_back(loop(), [&, i] { order.push_back(i); }).schedule_in_bulk();
  }
  Task first{loop(), [&] { many.back().schedule(); }};
  first.schedule();
  run_until([&] { return std::ssize(order) == kMany; });

  const auto promoted = std::ranges::find(order, kMany - 1);
  ASSERT_LT(promoted - order.begin(), kMany / 10);
  order.erase(promoted);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

INSTANTIATE_TEST_SUITE_P(Backends, LoopTest,
                         testing::Values(&make_io_uring_backend, &make_epoll_backend),
                         [](const auto& which) { return which.index == 0 ? "IoUring" : "Epoll"; });

}  // namespace
}  // namespace velocity::uring
