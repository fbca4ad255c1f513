// The outcome of one of the doctor's checks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace velocity::doctor {

enum class Verdict {
  kOk,
  kWarning,  // The server runs, but worse than it could.
  kFailure,  // The server does not start.
};

struct Finding {
  Verdict verdict;
  std::string_view topic;
  std::string text;
  std::string fix;                        // Empty if none is needed, or if the text has it.
  std::vector<std::string> applications;  // Those that it is about, where there are several.
};

using Findings = std::vector<Finding>;

}  // namespace velocity::doctor
