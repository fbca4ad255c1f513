#include "instances/supervisor/application/application_plan.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/protocol/script_socket.h"
#include "instances/supervisor/application/release_paths.h"
#include "instances/supervisor/application/script_socket_address.h"
#include "instances/supervisor/application/warmup_detection.h"

namespace velocity {
namespace {

constexpr Duration kUsualIdleTimeout = std::chrono::minutes{10};

// Once for each release, so that a new generation does not take its code from another one.
std::string resolve_script(const std::string& script) {
  if (!script.starts_with('/')) return script;
  std::error_code error;
  const std::string real = std::filesystem::canonical(script, error);
  return error ? script : real;
}

WarmupConfig plan_warmup(const ApplicationSettings& settings, const std::string& root) {
  std::string script = settings.warmup == "auto" ? detect_warmup(root) : settings.warmup;
  // The top level's would only fail on a host of another kind.
  if (settings.inherits_warmup && is_ready_warmup(script) && !suits_ready_warmup(root, script))
    script.clear();
  const bool learns = settings.warmup_learn.value_or(is_ready_warmup(script));
  return {.script = resolve_script(script),
          .preload = resolve_script(settings.preload),
          .document_root = root,
          .trusted_classes = settings.warmup_trust,
          .as_user = settings.warmup_as_user,
          .timeout_seconds = in_seconds(settings.warmup_timeout),
          .notes = learns ? WarmupConfig::Notes::kSampled : WarmupConfig::Notes::kNone};
}

std::string plan_cgi_binary(const ApplicationSettings& settings) {
  const auto uses_cgi = [](const SiteSettings& site) { return !site.cgi_patterns.empty(); };
  if (std::ranges::none_of(settings.sites, uses_cgi)) return "";
  return settings.is_set("Q.webserver.cgi.binary") ? settings.cgi_binary
                                                   : settings.cgi_binary + settings.php_version;
}

ZygoteConfig plan_zygote(const ApplicationSettings& settings, const ReleasePaths& paths,
                         const PlanContext& context) {
  const auto ceiling = settings.worker_memory_ceiling_mb;
  ZygoteConfig zygote{.supervisor = ::getpid(),
                      .application = context.is_only ? "" : settings.name,
                      .identity = paths.reader,
                      .shares_machine = context.isolates,
                      .debug = settings.debug,
                      .logs_json = context.logs_json,
                      .root = paths.root,
                      .named_root = settings.root,
                      .ini_path = settings.php_ini,
                      .ini_values = settings.php_values,
                      .ini_admin_values = settings.php_admin_values,
                      .environment = settings.env,
                      .serves_unknown_hosts = !settings.is_host(),
                      .memory_ceiling_mb = ceiling ? static_cast<std::int64_t>(*ceiling) : -1,
                      .fork_per_request = settings.fork_per_request,
                      .keep_connections = settings.keep_connections,
                      .keep_globals = settings.keep_globals,
                      .stat_ttl_seconds = in_seconds(settings.stat_ttl),
                      .slow_log_seconds = in_seconds(settings.slow_log),
                      .cgi_binary = plan_cgi_binary(settings),
                      .warmup = plan_warmup(settings, paths.root),
                      .script_socket_address = script_socket_address_of(settings),
                      .has_cache = settings.cache_enabled};
  if (!zygote.script_socket_address.empty() && !zygote.cgi_binary.empty() &&
      !settings.is_set("Q.webserver.cgi.binary"))
    zygote.cgi_extension = php_extension_path(settings.php_version);
  for (const SiteSettings& site : settings.sites) {
    if (!zygote.sites.empty()) zygote.host_variables.push_back(site.variables);
    zygote.sites.push_back({site.preset, site.reads_htaccess});
  }
  for (const Host& host : settings.hosts) zygote.hosts.push_back({host.names, host.site});
  return zygote;
}

// Without a zygote, a worker's start includes PHP's and the warm-up.
Duration worker_start_limit(const ApplicationSettings& settings) {
  using namespace std::chrono_literals;
  if (settings.zygote) return 5s;
  if (settings.warmup.empty() && settings.preload.empty()) return 60s;
  if (settings.warmup_timeout == Duration::zero()) return std::chrono::years{1};
  return 60s + settings.warmup_timeout;
}

PoolConfig plan_pool(const ApplicationSettings& settings, const ZygoteConfig& zygote,
                     const PlanContext& context) {
  PoolConfig pool{settings, settings.is_set("Q.webserver.requestTimeout"),
                  worker_start_limit(settings)};
  pool.settings.workers = largest_size(settings, context.resources);
  // Most of a server's many applications are quiet at any time.
  if (!context.is_only && !settings.is_set("Q.webserver.spareWorkers"))
    pool.settings.spare_workers = 1;
  if (!settings.is_set("Q.webserver.maxRequests") && !zygote.fork_per_request) {
    // A replacement takes as much CPU as hundreds of cheap requests, and a rewind leaves no leak.
    pool.worker_lifetime_min = std::chrono::seconds{10};
    if (zygote.warmup) pool.settings.max_requests = 0;
  }
  return pool;
}

HealthConfig plan_health(const ApplicationSettings& settings) {
  HealthConfig health{settings.health_path, "localhost", settings.inherits_health_path};
  if (!settings.is_host()) return health;
  const std::vector<std::string>& names = settings.hosts.front().names;
  const auto exact =
      std::ranges::find_if(names, [](const std::string& name) { return !name.starts_with('*'); });
  health.host = exact != names.end() ? *exact : "www" + names.front().substr(1);
  return health;
}

}  // namespace

ZygoteConfig ApplicationPlan::zygote_among(const std::vector<std::string>& host_names) const {
  std::set<std::string_view> own;
  for (const Host& host : settings->hosts) own.insert(host.names.begin(), host.names.end());
  ZygoteConfig config = zygote;
  std::ranges::copy_if(host_names, std::back_inserter(config.foreign_hosts),
                       [&](const std::string& host) { return !own.contains(host); });
  return config;
}

Result<ApplicationPlan> plan_application(std::shared_ptr<const ApplicationSettings> settings,
                                         const ApplicationUser& user, const PlanContext& context,
                                         Accounts& accounts) {
  const Identity& identity =
      accounts.identity_of(user.uid, context.isolates ? user.isolated_gid : user.gid);
  if (user.chosen_by && !context.trusts_root_links) {
    return fail(
        "the user {} decides where the root {} leads, and must not choose whom PHP runs as; set "
        "user, such as {}",
        accounts.identity_of(*user.chosen_by, 0).user, settings->root, identity.user);
  }

  auto paths = resolve_paths(*settings, identity);
  if (!paths) return fail(paths.error());
  paths->all_roots = context.roots;
  if (user.replaces_root) {
    if (auto entered = check_enters_root(identity, paths->root); !entered)
      return fail(entered.error());
  }
  auto php = open_php_program(settings->php_version);
  if (!php && settings->php_version.empty())
    return fail("cannot start PHP: {}", php.error().message);
  if (!php)
    return fail("{}: {}", settings->origin_of("Q.webserver.php.version").place,
                php.error().message);
  auto background = context.runs_jobs ? plan_background(*settings, identity,
                                                        context.is_only ? "" : settings->name)
                                      : BackgroundPlan{};
  if (!background) return fail(background.error());

  ZygoteConfig zygote = plan_zygote(*settings, *paths, context);
  if (!zygote.script_socket_address.empty())
    background->php.environment[kScriptSocketVariable] = zygote.script_socket_address;
  const bool stays_awake = context.is_only || zygote.warmup;
  ReleaseConfig release{
      std::move(*paths), plan_pool(*settings, zygote, context), plan_health(*settings),
      settings->idle_timeout.value_or(stays_awake ? Duration{} : kUsualIdleTimeout)};
  return ApplicationPlan{
      std::move(settings), context,           user.origin,           std::move(*php),
      std::move(release),  std::move(zygote), std::move(*background)};
}

}  // namespace velocity
