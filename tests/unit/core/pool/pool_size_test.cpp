#include "core/pool/pool_size.h"

#include <gtest/gtest.h>

#include "core/base/units.h"

namespace velocity {
namespace {

TEST(AutomaticSize, TakesTheTightestRuleAndNamesIt) {
  struct Example {
    std::uint64_t memory_mb, zygote_mb;
    unsigned cores, instances, workers;
    std::string_view reason;
  };
  for (const Example& example : std::initializer_list<Example>{
           {16384, 30, 2, 1, 16, "8 a core, with 2 usable"},
           {16384, 30, 2, 3, 5, "8 a core, with 2 usable"},
           {16384, 30, 32, 1, 64, "at most 64 in all"},
           {16384, 30, 32, 4, 16, "at most 64 in all"},
           {16384, 30, 32, 32, 4, "never fewer than 4 an instance"},
           {64, 30, 8, 1, 4, "never fewer than 4 an instance"},
           {8192, 200, 8, 1, 35, "what fits in 7168 MB of 8192 MB, at 200 MB a worker"},
           {512, 30, 8, 1, 12, "what fits in 384 MB of 512 MB, at 30 MB a worker"},
           {512, 3, 8, 2, 24, "what fits in 384 MB of 512 MB, at 8 MB a worker"},
       }) {
    const AutomaticSize size = automatic_size({example.memory_mb * kMiB, example.zygote_mb * kMiB},
                                              example.cores, example.instances);
    EXPECT_EQ(size.workers, example.workers) << example.reason;
    EXPECT_EQ(size.reason, example.reason);
  }
}

TEST(ShareMemory, GivenSizesComeFirstAndTheOthersShareTheRest) {
  using Sizes = std::vector<unsigned>;
  // The pools may take 3072 MB.
  const auto share = [](const std::vector<PoolDemand>& demands, unsigned instances = 1) {
    return share_memory(4096 * kMiB, demands, 64, instances);
  };
  const PoolDemand automatic{0, 64 * kMiB};
  EXPECT_EQ(share({}), Sizes{});
  EXPECT_EQ(share({automatic, automatic}), (Sizes{23, 23}));
  EXPECT_EQ(share({automatic, automatic}, 2), (Sizes{11, 11}));
  EXPECT_EQ(share({automatic, {0, 128 * kMiB}}), (Sizes{22, 11}));
  EXPECT_EQ(share({{10, 64 * kMiB}, automatic}), (Sizes{10, 36}));
  EXPECT_EQ(share({{10, 64 * kMiB}, automatic}, 2), (Sizes{10, 13}));
}

TEST(ShareMemory, APoolHasAtLeastTwoWorkersAndNoMoreThanItWouldHaveAlone) {
  const std::vector<PoolDemand> crowded{{1000, 64 * kMiB}, {0, 64 * kMiB}};
  EXPECT_EQ(share_memory(512 * kMiB, crowded, 2, 1), (std::vector{1000U, 2U}));
  const std::vector<PoolDemand> small(2);
  EXPECT_EQ(share_memory(65536 * kMiB, small, 2, 1), (std::vector{16U, 16U}));
}

TEST(SplitCpus, GivesEachInstanceAGroup) {
  using Groups = std::vector<std::vector<unsigned>>;
  EXPECT_EQ(split_cpus({2, 3, 8}, 1), (Groups{{2, 3, 8}}));
  EXPECT_EQ(split_cpus({0, 1, 4, 5, 9}, 2), (Groups{{0, 1, 4}, {5, 9}}));
  EXPECT_EQ(split_cpus({0, 1, 2, 3}, 3), (Groups{{0, 1}, {2}, {3}}));
  EXPECT_EQ(split_cpus({4, 6}, 5), (Groups{{4}, {6}, {4}, {6}, {4}}));
}

}  // namespace
}  // namespace velocity
