#include "instances/cli/trial/comparison.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace velocity::trial {
namespace {

struct Visit {
  bool rewinds;
  int visitor;
  int number;         // Counts all visits, in the order in which they are made.
  std::string token;  // New for each visit.

  [[nodiscard]] std::string frozen_token() const { return rewinds ? "f00dfeedf00d" : token; }
};

std::vector<Finding> compare_answers(const std::function<Answer(const Visit&)>& page) {
  std::mt19937_64 random{4};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int number = 0;
  const auto ask = [&](bool rewinds, int visitor) {
    return page({rewinds, visitor, number++, fmt::format("{:016x}", random())});
  };
  std::vector<Round> rounds(6);
  for (Round& round : rounds) {
    round.classic[0] = ask(false, 0);
    round.rewind = {ask(true, 0), ask(true, 1)};
    round.classic[1] = ask(false, 1);
  }
  return compare(rounds);
}

std::string summary(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text +=
        (finding.kind == Finding::Kind::kShared ? "shared " : "different ") + finding.part + ";";
  }
  return text;
}

std::string compare_bodies(const std::function<std::string(const Visit&)>& body) {
  return summary(compare_answers([&](const Visit& visit) { return Answer{200, {}, body(visit)}; }));
}

TEST(Comparison, WhatVariesInBothModesIsNoFault) {
  EXPECT_EQ(compare_bodies([](auto&) { return ""; }), "");
  EXPECT_EQ(compare_bodies([](auto& visit) { return "token " + visit.token; }), "");
  EXPECT_EQ(compare_bodies([](auto& visit) { return fmt::format("visitor{}", visit.visitor); }),
            "");
  EXPECT_EQ(compare_bodies([](auto& visit) {
              return fmt::format("took 0.{:04} s", visit.rewinds ? 1 : 100 + visit.number);
            }),
            "");
}

TEST(Comparison, AClockIsNoFaultWheneverItTicks) {
  for (int period = 1; period <= 30; ++period) {
    for (int phase = 0; phase < period; ++phase) {
      EXPECT_EQ(compare_bodies([&](auto& visit) {
                  const int seconds = (visit.number + phase) / period;
                  return fmt::format("1 of 2 at {} or 12:00:{}", 1700000000 + seconds, seconds);
                }),
                "")
          << period << " " << phase;
    }
  }
}

TEST(Comparison, FindsASharedTokenWhateverStandsBesideIt) {
  for (const std::string between : {" ", "\",\"", "</b> at <i>", "\n"}) {
    EXPECT_EQ(compare_bodies([&](auto& visit) {
                return fmt::format("{}{}{}", visit.frozen_token(), between, 100000 + visit.number);
              }),
              "shared body;");
    EXPECT_EQ(
        compare_bodies([&](auto& visit) { return visit.token + between + visit.frozen_token(); }),
        "shared body;");
  }
}

TEST(Comparison, NamesASharedCookieFirstAndQuotesIt) {
  const auto findings = compare_answers([](const Visit& visit) {
    return Answer{200,
                  {{"Set-Cookie", "fresh=" + visit.token},
                   {"set-cookie", "id=" + visit.frozen_token()},
                   {"Set-Cookie", visit.rewinds ? "a=1" : "a=2"}}};
  });
  ASSERT_EQ(summary(findings), "shared cookie id;different cookie a;");
  EXPECT_EQ(findings[0].rewind, "id=f00dfeedf00d");
  EXPECT_NE(findings[0].classic[0], findings[0].classic[1]);
}

TEST(Comparison, FindsOtherTextPunctuationAndOrder) {
  for (const std::string other : {"a c", "a, b", "a b c", "b a", ""}) {
    EXPECT_TRUE(compare_bodies([&](auto& visit) {
                  return visit.token + " then " + (visit.rewinds ? other : "a b");
                }).starts_with("different body;"))
        << other;
  }
}

TEST(Comparison, FindsAHeaderThatOnlyOneModeSends) {
  for (const bool mode : {false, true}) {
    EXPECT_EQ(summary(compare_answers([&](const Visit& visit) {
                if (visit.rewinds != mode) return Answer{200};
                return Answer{200, {{"X-Id", visit.token}}};
              })),
              "different header x-id;");
  }
}

TEST(Comparison, AnotherStatusIsTheOnlyFinding) {
  EXPECT_EQ(summary(compare_answers([](const Visit& visit) {
              return visit.rewinds ? Answer{500, {}, "broken"} : Answer{200, {}, "fine"};
            })),
            "different status;");
}

}  // namespace
}  // namespace velocity::trial
