#include "instances/shared/scoreboard/rate_table.h"

#include <gtest/gtest.h>

#include <thread>

namespace velocity {
namespace {

using namespace std::chrono_literals;

class Rates : public testing::Test {
 protected:
  Duration take(std::string_view address, Duration later = {}, std::string_view zone = "a") {
    return table->take(zone, address, limit, Time{1h} + later);
  }

  std::unique_ptr<RateTable> table = std::make_unique<RateTable>();
  RateLimit limit{.interval = 2s, .burst = 3};
};

TEST_F(Rates, ABurstPassesAndThenOneRequestForEachInterval) {
  for (int i = 0; i < 3; ++i) EXPECT_EQ(take("192.0.2.1"), 0s);
  EXPECT_EQ(take("192.0.2.1"), 2s);
  EXPECT_EQ(take("192.0.2.1", 1500ms), 500ms);
  EXPECT_EQ(take("192.0.2.1", 2s), 0s);
  EXPECT_EQ(take("192.0.2.1", 2s), 2s);

  // A long pause earns no more than the burst.
  for (int i = 0; i < 3; ++i) EXPECT_EQ(take("192.0.2.1", 1h), 0s);
  EXPECT_EQ(take("192.0.2.1", 1h), 2s);
}

TEST_F(Rates, ZonesAndNetworksCountApart) {
  limit.burst = 1;
  for (const char* address : {"192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8:0:1::1", "unix:"})
    EXPECT_EQ(take(address), 0s) << address;
  for (const char* address : {"::ffff:c000:201", "2001:db8::ffff:0:0:2", "unix:"})
    EXPECT_EQ(take(address), 2s) << address;
  EXPECT_EQ(take("192.0.2.1", {}, "b"), 0s);
}

TEST_F(Rates, AFloodOfNewClientsForgivesNoHeavyUser) {
  for (int i = 0; i < 3; ++i) take("192.0.2.1");
  for (std::size_t i = 0; i < 2 * RateTable::kEntries; ++i) take("unix:", {}, std::to_string(i));
  EXPECT_EQ(take("192.0.2.1"), 2s);
}

TEST_F(Rates, RacingWritersLetExactlyTheBurstThrough) {
  limit.burst = 5000;
  std::atomic<unsigned> passed = 0;
  const auto ask = [&] {
    for (int i = 0; i < 5000; ++i) passed += take("192.0.2.1") == 0s ? 1 : 0;
  };
  {
    const std::jthread other{ask};
    ask();
  }
  EXPECT_EQ(passed, 5000U);
}

}  // namespace
}  // namespace velocity
