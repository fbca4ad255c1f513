#include "core/codec/http2_budget.h"

#include <gtest/gtest.h>

#include <string>

namespace velocity {
namespace {

using namespace std::chrono_literals;

std::string frames_of(char type, char length, std::int64_t count) {
  const std::string frame = std::string{0, 0, length, type} + std::string(5 + length, '\0');
  std::string frames;
  while (count-- > 0) frames += frame;
  return frames;
}

std::string pings(std::int64_t count) { return frames_of(6, 8, count); }

TEST(Http2Budget, CountsAllButBodiesWhereverTheBytesSplit) {
  const std::string input =
      std::string{kHttp2Preface} + frames_of(0, 1, 50) + pings(Http2Budget::kFramesAtOnce);
  for (std::size_t step = 1; step < 40; ++step) {
    Http2Budget budget{Time{}};
    for (std::size_t at = 0; at < input.size(); at += step) {
      budget.note_input(std::string_view{input}.substr(at, step), Time{});
    }
    EXPECT_FALSE(budget.has_too_many_frames()) << step;
    budget.note_input(frames_of(0, 0, 1), Time{});
    EXPECT_TRUE(budget.has_too_many_frames()) << step;
  }
}

TEST(Http2Budget, TimeRefillsItButSavesNothingUp) {
  Http2Budget budget{Time{}};
  budget.note_input(std::string{kHttp2Preface} + pings(Http2Budget::kFramesAtOnce), Time{});
  budget.note_input(pings(Http2Budget::kFramesPerSecond), Time{1s});
  budget.note_input(pings(Http2Budget::kFramesAtOnce), Time{1h});
  for (int reset = 0; reset < Http2Budget::kResetsAtOnce; ++reset) budget.note_reset();
  EXPECT_FALSE(budget.has_too_many_frames() || budget.has_too_many_resets());

  budget.note_input(pings(1), Time{1h});
  budget.note_reset();
  EXPECT_TRUE(budget.has_too_many_frames() && budget.has_too_many_resets());
}

}  // namespace
}  // namespace velocity
