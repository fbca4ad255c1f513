#include "instances/cli/trial/trial_release.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "core/system/files.h"
#include "core/system/pipe.h"
#include "core/system/process.h"
#include "instances/cli/client/control_client.h"
#include "instances/cli/trial/trial_zygote.h"
#include "instances/supervisor/application/application.h"
#include "instances/supervisor/edge/trial.h"

namespace velocity::trial {
namespace {

constexpr Duration kReleasePollInterval = std::chrono::milliseconds{5};

// What the server that is to be replaced says of itself.
struct OldServer {
  std::vector<std::string> urls;  // Empty unless it is in service.
  std::set<std::string> failing;  // Applications, which have nothing to lose.
};

OldServer ask_old_server(const std::string& pid_file) {
  const auto status =
      nlohmann::json::parse(ask_server(pid_file, "status json").value_or(""), nullptr, false);
  if (!status.is_object()) return {};
  const std::string state = status.value("state", "");
  if (state != "serving" && state != "reloading") return {};

  OldServer old{{status.value("address", ""), status.value("httpsAddress", "")}};
  for (const auto& other : status.value("otherAddresses", nlohmann::json::array())) {
    old.urls.push_back(other.get<std::string>());
  }
  for (const auto& application : status.value("applications", nlohmann::json::array())) {
    if (application.value("state", "") == "failing")
      old.failing.insert(application.value("name", ""));
  }
  return old;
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
  const auto opened = ListenerGroup::open(address, {});
  if (opened || (may_be_in_use && opened.error().code == EADDRINUSE)) return {};
  return fail(opened.error());
}

Result<> try_addresses(const Plan& plan, std::span<const std::string> held) {
  std::vector<ListenAddress> addresses = plain_addresses(plan.settings);
  std::ranges::copy(secure_addresses(plan.settings), std::back_inserter(addresses));
  for (ListenAddress admin : admin_addresses(plan.settings)) {
    admin.reuse_port = true;  // The status does not say whether the old server has it.
    addresses.push_back(admin);
  }
  for (const ListenAddress& address : addresses) {
    if (auto tried = try_address(address, held); !tried) return tried;
  }
  return {};
}

// With a single worker.
Result<> try_application(ApplicationPlan plan, Edge& edge, ReleaseServices& services) {
  plan.zygote.supervisor = ::getpid();
  Application application{services, plan.settings};
  const auto release = application.make_candidate(std::move(plan));
  if (!release) return fail(release.error());
  (*release)->limit_to_one_worker();

  const ReleaseTrial trial{services.loop, edge, *release, /*checks_health=*/true,
                           services.on_change};
  while (!trial.verdict() && edge.state() != Edge::State::kFailed) services.loop.run();
  return trial.verdict().value_or(fail(edge.failure()));
}

Result<> run_release(Plan plan, const OldServer& old) {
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

  ReleaseServices services{
      .loop = loop, .children = children, .on_change = on_change, .host_names = plan.host_names};
  plan.edge.config.settings.instances = 1;
  const auto edge =
      Edge::start(loop, children, std::move(plan.edge), std::nullopt, nullptr, on_change);
  if (!edge) return fail(edge.error());

  for (PlannedApplication& planned : plan.applications) {
    const std::string& name = planned.settings->name;
    // As in a reload, one that sleeps is woken only for a health check.
    const bool is_left_asleep = !plan.context.is_only && planned.plan && planned.plan->sleeps() &&
                                planned.settings->health_path.empty();
    if (is_left_asleep || (!plan.context.is_only && old.failing.contains(name))) continue;
    const Result<> tried = std::move(planned.plan).and_then([&](ApplicationPlan each) {
      return try_application(std::move(each), **edge, services);
    });
    if (!tried) return plan.context.is_only ? tried : fail("{}: {}", name, tried.error().message);
  }
  while ((*edge)->state() == Edge::State::kStarting) loop.run();
  return (*edge)->state() == Edge::State::kFailed ? fail((*edge)->failure()) : Result<>{};
}

// In a process of its own, which can kill all its descendants without hitting the caller's.
Result<> try_release(const Plan& plan, const OldServer& old) {
  auto verdict = make_pipe();
  if (!verdict) return fail(verdict.error());
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) {
    std::signal(SIGPIPE, SIG_IGN);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Result<> ran = die_with_parent(parent).and_then([&] { return run_release(plan, old); });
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
  const OldServer old = ask_old_server(pid_file);
  if (old.urls.empty()) {
    if (!plan.context.is_only) return {};
    const ApplicationPlan& only = *plan.applications.front().plan;
    return Zygote::start(*only.php, only.zygote).map([](auto /*zygote*/) {});
  }

  Result<> tried = try_addresses(plan, old.urls).and_then([&] { return try_release(plan, old); });
  if (!tried) std::ignore = ask_server(pid_file, "restore-writable");
  return tried;
}

}  // namespace velocity::trial
