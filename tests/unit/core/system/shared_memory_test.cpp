#include "core/system/shared_memory.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "core/base/units.h"

namespace velocity {
namespace {

SharedMemory create_under_limit(std::size_t bytes, rlim_t file_bytes_max) {
  rlimit before{};
  EXPECT_EQ(::getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit lowered{file_bytes_max, before.rlim_max};
  EXPECT_EQ(::setrlimit(RLIMIT_FSIZE, &lowered), 0);
  auto memory = SharedMemory::create("test", bytes);
  EXPECT_EQ(::setrlimit(RLIMIT_FSIZE, &before), 0);
  return std::move(memory).value();
}

// As another program gets them.
std::deque<Fd> pass_on(std::initializer_list<const SharedMemory*> memories) {
  std::vector<int> lent;
  for (const SharedMemory* memory : memories) memory->share(lent);
  std::deque<Fd> copies;
  for (const int fd : lent) copies.emplace_back(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  return copies;
}

TEST(SharedMemory, PiecesWithinTheFileSizeLimitMakeOneRange) {
  constexpr std::size_t kBytes = 2 * kMiB + 5;
  const SharedMemory made = create_under_limit(kBytes, kMiB + 100);
  std::deque<Fd> descriptors = pass_on({&made});
  EXPECT_EQ(descriptors.size(), 3);

  const SharedMemory received = SharedMemory::receive(descriptors, kBytes).value();
  const std::string_view seen{received.data(), received.size()};
  EXPECT_TRUE(seen == std::string(kBytes, '\0'));
  std::string text(kBytes, '\0');
  for (std::size_t i = 0; i < kBytes; ++i) text[i] = static_cast<char>(i % 251);
  text.copy(made.data(), kBytes);
  EXPECT_TRUE(seen == text);
}

TEST(SharedMemory, EachTakesOnlyItsOwnDescriptorsAndKeepsNone) {
  const SharedMemory first = create_under_limit(2 * kMiB, kMiB);
  const SharedMemory second = SharedMemory::create("test", 1).value();
  *second.data() = 'x';
  std::deque<Fd> descriptors = pass_on({&first, &second});
  const SharedMemory received = SharedMemory::receive(descriptors, first.size()).value();
  EXPECT_TRUE(pass_on({&received}).empty());
  ASSERT_EQ(descriptors.size(), 1);
  EXPECT_EQ(*SharedMemory::receive(descriptors, 1).value().data(), 'x');
}

TEST(SharedMemory, AMissingPieceIsAnError) {
  const SharedMemory made = create_under_limit(2 * kMiB, kMiB);
  std::deque<Fd> descriptors = pass_on({&made});
  descriptors.pop_back();
  EXPECT_EQ(SharedMemory::receive(descriptors, made.size()).error().message,
            "no descriptor is left for the shared memory");
}

TEST(SharedMemory, NoHolderCanCutAPieceShort) {
  const SharedMemory made = SharedMemory::create("test", kMiB).value();
  EXPECT_NE(::ftruncate(pass_on({&made}).front().borrow(), 0), 0);
}

}  // namespace
}  // namespace velocity
