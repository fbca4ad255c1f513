#include "tls/secrets.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace velocity::tls {
namespace {

bool is_wiped(const void* key) {
  const auto* bytes = static_cast<const volatile unsigned char*>(key);
  return std::all_of(bytes, bytes + sizeof(TicketKey), [](unsigned char one) { return one == 0; });
}

TEST(TlsSecrets, ATicketKeyWipesItself) {
  std::array<unsigned char, sizeof(TicketKey)> place{};
  auto* key = new (place.data()) TicketKey{TicketKey::generate().value()};
  EXPECT_FALSE(is_wiped(place.data()));
  std::destroy_at(key);
  EXPECT_TRUE(is_wiped(place.data()));
}

TEST(TlsSecrets, AForkInheritsNoTicketKey) {
  const UninheritedTicketKeys keys = make_uninherited_ticket_keys().value();
  keys->current = TicketKey::generate().value();
  const pid_t child = ::fork();
  if (child == 0) ::_exit(is_wiped(&keys->current) ? 0 : 1);
  int status = -1;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(is_wiped(&keys->current));
}

}  // namespace
}  // namespace velocity::tls
