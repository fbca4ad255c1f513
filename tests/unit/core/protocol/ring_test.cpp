#include "core/protocol/ring.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <thread>

#include "core/protocol/ring_writer.h"

namespace velocity {
namespace {

class RingTest : public testing::Test {
 protected:
  [[nodiscard]] SharedMapping map() const {
    return SharedMapping::map(memory_.borrow(), kRingMappingBytes).value();
  }

  std::string_view borrow_stretch() {
    const Report report = writer_.take_stretch();
    return reader_.borrow(report.offset, report.head_bytes + report.body_bytes).value();
  }

  void fill() {
    const std::string body(kRingDataBytes, 'x');
    while (writer_.append(body) > 0) borrow_stretch();
  }

  // Returns once `sleeper` has gone to sleep on the ring, and has been woken by `bytes` returning.
  template <class Sleeper>
  void wake_with(std::size_t bytes, Sleeper sleeper) {
    const SharedMapping mapping = map();
    const auto& header = *reinterpret_cast<const RingHeader*>(mapping.data());
    const std::jthread worker{sleeper};
    while (header.worker_waits == 0) std::this_thread::yield();
    reader_.give_back(bytes);
  }

  Fd memory_ = make_sealed_memory("ring", kRingMappingBytes).value();
  RingReader reader_{map()};
  RingWriter writer_{map()};
};

TEST_F(RingTest, ASmallResponseIsOneStretchAtTheStart) {
  for (std::uint32_t sequence = 1; sequence <= 3; ++sequence) {
    ASSERT_TRUE(writer_.take_request(sequence));
    std::ranges::fill(writer_.claim_head(4), 'h');
    EXPECT_EQ(writer_.append("bo") + writer_.append("dy"), 4U);
    const Report report = writer_.take_stretch();
    EXPECT_EQ(report.offset, 0U);
    EXPECT_EQ(report.head_bytes, 4U);
    EXPECT_EQ(reader_.borrow(report.offset, report.head_bytes + report.body_bytes), "hhhhbody");
    reader_.give_back(8);
  }
}

TEST_F(RingTest, TakingAndAbortingConcernOneRequest) {
  EXPECT_FALSE(reader_.was_taken(1));
  EXPECT_TRUE(writer_.take_request(1));
  EXPECT_TRUE(reader_.was_taken(1));
  EXPECT_FALSE(writer_.is_aborted());
  reader_.abort(1);
  EXPECT_TRUE(writer_.is_aborted());

  EXPECT_FALSE(reader_.was_taken(2));
  EXPECT_TRUE(writer_.take_request(2));
  EXPECT_FALSE(writer_.is_aborted());
}

TEST_F(RingTest, ARequestIsEitherTakenOrRecalled) {
  EXPECT_TRUE(writer_.take_request(1));
  EXPECT_TRUE(writer_.take_request(2));
  EXPECT_EQ(reader_.recall(4), 2U);
  EXPECT_FALSE(writer_.take_request(3));
  EXPECT_FALSE(writer_.take_request(4));
  EXPECT_TRUE(writer_.take_request(5));
}

TEST_F(RingTest, TheNextRequestWaitsForAResponseThatIsSentFromTheRing) {
  EXPECT_EQ(writer_.append("body"), 4U);
  borrow_stretch();
  wake_with(4, [&] { EXPECT_TRUE(writer_.take_request(1)); });
}

TEST_F(RingTest, TheReaderRefusesWhatTheRingCannotHold) {
  EXPECT_FALSE(reader_.borrow(kRingDataBytes + 1, 0));
  EXPECT_FALSE(reader_.borrow(1, kRingDataBytes));
  EXPECT_FALSE(reader_.borrow(1, UINT64_MAX));
  EXPECT_TRUE(reader_.borrow(0, kRingDataBytes));
  EXPECT_FALSE(reader_.borrow(0, 1));
}

TEST_F(RingTest, AFullRingHoldsTheWriterUntilBytesReturn) {
  fill();
  EXPECT_EQ(reader_.borrowed_bytes(), kRingDataBytes);
  wake_with(3, [&] { writer_.wait_for_room(); });
  EXPECT_EQ(writer_.append("abcdef"), 3U);
  EXPECT_EQ(borrow_stretch(), "abc");
}

TEST_F(RingTest, AHeadIsNeverSplitAtTheEnd) {
  while (reader_.borrowed_bytes() + kScriptHeadBytesMax < kRingDataBytes) {
    writer_.claim_head(kScriptHeadBytesMax);
    borrow_stretch();
  }
  wake_with(reader_.borrowed_bytes(), [&] { writer_.claim_head(kScriptHeadBytesMax); });
  EXPECT_EQ(writer_.take_stretch().offset, 0U);
}

TEST_F(RingTest, AHeadWaitsWhenTheLastStretchFilledTheRingExactly) {
  fill();
  wake_with(kRingDataBytes, [&] { writer_.claim_head(4); });
  EXPECT_EQ(borrow_stretch().size(), 4U);
}

TEST_F(RingTest, CountsSurviveFourGibibytes) {
  for (std::uint64_t total = 0; total <= UINT32_MAX; total += kScriptHeadBytesMax) {
    writer_.claim_head(kScriptHeadBytesMax);
    reader_.give_back(borrow_stretch().size());
  }
  fill();
  EXPECT_EQ(reader_.borrowed_bytes(), kRingDataBytes);
}

// Stretches are read only as they are given back, so a write over lent bytes shows.
TEST_F(RingTest, AnyOrderOfWritesAndReturnsDeliversTheSameBytes) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random{seed};
    const auto some_bytes = [&] { return 1 + random() % (std::size_t{2} << random() % 18); };
    std::string body(2 * kMiB, '\0');
    std::ranges::generate(body, [&] { return static_cast<char>(random()); });

    std::string_view unwritten = body;
    std::deque<std::string_view> lent;
    std::string delivered;
    while (delivered.size() < body.size()) {
      const auto step = random() % (4 + seed);  // Later seeds have slower readers.
      if (step == 0 && writer_.has_stretch()) {
        lent.push_back(borrow_stretch());
        ASSERT_LE(lent.back().size(), RingWriter::kStretchBytesMax) << "seed " << seed;
      } else if (step == 1 && !lent.empty()) {
        const std::string_view sent = lent.front().substr(0, some_bytes());
        delivered += sent;
        lent.front().remove_prefix(sent.size());
        if (lent.front().empty()) lent.pop_front();
        reader_.give_back(sent.size());
      } else {
        unwritten.remove_prefix(writer_.append(unwritten.substr(0, some_bytes())));
      }
    }
    ASSERT_TRUE(delivered == body) << "seed " << seed;
  }
}

}  // namespace
}  // namespace velocity
