#include "instances/cli/doctor/permission_checks.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "instances/server/site/links.h"
#include "instances/server/transport/spool.h"
#include "instances/supervisor/files/pid_file.h"
#include "instances/supervisor/files/writable.h"
#include "instances/supervisor/process/as_worker.h"

namespace velocity::doctor {
namespace {

namespace fs = std::filesystem;

Result<> may(int mode, std::string_view verb, const fs::path& path) {
  if (::faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0) return {};
  return fail_errno("cannot {} {}", verb, path.native());
}

Result<> worker_may(const Identity& worker, int mode, std::string_view verb, const fs::path& path) {
  return try_as(worker, [&] { return may(mode, verb, path); }).map_error([&](Error error) {
    error.message = fmt::format("{} {}", worker.user, error.message);
    return error;
  });
}

Finding check_user(const ApplicationPlan& plan) {
  constexpr std::string_view kTopic = "User";
  const Identity& worker = plan.identity();
  const std::string text =
      fmt::format("PHP runs as {}:{} ({})", worker.user, worker.group, plan.identity_origin);
  if (worker.uid != 0) return {Verdict::kOk, kTopic, text};
  return {Verdict::kWarning, kTopic, text, "name another with --user, such as www-data"};
}

Finding check_root(const fs::path& root, const Identity& worker) {
  constexpr std::string_view kTopic = "Root";
  const std::string fix = fmt::format(
      "let {} read the files, and enter each directory on the way; namei -l {} shows "
      "their modes",
      worker.user, root.native());
  const Result<> read = try_as(worker, [&]() -> Result<> {
    if (auto entered = may(X_OK, "enter", root); !entered) return entered;
    for (const char* index : {"index.php", "index.html"}) {
      Result<> readable = may(R_OK, "read", root / index);
      if (!readable && readable.error().code != ENOENT) return readable;
    }
    return {};
  });
  if (!read) return {Verdict::kWarning, kTopic, worker.user + ' ' + read.error().message, fix};
  return {Verdict::kOk, kTopic, fmt::format("{} can read {}", worker.user, root.native())};
}

Finding check_spool(const SpoolSettings& settings, const Identity& worker) {
  constexpr std::string_view kTopic = "Spool";
  const Result<> made = try_as(
      worker, [&] { return Spool::create_file_in(settings.spool_dir).map([](const Fd&) {}); });
  if (made) {
    return {Verdict::kOk, kTopic, fmt::format("{} can write {}", worker.user, settings.spool_dir)};
  }
  return {Verdict::kWarning, kTopic,
          made.error().message + "; uploads beyond spool.memory will be refused",
          fmt::format("name a directory that {} can write", worker.user)};
}

// Foresees what hand_over_writable() would do.
Finding check_writable(const fs::path& path, const Identity& worker) {
  constexpr std::string_view kTopic = "Writable";
  const std::string& name = path.native();
  std::error_code ignored;
  fs::path existing = path;
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) {
    existing = existing.parent_path();
  }
  if (!fs::is_directory(existing, ignored)) {
    return {Verdict::kFailure, kTopic, existing.native() + " is not a directory",
            "move it away, or name another path"};
  }

  const Result<> written = worker_may(worker, W_OK | X_OK, "write", existing);
  const bool is_handed_over =
      ::geteuid() == 0 && !fs::is_symlink(path, ignored) && may(W_OK, "write", existing) &&
      worker_may(worker, X_OK, "enter", existing == path ? path.parent_path() : existing);
  if (written && existing == path) {
    return {Verdict::kOk, kTopic, fmt::format("{} can write {}", worker.user, name)};
  }
  if (written || is_handed_over) {
    return {Verdict::kOk, kTopic,
            fmt::format("the start {} {} for {}", existing == path ? "takes over" : "creates", name,
                        worker.user)};
  }
  const bool stops = existing != path && !may(W_OK | X_OK, "write", existing);
  return {stops ? Verdict::kFailure : Verdict::kWarning, kTopic, written.error().message,
          fmt::format("install -d -o {0} {1}, and let {0} enter each directory on the way",
                      worker.user, name)};
}

// The supervisor writes it, before anything is handed to the worker user.
Finding check_pid_file(const fs::path& path) {
  constexpr std::string_view kTopic = "Pid file";
  const fs::path directory = path.parent_path();
  const Result<> usable =
      RunFiles::beside(path).and_then(describe_stale_pid_file).and_then([&](const std::string&) {
        return may(W_OK | X_OK, "write", directory);
      });
  if (usable) return {Verdict::kOk, kTopic, fmt::format("{} can be written", path.native())};
  return {Verdict::kFailure, kTopic, usable.error().message,
          "create its directory for the user who starts the server, or name another --pid"};
}

Finding check_key(const Certificate& certificate, const std::vector<Identity>& php_users) {
  constexpr std::string_view kTopic = "Keys";
  if (certificate.is_self_signed()) {
    return {Verdict::kWarning, kTopic, "browsers do not trust a self-signed certificate",
            "get a real one with --domain, or name one with --cert and --key"};
  }
  const std::string& key = certificate.credential().key.file;
  if (std::ranges::any_of(php_users, [&](const Identity& user) { return can_read(user, key); })) {
    return {
        Verdict::kWarning, kTopic, fmt::format("PHP can read the private key in {}", key),
        fmt::format("chown root {0}; chmod 600 {0}; and start as root with another --user", key)};
  }
  if (const Result<> dates = certificate.check_dates(); !dates) {
    return {Verdict::kWarning, kTopic, dates.error().message, "renew the certificate"};
  }
  return {Verdict::kOk, kTopic, fmt::format("{} is valid, and PHP cannot read it", key)};
}

Finding describe_acme_store(const AcmePlan& acme) {
  return {Verdict::kOk, "Keys",
          fmt::format("automatic certificates go to {}, which PHP cannot read",
                      acme.store.path().native())};
}

void add_writable(Findings& findings, const std::vector<WritableDirectory>& directories,
                  const Identity& worker) {
  for (const auto& [key, path] : directories) {
    findings.push_back(check_writable((fs::path{path} / "").parent_path(),
                                      worker));  // Without any trailing slash.
  }
}

}  // namespace

Findings check_permissions(const ApplicationPlan& plan) {
  const std::string& root = plan.release.paths.root;
  Findings findings{check_user(plan), check_root(root.empty() ? "/" : root, plan.identity())};
  for (std::string& line : survey_root(plan.release.paths).refused_links)
    findings.push_back({Verdict::kWarning, "Links", std::move(line)});
  add_writable(findings, writable_directories(*plan.settings), plan.identity());
  return findings;
}

Findings check_permissions(const Plan& plan) {
  const Identity& instance = plan.edge.config.identity;
  Findings findings{check_spool(plan.settings, instance)};
  if (!plan.settings.pid_file.empty()) findings.push_back(check_pid_file(plan.settings.pid_file));
  add_writable(findings, writable_directories(plan.settings), instance);
  if (!plan.edge.https) return findings;
  for (const Certificate& certificate : plan.edge.https->certificates) {
    // With domains, that one is only for names that nobody is meant to use.
    if (plan.acme && certificate.is_self_signed()) continue;
    findings.push_back(check_key(certificate, plan.php_users));
  }
  if (plan.acme) findings.push_back(describe_acme_store(*plan.acme));
  return findings;
}

}  // namespace velocity::doctor
