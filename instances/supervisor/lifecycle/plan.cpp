#include "instances/supervisor/lifecycle/plan.h"

#include <unistd.h>

#include <filesystem>

#include "core/base/text.h"
#include "instances/supervisor/lifecycle/warmup_detection.h"
#include "instances/supervisor/process/worker_identity.h"
#include "instances/supervisor/sizing/sizing.h"

namespace velocity {
namespace {

constexpr std::uint64_t kBodyBytesUsual = 1024 * kMiB;

std::uint64_t body_bytes_max(const Settings& settings, const control::ZygoteReady& php) {
  if (settings.max_body_mb) return limit_or_all(*settings.max_body_mb * kMiB);
  return std::max(kBodyBytesUsual, php.post_bytes_max);
}

// Once for each reload, so that a new generation does not take its code from another release.
std::string resolve_script(const std::string& script) {
  if (!script.starts_with('/')) return script;
  std::error_code error;
  const std::string real = std::filesystem::canonical(script, error);
  return error ? script : real;
}

WarmupConfig plan_warmup(const Settings& settings, const SiteConfig& site) {
  const std::string script = settings.warmup == "auto" ? detect_warmup(site.root) : settings.warmup;
  const bool is_ready = is_ready_warmup(script);
  return {.script = resolve_script(script),
          .preload = resolve_script(settings.preload),
          .document_root = site.root,
          .trusted_classes = settings.warmup_trust,
          .as_user = settings.warmup_as_user,
          .timeout_seconds = in_seconds(settings.warmup_timeout),
          .notes = settings.warmup_learn.value_or(is_ready) ? WarmupConfig::Notes::kSampled
                                                            : WarmupConfig::Notes::kNone};
}

std::string counted(unsigned count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

Result<Plan> make_plan(Settings settings, const Plan* serving) {
  auto site = resolve_site(settings);
  if (!site) return fail(site.error());
  auto chosen =
      choose_worker_identity(settings, serving != nullptr ? &serving->instance.identity : nullptr);
  if (!chosen) return fail(chosen.error());
  // PHP's links could not be told from root's.
  if (chosen->identity.uid == 0) site->follow_symlinks.made_by_root = false;
  auto host_sites = resolve_host_sites(settings, *site);
  if (!host_sites) return fail(host_sites.error());
  auto https = plan_https(settings, chosen->identity,
                          serving != nullptr && serving->https ? &*serving->https : nullptr);
  if (!https) return fail(https.error());
  auto background = plan_background(settings, chosen->identity);
  if (!background) return fail(background.error());

  ZygoteConfig zygote{
      .supervisor = ::getpid(),
      .identity = chosen->identity,
      .debug = settings.debug,
      .logs_json = settings.log_format == LogFormat::kJson,
      .root = site->root,
      .named_root = settings.root,
      .ini_path = settings.php_ini,
      .ini_values = settings.php_values,
      .ini_admin_values = settings.php_admin_values,
      .environment = settings.env,
      .memory_ceiling_mb = settings.worker_memory_ceiling_mb
                               ? static_cast<std::int64_t>(*settings.worker_memory_ceiling_mb)
                               : -1,
      .fork_per_request = settings.fork_per_request,
      .keep_globals = settings.keep_globals,
      .stat_ttl_seconds = in_seconds(settings.stat_ttl),
      .slow_log_seconds = in_seconds(settings.slow_log),
      .cgi_binary = settings.cgi_patterns.empty() ? "" : settings.cgi_binary,
      .warmup = plan_warmup(settings, *site)};
  zygote.sites.push_back({settings.preset});
  for (const SiteConfig& each : *host_sites) {
    zygote.sites.push_back({each.settings.preset});
    zygote.host_variables.push_back(each.settings.env);
  }
  HostTable hosts{settings.hosts};
  for (const VirtualHost& host : settings.hosts) {
    zygote.hosts.push_back({host.names, hosts.find(host.names.front())});
  }
  Plan plan{.instance = {std::move(settings), chosen->identity, std::move(*site),
                         std::move(*host_sites), std::move(hosts)},
            .zygote = std::move(zygote),
            .https = std::move(*https),
            .background = std::move(*background),
            .identity_origin = chosen->origin,
            .is_reload = serving != nullptr};
  if (auto placed = place_instances(plan.instance, read_machine(chosen->identity.uid)); !placed) {
    return fail(placed.error());
  }
  return plan;
}

Result<> complete_plan(Plan& plan, const control::ZygoteReady& php, pid_t zygote) {
  Settings& settings = plan.instance.settings;
  plan.instance.body_bytes_max = body_bytes_max(settings, php);
  auto reason = size_pool(settings, read_machine(plan.instance.identity.uid),
                          resident_bytes(zygote), !plan.is_reload);
  if (!reason) return fail(reason.error());
  plan.size_reason = std::move(*reason);
  return {};
}

std::string describe_mode(const Plan& plan, const control::WarmState& warm) {
  const WarmupConfig& warmup = plan.zygote.warmup;
  const char* mode = warmup ? "rewind" : "classic";
  if (plan.zygote.fork_per_request) mode = "fork";
  if (!warmup) {
    const bool is_auto = plan.instance.settings.warmup == "auto";
    return is_auto ? fmt::format("{} (automatic: no warm-up would gain anything)", mode) : mode;
  }
  return fmt::format("{}, warm-up {} ({}, {} class{}, {} ms){}", mode, warmup.name(),
                     counted(warm.files, "file"), warm.classes, warm.classes == 1 ? "" : "es",
                     warm.milliseconds,
                     warmup.notes == WarmupConfig::Notes::kSampled ? ", learning" : "");
}

std::vector<std::string_view> report_lines(const control::WarmState& warm) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = warm.report.view(); !rest.empty();) lines.push_back(take_line(rest));
  return lines;
}

std::string describe_pool(const Plan& plan) {
  const Settings& settings = plan.instance.settings;
  const bool dynamic = settings.spare_workers > 0 && settings.spare_workers < settings.workers;
  std::string text = fmt::format("{} with {}{}", counted(settings.instances, "instance"),
                                 dynamic ? fmt::format("{} to ", settings.spare_workers) : "",
                                 counted(settings.workers, "worker"));
  if (settings.instances > 1) text += " each";
  if (settings.pin.enabled) text += ", pinned";
  if (!plan.size_reason.empty()) text += fmt::format(" (automatic: {})", plan.size_reason);
  return text;
}

}  // namespace velocity
