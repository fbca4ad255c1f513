#include "php/cgi/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <vector>

#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/pipe.h"
#include "core/system/process.h"
#include "php/cgi/head.h"
#include "php/request/request_log.h"

namespace velocity {
namespace {

constexpr int kIniFd = 3;
constexpr std::size_t kReadBytes = 64 * kKiB;
constexpr std::size_t kLoggedLineBytesMax = 8 * kKiB;
constexpr int kExitPollMilliseconds = 2;

struct Child {
  pid_t pid = 0;
  Fd output;
  Fd errors;
};

Result<Fd> file_holding(std::string_view bytes) {
  Fd file{::memfd_create("velocity-cgi", MFD_CLOEXEC)};
  if (!file) return fail_errno("cannot create a file in memory");
  if (auto written = write_all(file.borrow(), bytes); !written) return fail(written.error());
  return file;
}

// Returns the end for writing.
Result<Fd> open_pipe(Fd& reader) {
  return make_pipe().map([&](Pipe ends) {
    reader = std::move(ends.reader);
    ::fcntl(reader.borrow(), F_SETFL, O_NONBLOCK);
    return std::move(ends.writer);
  });
}

// The body is a file, not a pipe, so the program reads and writes in any order without a deadlock.
Result<Child> start_child(CgiLaunch& launch, std::string_view inline_body, int body_file) {
  Child child;
  const std::array<Result<Fd>, kIniFd + 1> fds{
      body_file < 0 ? file_holding(inline_body) : Fd{::fcntl(body_file, F_DUPFD_CLOEXEC, 0)},
      open_pipe(child.output), open_pipe(child.errors), file_holding(launch.ini)};
  for (const auto& fd : fds) {
    if (!fd) return fail(fd.error());
  }
  if (::lseek(fds[0]->borrow(), 0, SEEK_SET) != 0) return fail_errno("cannot rewind the body");

  launch.environment["PHPRC"] = fmt::format("/proc/self/fd/{}", kIniFd);
  launch.environment["PHP_INI_SCAN_DIR"] = "";
  std::vector<char*> environment;
  for (auto& [name, value] : launch.environment) {
    environment.push_back(value.insert(0, name + '=').data());
  }
  environment.push_back(nullptr);
  const std::array<char*, 2> arguments{launch.program.data(), nullptr};

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int number = 0; const auto& fd : fds) {
    ::posix_spawn_file_actions_adddup2(&actions, fd->borrow(), number++);
  }
  // As in a worker, a write at the file size limit merely fails.
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGXFSZ);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &blocked);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  errno = ::posix_spawn(&child.pid, arguments[0], &actions, &attributes, arguments.data(),
                        environment.data());
  Result<> spawned;
  if (errno != 0) spawned = fail_errno("cannot be started");
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (!spawned) return fail(spawned.error());
  return child;
}

// Carries a child's output to the response, and its standard error to the log.
class Relay {
 public:
  Relay(Child child, std::string label, Response& response)
      : child_{std::move(child)}, label_{std::move(label)}, response_{response} {}

  bool run() {
    const int status = relay_until_exit();
    log_errors(read_from(child_.errors));
    if (!error_line_.empty()) log_errors("\n");

    if (response_.awaits_head()) {
      response_.refuse(fmt::format(
          "{} {}", label_, fault_.value_or(describe_exit(status) + " before it had sent a head")));
    } else if (WIFSIGNALED(status) && !client_has_gone_) {
      log_request_error("{} {} in mid-response", label_, describe_exit(status));
      response_.break_off("its CGI program died in mid-response");
      return false;
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == kFatalExitStatus) response_.mark_failed();
    response_.end_script();
    return true;
  }

 private:
  int relay_until_exit() {
    int status = 0;
    while (child_.output || child_.errors) {
      // A program that the script left running may hold standard error open for ever.
      if (!child_.output && ::waitpid(child_.pid, &status, WNOHANG) != 0) return status;
      std::array<pollfd, 2> watched{
          {{child_.output.borrow(), POLLIN, 0}, {child_.errors.borrow(), POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), child_.output ? -1 : kExitPollMilliseconds);
      if (watched[0].revents != 0) pass_output(read_from(child_.output));
      if (watched[1].revents != 0) log_errors(read_from(child_.errors));
    }
    TEMP_FAILURE_RETRY(::waitpid(child_.pid, &status, 0));
    return status;
  }

  // Closes the pipe at its end.
  std::string_view read_from(Fd& pipe) {
    const ssize_t got = pipe ? ::read(pipe.borrow(), buffer_.data(), buffer_.size()) : 0;
    if (got > 0) return {buffer_.data(), static_cast<std::size_t>(got)};
    if (got == 0 || errno != EAGAIN) pipe = Fd{};
    return {};
  }

  void pass_output(std::string_view bytes) {
    if (response_.awaits_head()) {
      const Result<std::string_view> body = take_head(bytes);
      if (!body) {
        fault_ = body.error().message;
        ::kill(child_.pid, SIGKILL);
        child_.output = Fd{};
        return;
      }
      bytes = *body;
    }
    if (response_.write(bytes) && response_.flush()) return;
    // The program learns of it at its next write.
    client_has_gone_ = true;
    child_.output = Fd{};
  }

  // Returns what follows the head, once that is complete.
  Result<std::string_view> take_head(std::string_view bytes) {
    head_ += bytes;
    const auto too_large = [] {
      return fail("sent over {} bytes of headers", kScriptHeadBytesMax);
    };
    const auto body_at = find_cgi_body(head_);
    if (!body_at) {
      if (head_.size() > kScriptHeadBytesMax) return too_large();
      return "";
    }
    const auto head = translate_cgi_head(head_);
    if (!head) return fail(head.error());
    const auto& [text, dropped] = *head;
    if (text.size() > kScriptHeadBytesMax) return too_large();
    if (dropped) {
      log_request_warning("dropped a header of {}, since HTTP does not allow the name \"{:.64}\"",
                          label_, *dropped);
    }
    text.copy(response_.claim_final_head(text.size()).data(), text.size());
    return std::string_view{head_}.substr(*body_at);
  }

  void log_errors(std::string_view bytes) {
    for (const char c : bytes) {
      if (c != '\n') error_line_ += c;
      if (c != '\n' && error_line_.size() < kLoggedLineBytesMax) continue;
      if (!error_line_.empty()) log_request_warning("{} said: {}", label_, error_line_);
      error_line_.clear();
    }
  }

  Child child_;
  std::string label_;
  Response& response_;
  std::vector<char> buffer_ = std::vector<char>(kReadBytes);
  std::string head_;
  std::string error_line_;
  std::optional<std::string> fault_;
  bool client_has_gone_ = false;
};

}  // namespace

bool run_cgi_program(CgiLaunch launch, const ScriptRequest& message, int body_file,
                     Response& response) {
  std::string label = fmt::format("{} for {}", launch.program, message.script_name);
  auto child = start_child(launch, message.inline_body, body_file);
  if (child) return Relay{std::move(*child), std::move(label), response}.run();
  response.refuse(fmt::format("{}: {}", label, child.error().message));
  response.end_script();
  return true;
}

}  // namespace velocity
