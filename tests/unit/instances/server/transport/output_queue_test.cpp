#include "instances/server/transport/output_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <random>

namespace velocity {
namespace {

// Spoils what comes back, so that a send from a returned loan shows.
class Ring final : public Lender {
 public:
  Loan lend(std::string bytes) { return {*this, lent.emplace_back(std::move(bytes))}; }

  void on_returned(std::size_t bytes) override {
    EXPECT_EQ(bytes, lent.at(returned).size()) << "loans must come back in order";
    std::ranges::fill(lent[returned++], '!');
  }
  void on_held() override { held = true; }

  std::deque<std::string> lent;
  std::size_t returned = 0;
  bool held = false;
};

// Helper threads never end, so neither may these.
uring::Loop& helpers_loop() {
  static auto* loop = new uring::Loop{uring::make_epoll_backend().value()};
  return *loop;
}

uring::HelperThreads& helpers() {
  static auto* threads = new uring::HelperThreads{helpers_loop()};
  return *threads;
}

// Runs the loop until a helper has been through one more errand, and so has begun all earlier ones.
void hear_helpers() {
  helpers().run_to_end([] {}, [] { helpers_loop().stop(); });
  helpers_loop().run();
}

// At its end, all of its budget must come back.
struct TestSpool : Spool {
  TestSpool(std::uint64_t memory_mb, std::uint64_t max_mb)
      : Spool{
            {.spool_dir = testing::TempDir(), .spool_memory_mb = memory_mb, .spool_max_mb = max_mb},
            velocity::helpers()} {}
  ~TestSpool() {
    const Time deadline = Clock::now() + std::chrono::seconds{30};
    while (total().bytes > 0 && Clock::now() < deadline) hear_helpers();
    EXPECT_EQ(total().bytes, 0);
    EXPECT_EQ(memory().bytes, 0);
  }
};

// Plays a socket that takes at most `room` bytes.
std::string take(OutputQueue& queue, std::size_t room) {
  std::string taken;
  if (const auto range = queue.front_file()) {
    taken.resize(std::min<std::uint64_t>(room, range->length));
    EXPECT_EQ(::pread(range->fd, taken.data(), taken.size(), static_cast<off_t>(range->offset)),
              std::ssize(taken));
  } else {
    std::array<iovec, 4> pieces{};
    for (const iovec& piece : std::span{pieces}.first(queue.gather(pieces).pieces)) {
      taken.append(static_cast<const char*>(piece.iov_base), piece.iov_len);
    }
    taken.resize(std::min(room, taken.size()));
  }
  queue.consume(taken.size());
  return taken;
}

TEST(OutputQueue, KeepsTheOrderThroughShortSendsAndSpills) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::mt19937 random{seed};
    TestSpool spool{1, 2 + seed % 8};
    Ring ring;
    OutputQueue queue{spool, [] {}};
    std::string queued;
    std::string sent;
    for (int step = 0; step < 200; ++step) {
      const std::string bytes(1 + random() % 100'000, static_cast<char>('a' + step % 26));
      const std::size_t part = random() % 2 == 0 ? bytes.size() : random() % bytes.size();
      switch (random() % 7) {
        case 0:
          queue.text() += bytes.substr(0, 40);
          queued += bytes.substr(0, 40);
          break;
        case 1:
        case 2:
          queue.push(ring.lend(bytes), part);
          queued += bytes.substr(0, part);
          break;
        case 3:
          queue.push(std::make_shared<FileContent>(FileContent{bytes}), 0, part);
          queued += bytes.substr(0, part);
          break;
        case 4: ASSERT_TRUE(queue.spill()); break;
        case 5: hear_helpers(); break;
        default:
          if (!queue.empty()) sent += take(queue, part);
      }
      ASSERT_EQ(queue.count_bytes(), queued.size() - sent.size()) << "seed " << seed;
    }
    while (!queue.empty()) sent += take(queue, kMiB);
    ASSERT_TRUE(sent == queued) << "seed " << seed;
    EXPECT_EQ(ring.returned, ring.lent.size());
    EXPECT_EQ(spool.memory_room(), kMiB);
  }
}

// An HTTP/2 stream, with the worker that writes to it.
struct Upstream {
  Ring ring;
  OutputQueue queue;
  std::string waiting;
};

TEST(OutputQueue, StreamsShareAConnectionThroughSpillsAndResets) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::mt19937 random{seed};
    TestSpool spool{1, 2 + seed % 8};
    OutputQueue connection{spool, [] {}};
    std::array streams{Upstream{{}, OutputQueue{spool, [] {}, &connection}},
                       Upstream{{}, OutputQueue{spool, [] {}, &connection}}};
    std::string passed;
    std::string sent;
    for (int step = 0; step < 400; ++step) {
      auto& [ring, queue, waiting] = streams.at(random() % streams.size());
      const std::size_t size = random() % 100'000;
      std::string bytes(size / 2 + 1, static_cast<char>('a' + step % 26));
      bytes.append(size / 2, static_cast<char>('A' + step % 26));
      switch (random() % 11) {
        case 0:
        case 1:
        case 2:
          queue.push(ring.lend(bytes), step % 9 == 0 ? 0 : size);
          waiting += bytes.substr(0, step % 9 == 0 ? 0 : size);
          break;
        case 3:
        case 4:
          queue.pass_on(std::min(size, waiting.size()));
          passed += waiting.substr(0, size);
          waiting.erase(0, size);
          break;
        case 5: ASSERT_TRUE(queue.spill()); break;
        case 6: ASSERT_TRUE(connection.spill()); break;
        case 8: hear_helpers(); break;
        case 7:
          if (step % 4 != 0) break;
          queue.clear();
          waiting.clear();
          break;
        default:
          if (!connection.empty()) sent += take(connection, size);
      }
      ASSERT_EQ(queue.count_bytes(), waiting.size()) << "seed " << seed;
    }
    for (Upstream& stream : streams) stream.queue.clear();
    while (!connection.empty()) sent += take(connection, kMiB);
    ASSERT_TRUE(sent == passed) << "seed " << seed;
    for (const Upstream& stream : streams) EXPECT_EQ(stream.ring.returned, stream.ring.lent.size());
    EXPECT_EQ(spool.memory_room(), kMiB);
  }
}

