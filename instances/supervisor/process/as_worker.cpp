#include "instances/supervisor/process/as_worker.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/system/files.h"
#include "core/system/pipe.h"
#include "core/system/process.h"

namespace velocity {

// The child writes the error's message to a pipe, and exits with its code.
Result<> try_as(const Identity& worker, const std::function<Result<>()>& attempt) {
  auto ends = make_pipe();
  if (!ends) return fail(ends.error());
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot fork");
  if (child == 0) {
    const Result<> outcome = become(worker).and_then(renounce_capabilities).and_then(attempt);
    if (outcome) ::_exit(0);
    if (!write_all(ends->writer.borrow(), outcome.error().message)) ::_exit(EIO);
    ::_exit(outcome.error().code);
  }

  ends->writer = Fd{};
  const std::string message = read_all(ends->reader.borrow()).value_or("");
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (!message.empty()) return fail(Error{message, WEXITSTATUS(status)});
  if (status != 0) return fail("the process that tried it {}", describe_exit(status));
  return {};
}

}  // namespace velocity
