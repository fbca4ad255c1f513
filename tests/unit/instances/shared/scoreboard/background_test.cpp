#include "instances/shared/scoreboard/background.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

constexpr auto kTask = BackgroundKind::kTask;

TEST(BackgroundBoard, ARowIsShownWhileHeldAndKeepsItsTotals) {
  const auto board = BackgroundBoard::create().value();
  board->claim(kTask, "a.test", "tidy")->runs.add(3);
  EXPECT_TRUE(board->read(kTask).empty());

  auto before_reload = board->claim(kTask, "a.test", "tidy");
  const auto after_reload = board->claim(kTask, "a.test", "tidy");
  const auto namesake = board->claim(BackgroundKind::kJob, "a.test", "tidy");
  before_reload.reset();
  ASSERT_EQ(board->read(kTask).size(), 1);
  EXPECT_EQ(board->read(kTask)[0].runs, 3);
  EXPECT_EQ(namesake->runs.get(), 0);
}

TEST(BackgroundBoard, ApplicationsShareNoRow) {
  const auto board = BackgroundBoard::create().value();
  const auto second = board->claim(kTask, "b.test", "tidy");
  const auto first = board->claim(kTask, "a.test", "tidy");
  second->runs.add();
  const std::vector<BackgroundFacts> shown = board->read(kTask);
  ASSERT_EQ(shown.size(), 2);
  EXPECT_EQ(shown[0].runs, 0);
  EXPECT_EQ(shown[1].application, "b.test");
  EXPECT_EQ(shown[1].runs, 1);
}

TEST(BackgroundBoard, NamesThatComeAndGoDoNotFillIt) {
  const auto board = BackgroundBoard::create().value();
  const auto lasting = board->claim(kTask, "a.test", "lasting");
  for (int i = 0; i < 33000; ++i) board->claim(kTask, "a.test", std::to_string(i))->runs.add();
  const auto last = board->claim(kTask, "a.test", "new");
  const std::vector<BackgroundFacts> shown = board->read(kTask);
  ASSERT_EQ(shown.size(), 2);
  EXPECT_EQ(shown[1].name, "new");
  EXPECT_EQ(shown[1].runs, 0);
}

}  // namespace
}  // namespace velocity
