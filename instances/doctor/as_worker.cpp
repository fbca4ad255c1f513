#include "instances/doctor/as_worker.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/system/fd.h"
#include "core/system/files.h"
#include "core/system/process.h"

namespace velocity::doctor {

// The child writes the error's message to a pipe, and exits with its code.
Result<> try_as(const Identity& worker, const std::function<Result<>()>& attempt) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot create a pipe");
  const Fd reading{ends[0]};
  Fd writing{ends[1]};
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot fork");
  if (child == 0) {
    const Result<> outcome = become(worker).and_then(renounce_capabilities).and_then(attempt);
    if (outcome) ::_exit(0);
    if (!write_all(writing.borrow(), outcome.error().message)) ::_exit(EIO);
    ::_exit(outcome.error().code);
  }

  writing = Fd{};
  const std::string message = read_all(reading.borrow()).value_or("");
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (!message.empty()) return fail(Error{message, WEXITSTATUS(status)});
  if (status != 0) return fail("the process that tried it {}", describe_exit(status));
  return {};
}

}  // namespace velocity::doctor
