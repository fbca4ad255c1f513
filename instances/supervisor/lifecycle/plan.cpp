#include "instances/supervisor/lifecycle/plan.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/base/log.h"
#include "core/system/files.h"
#include "instances/supervisor/files/access_log_file.h"
#include "instances/supervisor/users/writable_owners.h"

namespace velocity {
namespace {

AccessLogConfig access_log_of(const LogSettings& settings) {
  return {access_log_path(settings), settings.log_format};
}

// Directories that suit instances which run as PHP's user may be closed to those that do not.
void check_instance_directories(EdgeConfig& config) {
  const Identity& user = config.identity;
  std::string& spool = config.settings.spool_dir;
  if (const std::string usual = SpoolSettings{}.spool_dir;
      spool != usual && !is_permitted(user, spool, W_OK | X_OK)) {
    log::warning("spooling in {}, since instances run as {}, who cannot write to {}", usual,
                 user.user, spool);
    spool = usual;
  }

  std::set<std::string_view> markers;
  for (const EdgeApplication& application : config.applications) {
    const std::string& directory = application.cache.cache_dir;
    if (!directory.empty() && markers.insert(directory).second &&
        !is_permitted(user, directory, X_OK)) {
      log::warning(
          "{}/.generation empties no cache, since instances run as {}, who cannot get there",
          directory, user.user);
    }
  }
}

// Refuses pools that could never fit.
Result<Fit> fit_pools(const Plan& plan, const Machine& machine) {
  std::vector<const ApplicationPlan*> plans;
  for (const PlannedApplication& application : plan.applications) {
    if (application.plan) plans.push_back(&*application.plan);
  }
  const PoolNeeds needs = needs_of(plans, plan.context);
  Result<Fit> fit = fit_instance(needs, plan.settings, machine);
  if (!fit || !plan.context.is_only || plans.front()->settings->workers == 0) return fit;

  return check_pool_alone(needs, read_machine(plans.front()->identity().uid)).map([&] {
    return *fit;
  });
}

std::shared_ptr<const std::vector<std::string>> real_roots_of(
    const std::vector<ApplicationSettings>& applications) {
  auto roots = std::make_shared<std::vector<std::string>>();
  for (const ApplicationSettings& application : applications) {
    std::error_code error;
    std::string root = std::filesystem::canonical(application.root, error);
    if (!error) roots->push_back(std::move(root));
  }
  return roots;
}

}  // namespace

Result<EdgeConfig> plan_instances(const Settings& settings, InstanceLayout layout) {
  auto media_types = read_file("/etc/mime.types");
  if (!media_types)
    return fail("{}; the package media-types provides it", media_types.error().message);

  const ApplicationSettings& top = settings.top_level;
  EdgeConfig config{
      .settings = settings.server,
      .event_loop_place = settings.server.origin_of("Q.webserver.eventLoop").place,
      .placements = std::move(layout.placements),
      .has_spare_cores =
          !settings.server.pin.enabled && layout.resources.cores >= 2 * layout.resources.instances,
      .media_types = std::move(*media_types),
      .serves_unknown_hosts = !top.root.empty(),
      .unknown_hosts = {.headers = top.sites.front().headers, .hsts = top.sites.front().hsts},
      .access_log = access_log_of(top),
      .cache_memory_mb = top.cache_memory_mb};
  config.settings.instances = layout.resources.instances;
  for (const ApplicationSettings& application : settings.applications)
    config.applications.push_back(edge_part_of(application));
  return config;
}

EdgeApplication edge_part_of(const ApplicationSettings& settings) {
  return {settings.name,
          settings.sites,
          settings.hosts,
          settings,
          settings.inherits_cache_memory,
          access_log_of(settings),
          settings.push_heartbeat_seconds};
}

// Not all pools will be full at once: it counts the largest, and the others as they start.
PoolNeeds needs_of(const std::vector<const ApplicationPlan*>& plans, const PlanContext& context) {
  PoolNeeds needs{.instances = context.resources.instances, .isolates = context.isolates};
  unsigned growth = 0;
  for (const ApplicationPlan* plan : plans) {
    const PoolSettings& pool = plan->release.pool.settings;
    const unsigned spare = std::min(limit_or_all(pool.spare_workers), pool.workers);
    const unsigned at_rest = plan->sleeps() ? 0 : spare;
    needs.workers += at_rest;
    needs.zygote &= pool.zygote;
    needs.proxies |= std::ranges::any_of(plan->settings->sites, &SiteSettings::has_proxy_rule);
    if (!context.is_only && !access_log_path(*plan->settings).empty()) ++needs.access_logs;
    growth = std::max(growth, pool.workers - at_rest);
  }
  needs.workers += growth;
  return needs;
}

Result<Plan> make_plan(Settings settings, const Serving& serving) {
  const Machine machine = read_machine(0);
  auto layout = place_instances(settings.server, machine);
  if (!layout) return fail(layout.error());
  const Resources resources = layout->resources;
  auto config = plan_instances(settings, std::move(*layout));
  if (!config) return fail(config.error());
  auto program = open_own_program();
  if (!program) return fail(program.error());

  const ServerUsers users{settings, serving.identity_of};
  std::vector<std::optional<uid_t>> uids(settings.applications.size());
  for (std::size_t i = 0; i < uids.size(); ++i) {
    if (users.of(i)) uids[i] = users.of(i)->uid;
  }
  if (users.isolates()) assign_top_level_writable(settings, uids);

  Accounts accounts;
  const ServerSettings& server = settings.server;
  Plan plan{.settings = server,
            .top_level = std::move(settings.top_level),
            .context = {.is_only = settings.applications.size() == 1,
                        .isolates = users.isolates(),
                        .trusts_root_links = users.has_one_link_owner(),
                        .allows_root = server.allow_root_workers,
                        .runs_jobs = !server.no_jobs,
                        .logs_json = config->logs_json(),
                        .is_pinned = server.pin.enabled,
                        .resources = resources,
                        .pid_file = server.pid_file},
            .edge = {.config = std::move(*config),
                     .program = std::move(*program),
                     .stop = server,
                     .limits_drains = server.is_set("Q.webserver.stopTimeout")},
            .php_users = users.php_users(accounts)};
  plan.edge.config.isolates = users.isolates();
  plan.edge.config.identity = users.instance_user(plan.php_users, accounts);
  users.warn_of_shared_groups(settings, plan.php_users);
  if (users.isolates()) check_instance_directories(plan.edge.config);
  std::set<uid_t> all_users = users.uids();
  all_users.insert(plan.edge.config.identity.uid);
  plan.context.users = std::make_shared<const std::set<uid_t>>(std::move(all_users));
  plan.context.roots = real_roots_of(settings.applications);
  plan.edge.socket_owner =
      plan.php_users.empty() ? plan.edge.config.identity : plan.php_users.front();

  auto acme = plan_acme(settings, plan.php_users);
  if (!acme) return fail(acme.error());
  plan.acme = std::move(*acme);
  auto cluster = plan_cluster(server, plan.edge.config);
  if (!cluster) return fail(cluster.error());
  plan.cluster = std::move(*cluster);

  std::vector<Host> hosts;
  plan.applications.reserve(settings.applications.size());
  for (ApplicationSettings& each : settings.applications) {
    hosts.insert(hosts.end(), each.hosts.begin(), each.hosts.end());
    const auto shared = std::make_shared<const ApplicationSettings>(std::move(each));
    auto planned = users.of(plan.applications.size()).and_then([&](const ApplicationUser& user) {
      return plan_application(shared, user, plan.context, accounts);
    });
    if (!planned && plan.context.is_only) return fail(planned.error());
    plan.applications.push_back({shared, std::move(planned)});
  }
  for (const Host& host : hosts)
    plan.host_names.insert(plan.host_names.end(), host.names.begin(), host.names.end());

  auto https = plan_https(server, hosts, plan.php_users, serving.https);
  if (!https) return fail(https.error());
  plan.edge.https = std::move(*https);
  auto fit = fit_pools(plan, machine);
  if (!fit) return fail(fit.error());
  plan.edge.fit = std::move(*fit);
  return plan;
}

}  // namespace velocity
