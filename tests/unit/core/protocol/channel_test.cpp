#include "core/protocol/channel.h"

#include <fcntl.h>
#include <gtest/gtest.h>

namespace velocity {
namespace {

class ChannelTest : public testing::Test {
 protected:
  // Empty when the channel is still open.
  std::string receive_error() {
    const auto received = near_.receive();
    return received ? "" : received.error().message;
  }
  void send_raw(std::string_view bytes) const {
    ASSERT_EQ(send_packet(ends_.second.borrow(), bytes, {}), std::ssize(bytes));
  }
  static std::string hello(std::uint32_t version) {
    return '\0' + std::string{bytes_of(control::Hello{version})};
  }
  Channel open_far_end() { return Channel{std::move(ends_.second)}; }

  std::pair<Fd, Fd> ends_ = make_packet_pair().value();
  Channel near_{std::move(ends_.first)};
};

template <class Body>
Body receive(Channel& channel) {
  return std::get<Body>(channel.receive().value().value().message);
}

TEST_F(ChannelTest, TheGreetingIsNoMessage) {
  Channel far = open_far_end();
  EXPECT_FALSE(near_.receive().value());
  EXPECT_FALSE(far.receive().value());
}

TEST_F(ChannelTest, CarriesTheEmptiestAndTheLargestMessage) {
  Channel far = open_far_end();
  far.send(control::Drain{});
  far.send(control::Failed{decltype(control::Failed::reason){std::string(5000, 'x')}});
  EXPECT_NO_THROW(receive<control::Drain>(near_));
  EXPECT_EQ(receive<control::Failed>(near_).reason.view(), std::string(2048, 'x'));
}

TEST_F(ChannelTest, DescriptorsArriveAndProgramsDoNotInheritThem) {
  Channel far = open_far_end();
  auto [kept, passed] = make_packet_pair().value();
  far.send(control::Attach{}, {std::move(passed)});

  const PacketFds fds = near_.receive().value().value().fds;
  EXPECT_EQ(::fcntl(fds[0].borrow(), F_GETFD), FD_CLOEXEC);
  EXPECT_FALSE(fds[1]);
  ASSERT_EQ(::write(fds[0].borrow(), "!", 1), 1);
  char got = 0;
  ASSERT_EQ(::read(kept.borrow(), &got, 1), 1);
  EXPECT_EQ(got, '!');
}

TEST_F(ChannelTest, WhatTheSocketDoesNotTakeWaitsInOrder) {
  Channel far = open_far_end();
  pid_t sent = 0;
  while (!far.has_unsent()) far.send(control::Kill{++sent});
  for (int i = 0; i < 100; ++i) far.send(control::Kill{++sent});

  for (pid_t expected = 1; expected <= sent; ++expected) {
    far.flush();
    ASSERT_EQ(receive<control::Kill>(near_).pid, expected);
  }
  EXPECT_FALSE(far.has_unsent());
}

TEST_F(ChannelTest, EndsWhenThePeerNeverReads) {
  while (!near_.has_unsent()) near_.send(control::Serve{});
  for (std::size_t i = 1; i < Channel::kQueuedMax; ++i) near_.send(control::Serve{});
  EXPECT_EQ(receive_error(), "");
  near_.send(control::Serve{});
  EXPECT_EQ(receive_error(), "the channel was closed");
  EXPECT_FALSE(near_.has_unsent());
}

TEST_F(ChannelTest, LastWordsOutliveAPeerThatLeftOursUnread) {
  open_far_end().send(control::Failed{decltype(control::Failed::reason){"why"}});
  EXPECT_EQ(receive<control::Failed>(near_).reason.view(), "why");
  EXPECT_EQ(near_.receive().error().code, EPIPE);
}

TEST_F(ChannelTest, RefusesAnotherVersion) {
  send_raw(hello(protocol_version() + 1));
  EXPECT_NE(receive_error().find("another version"), std::string::npos);
}

TEST_F(ChannelTest, RefusesMalformedMessages) {
  send_raw(hello(protocol_version()));
  const std::string kill(1, static_cast<char>(control::Message{control::Kill{}}.index()));
  for (const std::string& packet :
       {std::string{"\xff"}, kill, kill + std::string(sizeof(control::Kill) + 1, 'x'),
        kill + std::string(5000, 'x')}) {
    send_raw(packet);
    EXPECT_NE(receive_error(), "") << packet.size() << " bytes";
  }
}

}  // namespace
}  // namespace velocity
