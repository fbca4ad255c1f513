#include "instances/cli/doctor/kernel_checks.h"

#include "bpf/probe.h"
#include "instances/supervisor/process/as_worker.h"
#include "instances/supervisor/sizing/fit.h"
#include "instances/supervisor/sizing/sizing.h"
#include "tls/kernel.h"
#include "uring/backend.h"

namespace velocity::doctor {
namespace {

std::string io_uring_fix(int code) {
  if (code == ENOMEM) return "raise the limit on locked memory: ulimit -l, or LimitMEMLOCK";
  if (code == EPERM || code == EACCES || code == ENOSYS) {
    return "sysctl kernel.io_uring_disabled=0; in a container, allow io_uring_setup, "
           "io_uring_enter and io_uring_register in its seccomp profile";
  }
  return "run Linux 6.1 or later";
}

}  // namespace

Finding check_io_uring(const ServerSettings& settings, const Identity& worker) {
  constexpr std::string_view kTopic = "io_uring";
  if (settings.event_loop == EventLoop::kEpoll) {
    return {Verdict::kOk, kTopic, "not wanted: the event loop is set to epoll"};
  }
  const Result<> tried =
      try_as(worker, [] { return uring::make_io_uring_backend().map([](const auto&) {}); });
  if (tried) return {Verdict::kOk, kTopic, "available"};
  const auto& [why, code] = tried.error();
  if (settings.event_loop == EventLoop::kIoUring) {
    return {Verdict::kFailure, kTopic, why, "use --event-loop=auto, or " + io_uring_fix(code)};
  }
  return {Verdict::kWarning, kTopic, why + "; the server uses epoll", io_uring_fix(code)};
}

Finding check_kernel_tls(const ServerSettings& settings) {
  constexpr std::string_view kTopic = "kTLS";
  if (settings.ktls == KernelTls::kOff) return {Verdict::kOk, kTopic, "not wanted: it is set off"};
  const Result<> tried = tls::probe_kernel();
  if (tried) return {Verdict::kOk, kTopic, "available"};
  const std::string& why = tried.error().message;
  const std::string fix = "modprobe tls, on the host if this is a container";
  if (settings.ktls == KernelTls::kOn && settings.https_port) {
    return {Verdict::kFailure, kTopic, why, "set Q.web.https.ktls to auto, or " + fix};
  }
  return {Verdict::kWarning, kTopic, why + "; HTTPS would be encrypted in userspace", fix};
}

Finding check_bpf(const ServerSettings& settings) {
  constexpr std::string_view kTopic = "BPF";
  if (settings.probe != ProbeUse::kAuto) {
    return {Verdict::kOk, kTopic, "not wanted: Q.webserver.probe is not auto"};
  }
  const auto probe = bpf::Probe::load();
  if (probe) return {Verdict::kOk, kTopic, "the probe loads"};
  const auto& [why, code] = probe.error();
  return {Verdict::kWarning, kTopic,
          fmt::format("the probe does not load: {}; figures come from /proc", why),
          code == EPERM ? "start as root; in a container, add --cap-add=BPF --cap-add=PERFMON"
                        : "run Linux 6.1 or later with BTF, or set Q.webserver.probe to proc"};
}

Findings check_limits(const PoolNeeds& needs, const TransportSettings& settings,
                      const Identity& worker) {
  constexpr std::string_view kTopic = "Limits";
  const Machine machine = read_machine(worker.uid);
  Result<Fit> fit = fit_instance(needs, settings, machine).and_then([&](Fit own) {
    return fit_processes(needs, machine).map([&](const std::vector<std::string>& warnings) {
      own.warnings.insert(own.warnings.end(), warnings.begin(), warnings.end());
      return own;
    });
  });
  if (!fit) return {{Verdict::kFailure, kTopic, fit.error().message}};

  Findings findings;
  for (const std::string& warning : fit->warnings) {
    findings.push_back({Verdict::kWarning, kTopic, warning});
  }
  if (!findings.empty()) return findings;
  return {{Verdict::kOk, kTopic,
           fmt::format("descriptors, mappings and processes suffice for a pool of {}",
                       needs.instances * needs.workers)}};
}

}  // namespace velocity::doctor
