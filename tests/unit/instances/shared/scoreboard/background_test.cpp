#include "instances/shared/scoreboard/background.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

constexpr auto kTask = BackgroundKind::kTask;

TEST(BackgroundBoard, ARowIsShownWhileHeldAndKeepsItsTotals) {
  const auto board = BackgroundBoard::create().value();
  board->claim(kTask, "tidy")->runs.add(3);
  EXPECT_TRUE(board->read(kTask).empty());

  auto before_reload = board->claim(kTask, "tidy");
  const auto after_reload = board->claim(kTask, "tidy");
  const auto namesake = board->claim(BackgroundKind::kJob, "tidy");
  before_reload.reset();
  ASSERT_EQ(board->read(kTask).size(), 1);
  EXPECT_EQ(board->read(kTask)[0].runs, 3);
  EXPECT_EQ(namesake->runs.get(), 0);
}

TEST(BackgroundBoard, NamesThatComeAndGoDoNotFillIt) {
  const auto board = BackgroundBoard::create().value();
  const auto lasting = board->claim(kTask, "lasting");
  for (int i = 0; i < 1100; ++i) board->claim(kTask, std::to_string(i))->runs.add();
  const auto last = board->claim(kTask, "new");
  const std::vector<BackgroundFacts> shown = board->read(kTask);
  ASSERT_EQ(shown.size(), 2);
  EXPECT_EQ(shown[1].name, "new");
  EXPECT_EQ(shown[1].runs, 0);
}

}  // namespace
}  // namespace velocity
