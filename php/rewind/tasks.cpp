#include "php/rewind/tasks.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace velocity {

bool has_other_threads(int threads) {
  constexpr nlink_t kLinksWithOneThread = 3;
  constexpr int kChecksMax = 100;
  constexpr useconds_t kPauseMicroseconds = 100;
  for (int check = 0; check < kChecksMax; ++check) {
    struct stat status {};
    if (::fstat(threads, &status) == 0 && status.st_nlink <= kLinksWithOneThread) return false;
    ::usleep(kPauseMicroseconds);
  }
  return true;
}

bool has_child() {
  siginfo_t info;
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

long count_faults() {
  rusage own{};
  rusage children{};
  ::getrusage(RUSAGE_SELF, &own);
  ::getrusage(RUSAGE_CHILDREN, &children);
  return own.ru_minflt + own.ru_majflt + children.ru_minflt + children.ru_majflt;
}

}  // namespace velocity
