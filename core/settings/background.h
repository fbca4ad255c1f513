// What Q.jobs and Q.scheduler say.
#pragma once

#include <bitset>
#include <chrono>
#include <string>
#include <vector>

#include "core/base/units.h"

namespace velocity {

// What a job or a task runs: a script, or else a program.
struct BackgroundScript {
  std::string name;
  std::string path;     // May still lead through a link.
  std::string program;  // A name in PATH, or a path from the directory.
  std::vector<std::string> arguments;
  std::string directory;  // Empty for the script's own.
  int niceness = 10;
  Duration grace = std::chrono::seconds{30};  // From SIGTERM to SIGKILL.
};

struct JobSettings {
  BackgroundScript script;
  unsigned count = 1;
  std::vector<int> restart_on;  // Exit codes that count as a planned restart, besides 98.
};

// Either an interval, or local times of day.
struct Schedule {
  std::chrono::seconds every{};
  std::vector<std::chrono::seconds> times;  // Since midnight, ascending.
  std::bitset<7> weekdays;                  // Bit 0 is Sunday. None means all.
  std::bitset<32> monthdays;                // Bit 1 is the first. None means all.
};

struct TaskSettings {
  BackgroundScript script;
  Schedule schedule;
  Duration timeout = std::chrono::hours{1};
};

}  // namespace velocity