TEST(OutputQueue, StreamsThatTakeTurnsWithSingleBytesAreHeldInTime) {
  TestSpool spool{1, 1};
  OutputQueue connection{spool, [] {}};
  std::array streams{Upstream{{}, OutputQueue{spool, [] {}, &connection}},
                     Upstream{{}, OutputQueue{spool, [] {}, &connection}}};
  for (int turn = 0; turn < 20'000 && !streams[0].ring.held; ++turn) {
    for (Upstream& stream : streams) {
      stream.queue.push(stream.ring.lend("x"), 1);
      ASSERT_TRUE(stream.queue.spill());
    }
  }
  EXPECT_TRUE(streams[0].ring.held);
  for (Upstream& stream : streams) stream.queue.clear();
  EXPECT_EQ(spool.memory_room(), kMiB);
}

TEST(OutputQueue, PassesALoanOnWithoutACopy) {
  TestSpool spool{1, 4};
  Ring ring;
  OutputQueue connection{spool, [] {}};
  OutputQueue stream{spool, [] {}, &connection};
  stream.push(ring.lend("one two"), 7);
  stream.pass_on(3);
  stream.clear();
  EXPECT_EQ(ring.returned, 0) << "a slice of it is still to be sent";

  std::array<iovec, 2> pieces{};
  EXPECT_EQ(connection.gather(pieces).bytes, 3);
  EXPECT_EQ(pieces[0].iov_base, ring.lent[0].data());
  connection.consume(3);
  EXPECT_EQ(ring.returned, 1);
}

TEST(OutputQueue, TextThatHasPartlyLeftGrowsNoFurther) {
  TestSpool spool{1, 4};
  OutputQueue connection{spool, [] {}};
  OutputQueue stream{spool, [] {}, &connection};
  stream.text() += "one";
  stream.pass_on(2);
  EXPECT_EQ(stream.text(), "");
  stream.text() += " two";
  EXPECT_EQ(stream.count_bytes(), 5);
  stream.pass_on(5);
  EXPECT_TRUE(stream.empty());
  EXPECT_EQ(take(connection, 100), "one two");
}

TEST(OutputQueue, OnlyAFullSpoolHoldsALoan) {
  TestSpool spool{1, 4};
  Ring ring;
  OutputQueue queue{spool, [] { helpers_loop().stop(); }};
  for (int loan = 0; loan < 9; ++loan)
    queue.push(ring.lend(std::string(256 * kKiB, 'x')), 256 * kKiB);
  ASSERT_TRUE(queue.spill());
  while (spool.memory().bytes > 7 * kMiB / 8) {  // The rest is on its way to the file.
    helpers_loop().run();
    ASSERT_TRUE(queue.spill());
  }
  EXPECT_EQ(ring.returned, 7)
      << "seven eighths of the memory, and a quarter of the whole in a file";
  EXPECT_TRUE(ring.held);
  queue.clear();
  EXPECT_EQ(ring.returned, 9);
}

TEST(OutputQueue, SpooledBytesStayChargedUntilTheyAreSent) {
  TestSpool spool{1, 4};
  Ring ring;
  OutputQueue connection{spool, [] {}};
  OutputQueue stream{spool, [] {}, &connection};
  stream.push(ring.lend(std::string(256 * kKiB, 'x')), 256 * kKiB);
  ASSERT_TRUE(stream.spill());
  stream.pass_on(256 * kKiB);
  EXPECT_GE(spool.memory().bytes, 256 * kKiB);
  while (!connection.empty()) take(connection, kMiB);
  EXPECT_EQ(spool.memory().bytes, 0);
}

}  // namespace
}  // namespace velocity
