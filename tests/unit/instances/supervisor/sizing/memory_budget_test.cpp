#include "instances/supervisor/sizing/memory_budget.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

// With room for 48 processes.
class MemoryBudgetTest : public testing::Test {
 protected:
  MemoryBudget::Share wake(const std::string& application) {
    return {budget_,
            application,
            {.zygote_bytes = 64 * kMiB},
            {.memory_bytes = 4096 * kMiB, .cores = 64},
            [this, application] { resized += application; }};
  }

  std::string resized;

 private:
  MemoryBudget budget_;
};

TEST_F(MemoryBudgetTest, APoolShrinksWhileANeighbourIsAwake) {
  const auto first = wake("a");
  EXPECT_EQ(first.workers(), 47U);
  {
    const auto second = wake("b");
    EXPECT_EQ(first.workers(), 23U);
    EXPECT_EQ(second.workers(), 23U);
    EXPECT_EQ(resized, "a");
  }
  EXPECT_EQ(first.workers(), 47U);
  EXPECT_EQ(resized, "aa");
}

TEST_F(MemoryBudgetTest, ADeployResizesNobody) {
  const auto neighbour = wake("a");
  const auto serving = wake("b");
  resized.clear();
  {
    const auto candidate = wake("b");
    EXPECT_EQ(candidate.workers(), 23U);
    EXPECT_EQ(serving.workers(), 23U);
  }
  EXPECT_EQ(resized, "");
}

TEST_F(MemoryBudgetTest, AFixedSizeLeavesTheRestToTheOthers) {
  const auto first = wake("a");
  auto second = wake("b");
  resized.clear();
  second.fix(6);
  EXPECT_EQ(second.workers(), 6U);
  EXPECT_EQ(first.workers(), 40U);
  EXPECT_EQ(resized, "ba");
}

TEST_F(MemoryBudgetTest, ASizeCanBeFixedDuringADeploy) {
  auto serving = wake("a");
  const auto candidate = wake("a");
  serving.fix(6);
  EXPECT_EQ(serving.workers(), 6U);
  EXPECT_EQ(resized, "a");
}

}  // namespace
}  // namespace velocity
