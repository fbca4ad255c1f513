// Tells what a warm-up changed in a page from what changes between any two requests.
#pragma once

#include <array>
#include <span>

#include "instances/cli/trial/answer.h"

namespace velocity::trial {

// Each mode's answers to two visitors. The rewind ones are asked for between the classic ones, so a
// clock that stands still for the classic mode does so for both.
struct Round {
  std::array<Answer, 2> classic;
  std::array<Answer, 2> rewind;
};

struct Finding {
  enum class Kind {
    kShared,     // Visitors get their own in classic mode, and all the same in rewind mode.
    kDifferent,  // The modes disagree.
  };

  Kind kind;
  std::string part;                    // "status", "body", "header etag" or "cookie NAME".
  std::array<std::string, 2> classic;  // An excerpt for each visitor, not escaped.
  std::string rewind;
};

// Only what holds in every round is found. Shared values come first.
std::vector<Finding> compare(std::span<const Round> rounds);

}  // namespace velocity::trial
