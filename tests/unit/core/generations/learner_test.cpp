#include "core/generations/learner.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;
using Retry = Learner::Retry;

struct LearnerTest : testing::Test {
  void request(const Names& names, unsigned times = 1, Note::Kind kind = Note::Kind::kClass) {
    std::string list;
    for (const std::string& name : names) list += encode_note({kind, 100us, name});
    for (unsigned i = 0; i < times; ++i) learner.hear(list, Time{});
  }
  void propose(const Names& names) {
    request(names, Learner::kRequestsMin);
    learner.begin_round();
  }
  void teach(const Names& names) {
    propose(names);
    learner.on_started();
  }
  [[nodiscard]] Names classes() const { return learner.lessons(Note::Kind::kClass); }

  Learner learner;
};

TEST_F(LearnerTest, ARoundIsDueOnceTheNotesCostEnough) {
  request({"B", "A"}, 19);
  EXPECT_EQ(learner.round_due_at(), kNever);
  request({"B", "A"});
  EXPECT_EQ(learner.round_due_at(), Time{} + Learner::kGatheringTime);
  EXPECT_EQ(learner.begin_round().classes, 2U);
  EXPECT_EQ(classes(), (Names{"B", "A"}));
  EXPECT_EQ(learner.round_due_at(), kNever);
}

TEST_F(LearnerTest, OneRequestTeachesNothing) {
  request(Names(100, "Repeated"));
  learner.hear(encode_note({Note::Kind::kClass, 1h, "Costly"}), Time{});
  EXPECT_EQ(learner.round_due_at(), kNever);
  EXPECT_EQ(learner.begin_round().classes, 0U);
}

TEST_F(LearnerTest, OnlyClassNamesAreLearned) {
  request({"/etc/passwd"}, 9, Note::Kind::kFile);
  teach({"../a", "A\nB", "", std::string(Learner::kClassBytesMax + 1, 'A'), "App\\Caf\xc3\xa9_1"});
  EXPECT_EQ(classes(), Names{"App\\Caf\xc3\xa9_1"});
}

TEST_F(LearnerTest, AFloodOfNamesDoesNotKeepABusyOneOut) {
  for (std::size_t i = 0; i < 2 * Learner::kCandidatesMax + 9; ++i) request({std::to_string(i)});
  teach({"Busy"});
  EXPECT_EQ(classes(), Names{"Busy"});
}

TEST_F(LearnerTest, PatternsAreBounded) {
  for (std::size_t i = 0; i <= Learner::kPatternsMax; ++i) {
    request({std::to_string(i)}, Learner::kRequestsMin, Note::Kind::kPattern);
  }
  EXPECT_EQ(learner.begin_round().patterns, Learner::kPatternsMax);
}

TEST_F(LearnerTest, SettlesUntilAReload) {
  for (unsigned round = 0; round < Learner::kRoundsMax; ++round) teach({std::to_string(round)});
  request({"Late"}, 1000);
  EXPECT_EQ(learner.round_due_at(), kNever);
  learner = Learner{learner.proven()};
  teach({"Late"});
  EXPECT_EQ(classes().size(), Learner::kRoundsMax + 1);
}

TEST_F(LearnerTest, ADroppedClassStaysOutUntilAReload) {
  propose({"Good", "Bad"});
  EXPECT_FALSE(learner.drop("Other"));
  EXPECT_TRUE(learner.drop("Bad"));
  EXPECT_EQ(learner.on_start_failed(true), Retry::kWithoutDropped);
  learner.on_started();
  teach({"Bad"});
  EXPECT_EQ(classes(), Names{"Good"});
  learner = Learner{learner.proven()};
  teach({"Bad"});
  EXPECT_EQ(classes(), (Names{"Good", "Bad"}));
}

TEST_F(LearnerTest, EarlierLessonsAreCheckedAndLeaveRoomForNewPatterns) {
  Lessons earlier{.classes = {"Good", "../bad", "Good"}};
  for (std::size_t i = 0; i < Learner::kPatternsMax; ++i) {
    earlier.patterns.push_back(std::to_string(i));
  }
  learner = Learner{earlier};
  request({"/new/"}, Learner::kRequestsMin, Note::Kind::kPattern);
  EXPECT_EQ(learner.begin_round().patterns, 1U);
  EXPECT_EQ(classes(), Names{"Good"});
  EXPECT_EQ(learner.proven().patterns.back(), earlier.patterns.back());
}

TEST_F(LearnerTest, FallsBackToTheLastGoodLessons) {
  teach({"Good"});
  propose({"Crashes"});
  EXPECT_EQ(learner.on_start_failed(true), Retry::kWithFewer);
  learner.on_started();
  teach({"Crashes", "Next"});
  EXPECT_EQ(classes(), (Names{"Good", "Next"}));
}

TEST_F(LearnerTest, KeepsItsLessonsWhenTheCodeFailsWithoutThem) {
  teach({"Good"});
  EXPECT_EQ(learner.on_start_failed(false), Retry::kNone);
  EXPECT_EQ(learner.on_start_failed(true), Retry::kWithFewer);
  EXPECT_EQ(classes(), Names{});
  EXPECT_EQ(learner.on_start_failed(true), Retry::kNone);
  EXPECT_EQ(classes(), Names{"Good"});
}

}  // namespace
}  // namespace velocity
