// Something that a script does which a warm-up cannot do once for all requests.
#pragma once

#include <string>

namespace velocity {

enum class Impurity { kRequest, kClock, kRandom, kOutput, kOutside };

struct ImpureOperation {
  Impurity kind;
  std::string what;  // As a script would write it: "time()", "$_GET".
};

// Completes a sentence about a line, as in "reads the clock (time())".
std::string describe(const ImpureOperation& operation);

}  // namespace velocity
