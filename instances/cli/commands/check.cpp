#include "instances/cli/commands/check.h"

#include <set>

#include "core/base/log.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/commands/check_urls.h"
#include "instances/cli/commands/url_route.h"
#include "instances/cli/trial/applications.h"
#include "instances/cli/trial/instance_files.h"
#include "instances/cli/trial/trial_zygote.h"
#include "instances/server/mercure/face.h"
#include "instances/server/site/htaccess_survey.h"
#include "instances/server/site/links.h"
#include "instances/supervisor/zygote/zygote_keeper.h"

namespace velocity {
namespace {

std::string describe_rules(const SiteSettings& site, std::string_view indent) {
  std::string lines;
  for (const auto& rule : site.rules)
    lines += fmt::format("{}{}: {}\n", indent, rule->origin, rule->text);
  return lines;
}

settings::Scopes scopes_to_show(const Plan& plan, const ApplicationSettings& application) {
  settings::Scopes shown{plan.settings, application, application.sites.front()};
  shown.server.instances = plan.context.resources.instances;
  for (auto& [name, value] : shown.application.env) value = "(hidden)";
  return shown;
}

std::string describe_value(const settings::Setting& setting, const settings::Scopes& shown,
                           const Origin& origin) {
  std::string value = setting.show(shown);
  const bool is_unset = origin.source == Origin::Source::kDefault;
  if (value.empty() || (is_unset && value == setting.show({})))
    value = is_unset ? setting.default_text() : "none";
  return fmt::format("{} ({})", value, origin.place);
}

std::string describe_server(const Plan& plan) {
  settings::Scopes shown = scopes_to_show(plan, plan.top_level);
  for (const PlannedApplication& each : plan.applications) {
    for (const Host& host : each.settings->hosts) shown.hosts.push_back({host});
  }

  std::string lines;
  for (const settings::Setting* setting : settings::all_settings()) {
    const Origin origin = shown.origins_in(setting->scope).origin_of(setting->name());
    lines += fmt::format("{} = {}\n", setting->name(), describe_value(*setting, shown, origin));
    if (setting->key == "W.rules") lines += describe_rules(shown.site, "  ");
  }
  for (const Host& host : plan.top_level.hosts) {
    if (host.site != 0)
      lines += describe_rules(plan.top_level.sites[host.site], host.names.front() + ": ");
  }
  if (plan.edge.https) lines += fmt::format("TLS: {}\n", describe_https(*plan.edge.https));
  return lines;
}

std::string describe_instances(const Plan& plan) {
  const Identity& identity = plan.edge.config.identity;
  return fmt::format("Instances as: {}:{} ({})\n", identity.user, identity.group,
                     plan.context.isolates ? "no application's user" : "like the workers");
}

enum class Detail { kOwnSettings, kAllSettings };

std::string describe_settings(const Plan& plan, const ApplicationSettings& application,
                              Detail detail) {
  if (detail == Detail::kOwnSettings && application.name == plan.top_level.name) return "";
  const settings::Scopes shown = scopes_to_show(plan, application);
  std::string lines;
  for (const settings::Setting* setting : settings::all_settings()) {
    if (setting->scope == settings::Scope::kServer) continue;
    const Origin origin = application.origin_of(setting->name());
    const bool is_own = application.is_set(setting->name()) &&
                        origin.place != plan.top_level.origin_of(setting->name()).place;
    if (!is_own && detail == Detail::kOwnSettings) continue;
    lines += fmt::format("{}: {} = {}\n", application.name, setting->host_key(),
                         describe_value(*setting, shown, origin));
  }
  return lines + describe_rules(shown.site, application.name + ": ");
}

std::string describe_processes(const ApplicationPlan& application, std::string_view prefix) {
  const Identity& identity = application.identity();
  const std::string sleep = application.sleeps()
                                ? fmt::format("after {} s without a PHP request",
                                              in_seconds(application.release.idle_timeout))
                                : "never";
  return fmt::format("{0}Workers as: {1}:{2} ({3})\n{0}Sleeps: {4}\n", prefix, identity.user,
                     identity.group, application.identity_origin, sleep);
}

std::string describe_warm_state(const WarmupConfig& warmup, const control::WarmState& state,
                                std::string_view prefix) {
  if (!warmup) return "";
  std::string text = fmt::format("{}Warm-up: {} (files {}, classes {}, {} ms)\n", prefix,
                                 warmup.name(), state.files, state.classes, state.milliseconds);
  for (const std::string_view line : report_lines(state))
    text += fmt::format("{}Warm-up: {}\n", prefix, line);
  return text;
}

// Empty for the top level's application.
std::string usual_host_of(const ApplicationSettings& application) {
  if (!application.is_host()) return "";
  return application.name.starts_with('*') ? "www" + application.name.substr(1) : application.name;
}

std::string describe_routes(const Plan& plan, std::span<const std::string> urls,
                            std::string_view usual_host, const RouteRequest& request) {
  std::string lines;
  for (const std::string& url : urls) {
    const UrlRoute route = route_url(plan, url, usual_host, request);
    lines += fmt::format("{}: {}\n", route.target, route.description);
    for (const std::string& rule : route.rules) lines += fmt::format("  {}\n", rule);
  }
  return lines;
}

// Prints as it goes, since the settings may explain why PHP does not start.
class ApplicationChecker {
 public:
  ApplicationChecker(const Plan& plan, Detail detail) : plan_{plan}, detail_{detail} {}

