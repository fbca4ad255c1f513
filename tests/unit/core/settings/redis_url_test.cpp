#include "core/settings/redis_url.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

TEST(RedisUrls, HaveTheirPartsAndDefaults) {
  EXPECT_EQ(RedisUrl::parse("redis://cache").value(), RedisUrl{.host = "cache"});
  EXPECT_EQ(RedisUrl::parse("rediss://app:p%40ss@[::1]:6380/2").value(),
            (RedisUrl{true, "app", "p@ss", "::1", 6380, 2}));
  EXPECT_EQ(RedisUrl::parse("redis://:a/b@c:d#@cache/").value().password, "a/b@c:d#");
  EXPECT_EQ(RedisUrl::parse("redis://word@cache").value().password, "word");
  EXPECT_EQ(RedisUrl::parse("rediss://app:secret@[::1]").value().shown(), "rediss://[::1]:6379/0");
}

TEST(RedisUrls, AWrongOneIsRefusedWithoutAQuotation) {
  for (const char* text :
       {"secret", "http://:secret@a", "redis://:secret@", "redis://app:secret",
        "redis://:secret%@a", "redis://:secret@a:0", "redis://:secret@a:", "redis://:secret@[::1",
        "redis://a/secret", "redis://a?password=secret"}) {
    const auto url = RedisUrl::parse(text);
    ASSERT_FALSE(url) << text;
    EXPECT_EQ(url.error().message.find("secret"), std::string::npos) << text;
  }
}

}  // namespace
}  // namespace velocity
