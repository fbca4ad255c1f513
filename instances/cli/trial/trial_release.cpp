#include "instances/cli/trial/trial_release.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/system/files.h"
#include "core/system/pipe.h"
#include "core/system/process.h"
#include "instances/cli/client/control_client.h"
#include "instances/cli/trial/trial_zygote.h"
#include "instances/supervisor/lifecycle/release.h"

namespace velocity::trial {
namespace {

constexpr Duration kReleasePollInterval = std::chrono::milliseconds{5};

// Empty unless it is in service.
std::vector<std::string> urls_of_server(const std::string& pid_file) {
  const auto status =
      nlohmann::json::parse(ask_server(pid_file, "status json").value_or(""), nullptr, false);
  if (!status.is_object()) return {};
  const std::string state = status.value("state", "");
  if (state != "serving" && state != "reloading") return {};
  return {status.value("address", ""), status.value("httpsAddress", "")};
}

// An address that the old server holds becomes free when it stops.
Result<> try_address(ListenAddress address, std::span<const std::string> held) {
  const std::string ending =
      address.path.empty() ? fmt::format(":{}", address.port) : "unix:" + address.path;
  const bool is_held =
      std::ranges::any_of(held, [&](const std::string& url) { return url.ends_with(ending); });
  if (is_held && !address.path.empty()) return {};
  // Sharing the port, it would take the connections of others.
  const bool may_be_in_use = std::exchange(address.reuse_port, false) || is_held;
  const auto opened = ListenerGroup::open(address, nullptr);
  if (opened || (may_be_in_use && opened.error().code == EADDRINUSE)) return {};
  return fail(opened.error());
}

Result<> try_addresses(const Plan& plan, std::span<const std::string> held) {
  const Settings& settings = plan.instance.settings;
  Result<> tried = try_address(plain_address(settings), held);
  if (tried && plan.https) tried = try_address(secure_address(settings), held);
  if (!tried || settings.admin_listen.empty()) return tried;
  ListenAddress admin = admin_address(settings);
  admin.reuse_port = true;  // The status does not say whether the old server has it.
  return try_address(admin, held);
}

Result<> run_release(Plan plan) {
  auto backend = uring::make_epoll_backend();
  if (!backend) return fail(backend.error());
  uring::Loop loop{std::move(*backend)};
  Children children{[](pid_t, int) {}};
  uring::Task on_change{loop, [&] { loop.stop(); }};
  uring::Timer reaping{loop, [&] {
                         children.reap();
                         reaping.set_in(kReleasePollInterval);
                       }};
  reaping.set_in(kReleasePollInterval);

  plan.zygote.supervisor = ::getpid();
  const auto release = Release::start_trial(loop, children, std::move(plan), on_change);
  if (!release) return fail(release.error());
  while ((*release)->state() == Release::State::kStarting) loop.run();
  if ((*release)->state() == Release::State::kReady) return {};
  return fail((*release)->failure());
}

// In a process of its own, which can kill all its descendants without hitting the caller's.
Result<> try_release(const Plan& plan) {
  auto verdict = make_pipe();
  if (!verdict) return fail(verdict.error());
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) {
    std::signal(SIGPIPE, SIG_IGN);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Result<> ran = die_with_parent(parent).and_then([&] { return run_release(plan); });
    Children::end_all();
    if (!ran) std::ignore = write_all(verdict->writer.borrow(), ran.error().message);
    ::_exit(ran ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  verdict->writer = {};
  const std::string reason = read_all(verdict->reader.borrow()).value_or("");
  int status = 0;
  ::waitpid(pid, &status, 0);
  if (status == 0) return {};
  return fail("{}", reason.empty() ? "the trial " + describe_exit(status) : reason);
}

}  // namespace

Result<> try_replacement(const Plan& plan, const std::string& pid_file) {
  const std::vector<std::string> held = urls_of_server(pid_file);
  if (held.empty()) return Zygote::start(plan.zygote).map([](auto /*zygote*/) {});
  Result<> tried = try_addresses(plan, held).and_then([&] { return try_release(plan); });
  if (!tried) std::ignore = ask_server(pid_file, "restore-writable");
  return tried;
}

}  // namespace velocity::trial
