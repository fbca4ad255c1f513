#include "instances/server/pool/worker_life.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

TEST(WorkerLife, IsReadyAfterItsPidAndItsHelloInEitherOrder) {
  WorkerLife spawned_first;
  spawned_first.on_spawned(7);
  EXPECT_FALSE(spawned_first.is_ready());
  spawned_first.on_hello();
  EXPECT_TRUE(spawned_first.is_ready());

  WorkerLife greeted_first;
  greeted_first.on_hello();
  EXPECT_FALSE(greeted_first.is_ready());
  greeted_first.on_spawned(7);
  EXPECT_TRUE(greeted_first.is_ready());
}

TEST(WorkerLife, NeverBecomesReadyOnceHungUp) {
  WorkerLife life;
  EXPECT_TRUE(life.hang_up());
  life.on_spawned(7);
  life.on_hello();
  EXPECT_FALSE(life.is_ready());
  EXPECT_FALSE(life.hang_up());
}

TEST(WorkerLife, EndsOnceWhenBothItsProcessAndItsChannelHave) {
  WorkerLife life;
  life.on_exited(9);
  EXPECT_FALSE(life.end());
  life.hang_up();
  EXPECT_TRUE(life.end());
  EXPECT_FALSE(life.end());
  EXPECT_EQ(life.unexplained_exit(), 9);
}

TEST(WorkerLife, IsForgottenAfterTheLastKill) {
  WorkerLife life;
  life.on_spawned(7);
  life.hang_up();
  for (unsigned kills = 0; kills < WorkerLife::kKillsMax; ++kills) {
    EXPECT_FALSE(life.end());
    life.on_kill();
  }
  EXPECT_EQ(life.process(), WorkerLife::Process::kForgotten);
  EXPECT_TRUE(life.end());
  EXPECT_EQ(life.unexplained_exit(), std::nullopt);
}

TEST(WorkerLife, OneFaultIsNewsEvenAfterAnExplanation) {
  WorkerLife life;
  EXPECT_TRUE(life.explain_end());
  EXPECT_TRUE(life.on_fault());
  EXPECT_FALSE(life.explain_end());
  EXPECT_FALSE(life.on_fault());
  life.on_exited(9);
  EXPECT_EQ(life.unexplained_exit(), std::nullopt);
}

}  // namespace
}  // namespace velocity
