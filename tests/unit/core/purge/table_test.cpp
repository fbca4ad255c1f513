#include "core/purge/table.h"

#include <gtest/gtest.h>

#include "core/purge/message.h"

namespace velocity::cache {
namespace {

using enum Purge::Kind;

bool drops(const Purge& purge, std::string_view host, std::string_view target) {
  PurgeTable table{};
  table.apply(purge);
  EXPECT_FALSE(table.has_purged(host, target, {}, table.now()));
  return table.has_purged(host, target, {}, 0);
}

TEST(PurgeTable, AUrlIsTheSameHoweverItIsSpelt) {
  EXPECT_TRUE(drops({kUrl, "HTTPS://A.test.:8443/caf%c3%a9#top"}, "a.TEST:80", "/caf%C3%A9"));
  EXPECT_TRUE(drops({kUrl, "http://[::1]?p=1"}, "[::1]:80", "/?p=1"));
  EXPECT_TRUE(drops({kUrl, "/100%"}, "a.test", "/100%25"));
  EXPECT_FALSE(drops({kUrl, "http://b.test/"}, "a.test", "/"));
  EXPECT_FALSE(drops({kUrl, "/a"}, "a.test", "/a?p=2"));
}

TEST(PurgeTable, APrefixMayEndAnywhereAndBeOfAnyLength) {
  const std::string path = "/" + std::string(2 * PurgeTable::kPrefixBytesMax, 'a');
  for (std::size_t size = 1; size <= path.size(); size += 17)
    EXPECT_TRUE(drops({kPrefix, path.substr(0, size)}, "a.test", path)) << size;
  EXPECT_FALSE(drops({kPrefix, "/ab"}, "a.test", "/a"));
}

TEST(PurgeTable, APageWithManyTagsMostlyOutlastsThePurgesOfOthers) {
  PurgeTable table{};
  for (int i = 0; i < 50; ++i) table.apply({kTag, "user:" + std::to_string(i)});
  int lost = 0;
  for (int page = 0; page < 100; ++page) {
    std::vector<TagHash> tags;
    for (int i = 0; i < 200; ++i) hash_tags("node:" + std::to_string(200 * page + i), tags);
    lost += table.has_purged("a.test", "/", tags, 0) ? 1 : 0;
  }
  EXPECT_LT(lost, 10);
}

TEST(PurgeMessage, TooManyPurgesBecomeOneOfAll) {
  const PurgeMessage message{"blog", "", Purges(kPurgePacketBytesMax, {kTag, "a"})};
  EXPECT_EQ(decode_purge_message(encode_purge_message(message)),
            (PurgeMessage{"blog", "", Purges(1)}));
}

}  // namespace
}  // namespace velocity::cache
