#include "php/rewind/tasks.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>

namespace velocity {

std::size_t count_threads(int threads) {
  constexpr nlink_t kLinksOfEmptyDirectory = 2;
  struct stat status {};
  return ::fstat(threads, &status) == 0 ? status.st_nlink - kLinksOfEmptyDirectory : SIZE_MAX;
}

bool has_other_threads(int threads, std::size_t own) {
  constexpr int kChecksMax = 100;
  constexpr useconds_t kPauseMicroseconds = 100;
  for (int check = 0; check < kChecksMax; ++check) {
    if (count_threads(threads) <= own) return false;
    ::usleep(kPauseMicroseconds);
  }
  return true;
}

bool has_child() {
  siginfo_t info;
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

void reap_children() {
  while (::waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
  }
}

long count_switches_of_other_threads() {
  const auto switches = [](int who) {
    rusage usage{};
    ::getrusage(who, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
  };
  for (;;) {
    const long own = switches(RUSAGE_THREAD);
    const long all = switches(RUSAGE_SELF);
    if (switches(RUSAGE_THREAD) == own) return all - own;
  }
}

long count_faults() {
  rusage own{};
  rusage children{};
  ::getrusage(RUSAGE_SELF, &own);
  ::getrusage(RUSAGE_CHILDREN, &children);
  return own.ru_minflt + own.ru_majflt + children.ru_minflt + children.ru_majflt;
}

}  // namespace velocity
