#include "core/system/pipe.h"

#include <fcntl.h>

#include <array>

namespace velocity {

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot create a pipe");
  return Pipe{Fd{ends[0]}, Fd{ends[1]}};
}

}  // namespace velocity
