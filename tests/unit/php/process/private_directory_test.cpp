#include "php/process/private_directory.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace velocity {
namespace {

constexpr uid_t kOwner = 61001;
constexpr uid_t kNeighbour = 61002;

class PrivateDirectoryTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(shared_.data()), nullptr);
    set_mode(shared_, 01777);
    if (::geteuid() == 0) user_ = {.uid = kOwner, .gid = kOwner};
    own_ = fmt::format("{}/velocity-private-{}", shared_, user_.uid);
  }
  void TearDown() override { std::filesystem::remove_all(shared_); }

  static void set_mode(const std::string& path, mode_t mode) {
    ASSERT_EQ(::chmod(path.c_str(), mode), 0);
  }
  static void give(const std::string& path, uid_t user) {
    ASSERT_EQ(::lchown(path.c_str(), user, -1), 0);
  }
  void expect_refusal(std::string_view flaw) const {
    const auto claimed = claim_private_directory(shared_, user_);
    ASSERT_FALSE(claimed);
    EXPECT_EQ(claimed.error().message, fmt::format("{} {}", own_, flaw));
    EXPECT_EQ(claimed.error().code, EEXIST);
  }

  std::string shared_ = "/tmp/velocity-test-XXXXXX";
  Identity user_{.uid = ::geteuid(), .gid = ::getegid()};
  std::string own_;
};

TEST_F(PrivateDirectoryTest, TheModeDecidesWhoMayList) {
  for (const mode_t mode : {01777, 0755, 0770}) {
    set_mode(shared_, mode);
    EXPECT_TRUE(may_others_list(shared_, user_.uid)) << std::oct << mode;
  }
  for (const mode_t mode : {01733, 0700}) {
    set_mode(shared_, mode);
    EXPECT_FALSE(may_others_list(shared_, user_.uid)) << std::oct << mode;
  }
  EXPECT_FALSE(may_others_list(shared_ + "/missing", user_.uid));
}

TEST_F(PrivateDirectoryTest, AClosedDirectoryAboveKeepsOthersOut) {
  const std::string inner = shared_ + "/inner";
  std::filesystem::create_directory(inner);
  set_mode(inner, 0755);
  EXPECT_TRUE(may_others_list(inner, user_.uid));
  set_mode(shared_, 0700);
  EXPECT_FALSE(may_others_list(inner, user_.uid));
}

TEST_F(PrivateDirectoryTest, OnlyTheStickyBitProtectsEntriesFromOtherWriters) {
  EXPECT_FALSE(may_others_replace_entries(shared_, user_.uid));
  set_mode(shared_, 0777);
  EXPECT_TRUE(may_others_replace_entries(shared_, user_.uid));
}

TEST_F(PrivateDirectoryTest, IsMadeOnceAndForItsOwnerAlone) {
  EXPECT_EQ(claim_private_directory(shared_, user_).value().path, own_);
  struct stat status {};
  ASSERT_EQ(::lstat(own_.c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, user_.uid);
  EXPECT_EQ(status.st_mode, S_IFDIR | 0700);

  std::ofstream{own_ + "/sess_a"} << "kept";
  EXPECT_EQ(claim_private_directory(shared_, user_).value().path, own_);
  EXPECT_TRUE(std::filesystem::exists(own_ + "/sess_a"));
}

TEST_F(PrivateDirectoryTest, IsMadeWithNoMoreThanItsOwnersRights) {
  set_mode(shared_, 0555);
  EXPECT_EQ(claim_private_directory(shared_, user_).error().code, EACCES);
}

TEST_F(PrivateDirectoryTest, RefusesWhateverElseHasItsName) {
  std::filesystem::create_directory_symlink(shared_, own_);
  expect_refusal("is a link");
  std::filesystem::remove(own_);

  std::ofstream{own_} << "";
  give(own_, user_.uid);
  expect_refusal("is not a directory");
  std::filesystem::remove(own_);

  ASSERT_TRUE(claim_private_directory(shared_, user_));
  set_mode(own_, 0750);
  expect_refusal("is open to other users");
}

TEST_F(PrivateDirectoryTest, AnotherUsersDirectoryIsNeverPrivate) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can act as two users";
  ASSERT_TRUE(claim_private_directory(shared_, user_));
  give(own_, kNeighbour);
  expect_refusal("belongs to uid 61002");
  EXPECT_TRUE(may_others_list(own_, user_.uid));
  EXPECT_TRUE(may_others_replace_entries(own_, user_.uid));
}

}  // namespace
}  // namespace velocity
