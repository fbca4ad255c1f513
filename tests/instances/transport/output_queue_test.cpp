#include "instances/transport/output_queue.h"

#include <gtest/gtest.h>

#include <array>
#include <algorithm>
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

Settings spool_of(std::uint64_t memory_mb, std::uint64_t max_mb) {
  return {.spool_dir = testing::TempDir(), .spool_memory_mb = memory_mb, .spool_max_mb = max_mb};
}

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
    Spool spool{spool_of(1, 2 + seed % 8)};
    Ring ring;
    OutputQueue queue{spool};
    std::string queued;
    std::string sent;
    for (int step = 0; step < 200; ++step) {
      const std::string bytes(1 + random() % 100'000, static_cast<char>('a' + step % 26));
      const std::size_t part = random() % 2 == 0 ? bytes.size() : random() % bytes.size();
      switch (random() % 6) {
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
        default:
          if (!queue.empty()) sent += take(queue, part);
      }
    }
    while (!queue.empty()) sent += take(queue, kMiB);
    ASSERT_TRUE(sent == queued) << "seed " << seed;
    EXPECT_EQ(ring.returned, ring.lent.size());
    EXPECT_EQ(spool.memory_room(), kMiB);
  }
}

TEST(OutputQueue, OnlyAFullSpoolHoldsALoan) {
  Spool spool{spool_of(1, 4)};
  Ring ring;
  OutputQueue queue{spool};
  while (!ring.held) {
    EXPECT_EQ(ring.returned, ring.lent.size());
    queue.push(ring.lend(std::string(256 * kKiB, 'x')), 256 * kKiB);
    ASSERT_TRUE(queue.spill());
  }
  EXPECT_EQ(ring.returned, 8) << "all of the memory, and a quarter of the whole in a file";
  queue.clear();
  EXPECT_EQ(ring.returned, 9);
}

}  // namespace
}  // namespace velocity