  Result<> check(const PlannedApplication& planned) {
    const ApplicationSettings& settings = *planned.settings;
    const std::string prefix = plan_.context.is_only ? "" : settings.name + ": ";
    print((prefix.empty() ? "" : "\n") + describe_settings(plan_, settings, detail_));
    if (!planned.plan) return fail(planned.plan.error());

    const ApplicationPlan& application = *planned.plan;
    print(describe_processes(application, prefix));
    warn_of_files(application);
    return try_php(application, prefix);
  }

 private:
  static void print(std::string_view text) { std::ignore = write_all(STDOUT_FILENO, text); }

  void warn_of_files(const ApplicationPlan& application) const {
    const RootSurvey survey = survey_root(application.release.paths);
    for (const auto& line : survey.refused_links) log::warning("{}", line);

    const std::vector<SiteSettings>& sites = application.settings->sites;
    const auto site = std::ranges::find_if(sites, &SiteSettings::reads_htaccess);
    if (site == sites.end() || survey.htaccess_directories.empty()) return;
    trial::InstanceFiles instance{plan_.edge.config, application.release.paths};
    SiteFiles files{*site, instance.shared()};
    HtaccessFiles htaccess_files{files, instance.shared()};
    for (const auto& line : describe_htaccess_faults(htaccess_files, survey.htaccess_directories))
      log::warning("{}", line);
  }

  Result<> try_php(const ApplicationPlan& application, std::string_view prefix) {
    const WarmupConfig& warmup = application.zygote.warmup;
    trial::PhpStart start{application};
    if (!warmup && started_.contains(start)) return {};
    return trial::Zygote::start(*application.php, application.zygote_among(plan_.host_names))
        .map([&](const auto& zygote) {
          print(describe_warm_state(warmup, zygote->warm_state(), prefix));
          started_.insert(std::move(start));
        });
  }

  const Plan& plan_;
  Detail detail_;
  std::set<trial::PhpStart> started_;
};

Result<int> check_applications(const Plan& plan, std::span<const PlannedApplication> chosen,
                               Detail detail) {
  ApplicationChecker checker{plan, detail};
  std::vector<std::string_view> failed;
  for (const PlannedApplication& planned : chosen) {
    const std::string_view name = planned.settings->name;
    const log::ApplicationScope scope{plan.context.is_only ? "" : name};
    const Result<> checked = checker.check(planned);
    if (checked) continue;
    if (plan.context.is_only) return fail(checked.error());
    log::error("{}", checked.error().message);
    failed.push_back(name);
  }
  if (failed.empty())
    return print_and_exit(
        fmt::format("{}The settings are valid.\n", plan.context.is_only ? "" : "\n"));
  if (failed.size() == 1) return fail("{} would answer 503", failed.front());
  return fail("{} of {} applications would answer 503", failed.size(), chosen.size());
}

// At a start, only the instances find this out.
Result<> check_hub_keys(const Settings& settings) {
  for (const ApplicationSettings& application : settings.applications) {
    const std::string prefix = settings.applications.size() > 1 ? application.name + ": " : "";
    for (const SiteSettings& site : application.sites) {
      if (const Result<> checked = mercure::check_keys(site.push.mercure); !checked)
        return fail("{}{}", prefix, checked.error().message);
    }
  }
  return {};
}

}  // namespace

Result<Plan> check_settings(const settings::Invocation& invocation) {
  std::vector<std::string> warnings;
  Result<Settings> loaded = settings::load(invocation, warnings);
  for (const std::string& warning : warnings) log::warning("{}", warning);
  if (!loaded) return fail(loaded.error());
  return check_hub_keys(*loaded).and_then([&] { return make_plan(std::move(*loaded)); });
}

Result<int> run_check(const settings::Invocation& invocation, const CommandOptions& options) {
  const Result<Plan> plan = check_settings(invocation);
  if (!plan) return fail(plan.error());
  const std::string name = last_value(options, "--app");
  const auto chosen = trial::choose_applications(*plan, name);
  if (!chosen) return fail(chosen.error());

  const auto route = options.find("--route");
  const auto urls = options.find("--url");
  if (route != options.end() && urls != options.end())
    return fail("give --route or --url, not both");
  const Result<RouteRequest> request = read_route_request(options);
  if (!request) return fail(request.error());
  for (const std::string_view flag : {"--method", "--header", "--client"}) {
    if (route == options.end() && options.contains(flag)) return fail("{} needs --route", flag);
  }
  const std::string host = name.empty() ? "" : usual_host_of(*chosen->front().settings);
  if (urls != options.end()) return check_urls(*plan, urls->second, host);
  if (route != options.end())
    return print_and_exit(describe_routes(*plan, route->second, host, *request));

  const std::string head = (name.empty() ? describe_server(*plan) : "") + describe_instances(*plan);
  if (auto shown = write_all(STDOUT_FILENO, head); !shown) return fail(shown.error());
  return check_applications(*plan, *chosen,
                            name.empty() ? Detail::kOwnSettings : Detail::kAllSettings);
}

}  // namespace velocity
