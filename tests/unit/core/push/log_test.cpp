#include "core/push/log.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <random>

#include "core/system/shared_memory.h"

namespace velocity::push {
namespace {

class LogTest : public testing::Test {
 protected:
  SharedMemory memory_ = SharedMemory::create("log", sizeof(Log)).value();
  Log& log_ = *reinterpret_cast<Log*>(memory_.data());
  Record record_;
  std::string buffer_;

  Log::Reading read(Position position) { return log_.read(position, record_, buffer_); }
};

// What that writer appends as its record of that number, which goes in the space.
std::string payload_of(std::uint64_t writer, std::uint64_t number) {
  return std::string((writer * 131 + number * 977) % 2000, static_cast<char>(writer + number));
}

TEST_F(LogTest, WritersThatAreKilledOrStoppedHarmNobody) {
  const auto seed = static_cast<unsigned>(testing::UnitTest::GetInstance()->random_seed());
  SCOPED_TRACE(testing::Message{} << "--gtest_random_seed=" << seed);
  std::minstd_rand random{seed};
  constexpr std::uint64_t kRecordsEach = 600;  // All together stay within one lap.
  constexpr std::uint64_t kRounds = 8;

  const auto start_writer = [&](std::uint64_t writer) {
    const pid_t pid = ::fork();
    if (pid != 0) return pid;
    for (std::uint64_t number = 0; number < kRecordsEach; ++number) {
      if (!log_.append({Kind::kPusherState, number, {1, writer}, payload_of(writer, number)}))
        ::_exit(1);
    }
    ::_exit(0);
  };
  const auto ends_well = [](pid_t pid) {
    int status = -1;
    return ::waitpid(pid, &status, 0) == pid && status == 0;
  };
  // Of each round's four writers, the first is killed and the second stopped.
  for (std::uint64_t first = 0; first < 4 * kRounds; first += 4) {
    const Position strike_at = log_.end() + random() % kRecordsEach;
    const std::array pids{start_writer(first), start_writer(first + 1), start_writer(first + 2),
                          start_writer(first + 3)};
    ASSERT_EQ(std::ranges::count(pids, -1), 0);
    while (log_.end() < strike_at) ::sched_yield();
    ::kill(pids[0], SIGKILL);
    ::kill(pids[1], SIGSTOP);
    EXPECT_TRUE(ends_well(pids[2]));
    EXPECT_TRUE(ends_well(pids[3]));
    ::kill(pids[1], SIGCONT);
    EXPECT_TRUE(ends_well(pids[1]));
    ends_well(pids[0]);
  }

  std::map<std::uint64_t, std::uint64_t> counts;
  for (Position position = 1; position < log_.end(); ++position) {
    ASSERT_EQ(read(position), Log::Reading::kRecord);
    ASSERT_EQ(record_.space, counts[record_.origin.process]++);
    ASSERT_EQ(record_.bytes, payload_of(record_.origin.process, record_.space));
    ASSERT_EQ(record_.sequence, position);
  }
  for (std::uint64_t writer = 0; writer < 4 * kRounds; ++writer)
    EXPECT_TRUE(writer % 4 == 0 || counts[writer] == kRecordsEach) << writer;
  EXPECT_EQ(read(log_.end()), Log::Reading::kEnd);
}

TEST_F(LogTest, AReaderThatIsLappedFindsOut) {
  const std::string large(kRecordBytesMax, 'x');
  for (std::size_t i = 0; i < kLogBytes / kRecordBytesMax + 1; ++i)
    ASSERT_TRUE(log_.append({.bytes = large}));
  EXPECT_EQ(read(1), Log::Reading::kLost);
  EXPECT_EQ(log_.begin(), 2U);
  EXPECT_EQ(read(log_.end() - 1), Log::Reading::kRecord);  // It lies across the ring's end.
  EXPECT_EQ(record_.bytes, large);
  EXPECT_FALSE(log_.append({.bytes = large + 'x'}));

  const Position first_small = log_.end();
  for (std::size_t i = 0; i <= kLogRecords; ++i) ASSERT_TRUE(log_.append({}));
  EXPECT_EQ(read(first_small), Log::Reading::kLost);
  EXPECT_EQ(log_.begin(), first_small + 1);
  EXPECT_EQ(read(log_.begin()), Log::Reading::kRecord);
}

TEST_F(LogTest, ARecordThatALateWriterHasDamagedIsLostAlone) {
  for (const char* text : {"first", "second", "third"}) ASSERT_TRUE(log_.append({.bytes = text}));
  memory_.data()[std::string_view{memory_.data(), kMiB}.find("second")] = 'S';
  EXPECT_EQ(read(1), Log::Reading::kRecord);
  EXPECT_EQ(read(2), Log::Reading::kLost);
  EXPECT_EQ(read(3), Log::Reading::kRecord);
}

TEST_F(LogTest, MessagesBeyondTheRateAreRefusedUntilTimeHasPassed) {
  const Time now = Clock::now();
  for (unsigned i = 0; i < kMessagesPerSecondMax; ++i) ASSERT_TRUE(log_.admit_message(now));
  EXPECT_FALSE(log_.admit_message(now));
  EXPECT_TRUE(log_.admit_message(now + std::chrono::milliseconds{1}));
  EXPECT_EQ(log_.messages_admitted(), kMessagesPerSecondMax + 1);
}

}  // namespace
}  // namespace velocity::push
