#include "php/connections/pool/connection_pool.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

namespace velocity {
namespace {

std::optional<std::uint64_t> count_bytewise(std::string_view bytes) {
  RespCounter whole;
  RespCounter pieces;
  whole.add(bytes);
  for (const char& byte : bytes) pieces.add({&byte, 1});
  EXPECT_EQ(whole.count(), pieces.count());
  return whole.count();
}

TEST(RespCounter, CountsWholeValues) {
  for (const std::string_view value :
       {"+OK\r\n", "-ERR no\r\n", ":-1\r\n", "$-1\r\n", "*-1\r\n", "*0\r\n", "$0\r\n\r\n", "_\r\n",
        "$5\r\n+OK\r\n\r\n", "*2\r\n*1\r\n:1\r\n$1\r\na\r\n", "%1\r\n+a\r\n~1\r\n#t\r\n"}) {
    EXPECT_EQ(count_bytewise(std::string{value} + std::string{value}), 2) << value;
    for (std::size_t size = 1; size < value.size(); ++size) {
      EXPECT_EQ(count_bytewise(value.substr(0, size)), std::nullopt) << value;
    }
  }
}

TEST(RespCounter, GivesUpOnAnythingElse) {
  for (const std::string_view bytes :
       {"PING\r\n", ">1\r\n+a\r\n", "$?\r\n;0\r\n", "*99999999999999999999999\r\n"}) {
    EXPECT_EQ(count_bytewise(std::string{bytes} + "+OK\r\n"), std::nullopt) << bytes;
  }
}

// The test is the Redis server.
class KeptConnections : public testing::Test {
 protected:
  KeptConnections() {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    const Fd driver{ends[0]};
    server_ = Fd{ends[1]};
    pool_.count(*kept_);
    EXPECT_TRUE(kept_->socket.take_over(driver.borrow(), nullptr));
    EXPECT_TRUE(pool_.release(*kept_));
    pool_.close_expired(kept_->released_at);
  }

  void reply(std::string_view text) { ::send(server_.borrow(), text.data(), text.size(), 0); }

  SharedConnectionCounts counts_{};
  ConnectionPool pool_ = ConnectionPool::make(counts_).value();
  ConnectionKey key_{1};
  KeptConnection* kept_ = pool_.reserve<RedisSession>(key_);
  Fd server_;
};

TEST_F(KeptConnections, LendsOnceAndOnlyForTheSameKey) {
  reply("+RESET\r\n");
  kept_->released_at = Clock::now() + std::chrono::hours{1};  // However slow this machine is.
  EXPECT_EQ(pool_.check_out({2}), nullptr);
  EXPECT_EQ(pool_.check_out(key_), kept_);
  EXPECT_EQ(pool_.check_out(key_), nullptr);
}

TEST_F(KeptConnections, DiscardsOneWhoseServerSaysMore) {
  reply("+RESET\r\n+");
  EXPECT_EQ(pool_.check_out(key_), nullptr);
  EXPECT_EQ(counts_.discarded, 1);
}

TEST_F(KeptConnections, DiscardsOneWhoseServerHasGoneWithoutAWord) {
  reply("+RESET\r\n");
  kept_->released_at -= ConnectionPool::kTrustedIdleTime;
  EXPECT_EQ(pool_.check_out(key_), nullptr);
  EXPECT_EQ(counts_.discarded, 1);
}

TEST_F(KeptConnections, ClosesAnOldOneHoweverBusy) {
  reply("+RESET\r\n");
  kept_->opened_at -= ConnectionPool::kAgeMax;
  EXPECT_LE(pool_.next_expiry(), Clock::now());
  EXPECT_EQ(pool_.check_out(key_), nullptr);
  EXPECT_EQ(pool_.next_expiry(), kNever);
}

}  // namespace
}  // namespace velocity
