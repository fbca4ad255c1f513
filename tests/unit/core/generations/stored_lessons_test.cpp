#include "core/generations/stored_lessons.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

const Lessons kSample{.classes = {"App\\User", "B"}, .patterns = {"/a\nb .\xff/"}};

TEST(StoredLessons, ComeBackAsTheyWere) {
  EXPECT_EQ(decode_lessons("shop", encode_lessons("shop", kSample)).value(), kSample);
  EXPECT_EQ(decode_lessons("shop", encode_lessons("shop", {})).value(), Lessons{});
}

TEST(StoredLessons, AFileThatIsCutShortOrAnothersIsRefused) {
  const std::string bytes = encode_lessons("shop", kSample);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_lessons("shop", bytes.substr(0, size))) << size;
  }
  EXPECT_FALSE(decode_lessons("blog", bytes));
}

TEST(StoredLessons, TheReleasesOfASiteShareAName) {
  const std::string name = name_application("/srv/shop/releases/1/public", "laravel");
  EXPECT_EQ(name_application("/srv/shop/releases/2/public/", "laravel"), name);
  EXPECT_NE(name_application("/srv/blog/releases/1/public", "laravel"), name);
  EXPECT_NE(name_application("/srv/shop/releases/1/admin", "laravel"), name);
  EXPECT_NE(name_application("/srv/shop/releases/1/public", "composer"), name);
}

}  // namespace
}  // namespace velocity
