#include "instances/cluster/protocol/outbox.h"

#include <gtest/gtest.h>

namespace velocity::cluster {
namespace {

SharedRecord record_of(std::string_view application, std::string_view bytes) {
  return {application, 0, {.bytes = bytes}};
}

TEST(ClusterOutbox, SendsNoMoreThanItsWindowUntilSomeHaveComeBack) {
  const std::string quarter(Outbox::kUnconfirmedBytesMax / 4, 'x');
  Outbox outbox{1, 10};
  for (int i = 0; i < 6; ++i) outbox.add(record_of("shop", quarter), Time{});
  while (outbox.next()) {
  }
  EXPECT_EQ(outbox.last_sent(), 14U);
  outbox.confirm(11);
  EXPECT_EQ(decode_envelope(outbox.next().value())->number, 15U);
  EXPECT_FALSE(outbox.next());
}

TEST(ClusterOutbox, AFullOneDropsTheOldestAndSaysWhoseTheyWere) {
  const std::string large(push::kDataBytesMax, 'x');
  Outbox outbox{1, 0};
  outbox.add(SharedPurges{"blog", {cache::Purge{}}}, Time{});
  for (std::size_t i = 0; i < Outbox::kWaitingBytesMax / large.size() + 2; ++i)
    outbox.add(record_of("shop", large), Time{});
  EXPECT_LE(outbox.bytes(), Outbox::kWaitingBytesMax);
  EXPECT_EQ(outbox.take_dropped(), 4U);

  const auto next_body = [&] { return decode_envelope(outbox.next().value())->body; };
  EXPECT_EQ(std::get<Loss>(next_body()).application, "blog");
  EXPECT_EQ(std::get<Loss>(next_body()).application, "shop");
  EXPECT_TRUE(std::holds_alternative<SharedRecord>(next_body()));
}

}  // namespace
}  // namespace velocity::cluster
