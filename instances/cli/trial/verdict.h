// Puts what the visits to one page showed into words for a terminal.
#pragma once

#include "instances/cli/trial/comparison.h"

namespace velocity::trial {

struct Verdict {
  std::string text;  // Indented lines.
  bool is_fault = false;
};

// With escapes for control characters, marks that reorder text, and bytes that are not UTF-8.
std::string printable(std::string_view text);

Verdict fault(std::string_view why);

// `learns` says whether the server would add to the warm-up by itself.
Verdict verdict_on(std::span<const Round> rounds, bool learns);

}  // namespace velocity::trial
