#include "instances/server/pool/script_progress.h"

#include <gtest/gtest.h>

#include "core/protocol/ring.h"
#include "core/system/packets.h"

namespace velocity {
namespace {

using Phase = ScriptProgress::Phase;

ScriptProgress progress_in(Phase phase) {
  ScriptProgress progress;
  if (phase >= Phase::kHead) progress.begin();
  if (phase >= Phase::kBody) progress.on_final_head();
  if (phase >= Phase::kAfterResponse) std::ignore = progress.end_response();
  if (phase >= Phase::kEnded) std::ignore = progress.end_script();
  EXPECT_EQ(progress.phase(), phase);
  return progress;
}

std::string fault_of(const Result<>& judged) { return judged ? "" : judged.error().message; }

TEST(ScriptProgress, EachPhaseAdmitsItsOwnReports) {
  constexpr Report kHead{.head_bytes = 8};
  constexpr Report kBody{.body_bytes = 8};
  constexpr Report kEnd{Report::kResponseEnds | Report::kScriptEnds};
  constexpr Report kRetires{Report::kRetires};
  constexpr std::string_view kUnasked = "it answered when it had no request";
  constexpr std::string_view kLate = "it wrote after its response had ended";
  const std::vector<std::tuple<Phase, Report, std::string_view>> cases{
      {Phase::kIdle, kHead, kUnasked},
      {Phase::kIdle, kEnd, kUnasked},
      {Phase::kIdle, kRetires, ""},
      {Phase::kHead, kHead, ""},
      {Phase::kHead, {.head_bytes = kScriptHeadBytesMax + 1}, "it sent too large a head"},
      {Phase::kBody, kHead, "it sent a second head"},
      {Phase::kBody, kBody, ""},
      {Phase::kAfterResponse, kHead, kLate},
      {Phase::kAfterResponse, kBody, kLate},
      {Phase::kAfterResponse, kEnd, ""},
      {Phase::kEnded, kBody, kUnasked},
      {Phase::kEnded, kRetires, ""},
  };
  for (const auto& [phase, report, fault] : cases) {
    EXPECT_EQ(fault_of(progress_in(phase).admit(report)), fault) << static_cast<int>(phase);
  }
}

TEST(ScriptProgress, NoStepCanBeSkipped) {
  for (const Report report : {Report{.body_bytes = 1}, Report{Report::kResponseEnds}}) {
    EXPECT_EQ(fault_of(progress_in(Phase::kHead).admit_body(report)), "it answered without a head");
    EXPECT_TRUE(progress_in(Phase::kBody).admit_body(report));
  }
  EXPECT_EQ(fault_of(progress_in(Phase::kBody).end_script()),
            "its script ended before its response");
}

TEST(ScriptProgress, AResponseEndsOnce) {
  ScriptProgress progress = progress_in(Phase::kBody);
  EXPECT_TRUE(progress.end_response());
  EXPECT_FALSE(progress.end_response());
}

TEST(ScriptProgress, InterimHeadsAreCountedForEachRequest) {
  ScriptProgress progress;
  for (int request = 0; request < 2; ++request) {
    progress.begin();
    for (unsigned i = 0; i < ScriptProgress::kInterimHeadsMax; ++i) {
      EXPECT_TRUE(progress.on_interim_head());
    }
    EXPECT_FALSE(progress.on_interim_head());
    progress.on_final_head();
    ASSERT_TRUE(progress.end_response() && progress.end_script());
    progress.release();
  }
}

TEST(ReadReport, RefusesWhatNoWorkerSends) {
  const auto is_read = [](const Report& report, std::string_view text = {}) {
    return read_report(std::string{bytes_of(report)}.append(text)).has_value();
  };
  EXPECT_FALSE(read_report("short"));
  EXPECT_FALSE(is_read({}));
  EXPECT_FALSE(is_read({1U << 20}));
  EXPECT_FALSE(is_read({Report::kNotes | Report::kScriptEnds}));
  EXPECT_FALSE(is_read({Report::kScriptEnds}, "text"));
  EXPECT_FALSE(is_read({.offset = kRingDataBytes, .body_bytes = 1}));
  EXPECT_TRUE(is_read({.offset = kRingDataBytes - 1, .body_bytes = 1}));
  EXPECT_TRUE(is_read({Report::kRetires}, "text"));
  EXPECT_TRUE(is_read({Report::kNotes}, "text"));
}

}  // namespace
}  // namespace velocity
