// What a script can change about its process that neither PHP nor the worker can change back.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace velocity {

class ProcessAttributes {
 public:
  // Notes them, at the cost of some thirty system calls.
  ProcessAttributes();

  // "priority from 0 to 5", or nothing when all is as it was.
  [[nodiscard]] std::string describe_changes() const;

 private:
  std::vector<std::pair<std::string, std::string>> values_;  // Each with its name.
};

}  // namespace velocity
