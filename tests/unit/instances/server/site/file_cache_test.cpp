#include "instances/server/site/file_cache.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace velocity {
namespace {

// Each file is removed once it has been found, so that only a cache can find it again.
class FileCacheBudget : public testing::Test {
 protected:
  void SetUp() override {
    std::string root = testing::TempDir() + "velocity-files-XXXXXX";
    ASSERT_NE(::mkdtemp(root.data()), nullptr);
    paths_.root = std::filesystem::canonical(root);
  }
  void TearDown() override { std::filesystem::remove_all(paths_.root); }

  FileCache make_cache() { return {paths_.root, {directories_, links_, types_, now}, budget}; }

  void fill(FileCache& cache, std::size_t files, std::size_t bytes) {
    for (std::size_t i = 0; i < files; ++i) {
      const std::string name = name_of(made_++);
      std::ofstream{paths_.root + name}.close();
      std::filesystem::resize_file(paths_.root + name, bytes);
      ASSERT_EQ(cache.kind_of(name), FileKind::kFile);
      std::filesystem::remove(paths_.root + name);
    }
  }
  static bool holds(FileCache& cache, std::size_t number) {
    return cache.kind_of(name_of(number)) == FileKind::kFile;
  }

  void expect_room_for(std::size_t files, std::size_t bytes) {
    FileCache quiet = make_cache();
    FileCache busy = make_cache();
    fill(quiet, 2, bytes);
    fill(busy, files - 2, bytes);
    EXPECT_TRUE(holds(quiet, 0));
    fill(busy, 1, bytes);
    EXPECT_FALSE(holds(quiet, 0));
    EXPECT_TRUE(holds(quiet, 1));
    EXPECT_TRUE(holds(busy, 2));
  }

  Time now;
  FileCache::Budget budget;

 private:
  static std::string name_of(std::size_t number) { return fmt::format("/{}.txt", number); }

  ReleasePaths paths_;
  Directories directories_{paths_, false};
  SymlinkPolicy links_;
  MediaTypes types_;
  std::size_t made_ = 0;
};

TEST_F(FileCacheBudget, EntriesAreCountedTogether) { expect_room_for(FileCache::kEntriesMax, 0); }

TEST_F(FileCacheBudget, BytesAreCountedTogether) {
  // The names count too.
  expect_room_for(FileCache::kBytesMax / kFileInMemoryBytesMax - 1, kFileInMemoryBytesMax);
}

TEST_F(FileCacheBudget, DescriptorsAreCountedTogether) {
  expect_room_for(kCachedFileDescriptorsMax, kFileInMemoryBytesMax + 1);
}

TEST_F(FileCacheBudget, ACacheThatEndsGivesBackItsPart) {
  FileCache lasting = make_cache();
  fill(lasting, 1, kMiB);
  for (int deploy = 0; deploy < 2; ++deploy) {
    FileCache passing = make_cache();
    EXPECT_FALSE(holds(passing, 0));
    fill(passing, kCachedFileDescriptorsMax - 1, kMiB);
  }
  EXPECT_TRUE(holds(lasting, 0));
}

TEST_F(FileCacheBudget, EntriesExpireInACacheThatNobodyAsks) {
  FileCache cache = make_cache();
  fill(cache, 1, kMiB);
  const std::weak_ptr content = cache.file("/0.txt").content;
  budget.drop_expired(now + FileCache::kLifetime - Duration{1});
  EXPECT_FALSE(content.expired());
  budget.drop_expired(now + FileCache::kLifetime);
  EXPECT_TRUE(content.expired());
}

}  // namespace
}  // namespace velocity
