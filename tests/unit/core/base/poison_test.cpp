#include "core/base/poison.h"

#include <gtest/gtest.h>

#include "core/protocol/ring.h"
#include "core/system/packets.h"
#include "uring/loop.h"

namespace velocity {
namespace {

class PoisonDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!kPoisons) GTEST_SKIP() << "this build has no AddressSanitizer";
  }

  static char first_byte(std::string_view bytes) {
    return *static_cast<const volatile char*>(bytes.data());
  }

  static void check_receive_buffer(Result<std::unique_ptr<uring::Backend>> backend) {
    if (!backend) GTEST_SKIP() << backend.error().message;
    uring::Loop loop{std::move(*backend)};
    const auto [near, far] = make_packet_pair().value();
    std::string_view kept;
    uring::Operation receive{loop, [&](int /*result*/, std::string_view bytes) {
                               EXPECT_EQ(bytes, "packet");
                               kept = bytes;
                               loop.stop();
                             }};
    receive.receive(near.borrow());
    ASSERT_GT(send_packet(far.borrow(), "packet", {}), 0);
    loop.run();
    EXPECT_DEATH(first_byte(kept), "use-after-poison");
  }
};

TEST_F(PoisonDeathTest, ReceivedBytesEndWithTheirCallbackOnIoUring) {
  check_receive_buffer(uring::make_io_uring_backend());
}

TEST_F(PoisonDeathTest, ReceivedBytesEndWithTheirCallbackOnEpoll) {
  check_receive_buffer(uring::make_epoll_backend());
}

TEST_F(PoisonDeathTest, ARingsBytesEndWhenTheyAreGivenBack) {
  const Fd memory = make_sealed_memory("ring", kRingMappingBytes).value();
  RingReader ring{SharedMapping::map(memory.borrow(), kRingMappingBytes).value()};
  const std::string_view stretch = ring.borrow(64, 100).value();
  EXPECT_EQ(first_byte(stretch), '\0');
  ring.give_back(stretch.size());
  EXPECT_DEATH(first_byte(stretch), "use-after-poison");
  EXPECT_EQ(first_byte(ring.borrow(64, 100).value()), '\0');
}

}  // namespace
}  // namespace velocity
