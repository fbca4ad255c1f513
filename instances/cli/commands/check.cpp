#include "instances/cli/commands/check.h"

#include "core/base/log.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/commands/check_urls.h"
#include "instances/cli/commands/url_route.h"
#include "instances/cli/trial/trial_zygote.h"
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

std::string describe_top_level(const Plan& plan) {
  settings::Scopes shown = scopes_to_show(plan, plan.top_level);
  for (const PlannedApplication& each : plan.applications) {
    for (const Host& host : each.settings->hosts) shown.hosts.push_back({host});
  }

  std::string lines;
  for (const settings::Setting* setting : settings::all_settings()) {
    const Origin origin = shown.origins_in(setting->scope).origin_of(setting->name());
    std::string value = setting->show(shown);
    const bool is_unset = origin.source == Origin::Source::kDefault;
    if (value.empty() || (is_unset && value == setting->show({})))
      value = is_unset ? setting->default_text() : "none";
    lines += fmt::format("{} = {} ({})\n", setting->name(), value, origin.place);
    if (setting->key == "W.rules") lines += describe_rules(shown.site, "  ");
  }
  for (const Host& host : plan.top_level.hosts) {
    if (host.site != 0)
      lines += describe_rules(plan.top_level.sites[host.site], host.names.front() + ": ");
  }
  if (plan.edge.https) lines += fmt::format("TLS: {}\n", describe_https(*plan.edge.https));
  return lines;
}

// Only what it has not from the top level.
std::string describe_host(const Plan& plan, const ApplicationSettings& application) {
  const settings::Scopes shown = scopes_to_show(plan, application);
  std::string lines;
  for (const settings::Setting* setting : settings::all_settings()) {
    const Origin origin = application.origin_of(setting->name());
    if (!application.is_set(setting->name()) ||
        origin.place == plan.top_level.origin_of(setting->name()).place)
      continue;
    const std::string value = setting->show(shown);
    lines += fmt::format("{}: {} = {} ({})\n", application.name, setting->host_key(),
                         value.empty() ? "none" : value, origin.place);
  }
  return lines + describe_rules(shown.site, application.name + ": ");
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

std::string describe_routes(const Plan& plan, std::span<const std::string> urls) {
  std::string lines;
  for (const std::string& url : urls) {
    const UrlRoute route = route_url(plan, url);
    lines += fmt::format("{}: {}\n", route.target, route.description);
    for (const std::string& rule : route.rules) lines += fmt::format("  {}\n", rule);
  }
  return lines;
}

// Prints as it goes, since its settings may explain why PHP does not start.
Result<> check_application(const Plan& plan, const PlannedApplication& planned) {
  const ApplicationSettings& settings = *planned.settings;
  if (settings.name != plan.top_level.name)
    std::ignore = write_all(STDOUT_FILENO, describe_host(plan, settings));
  if (!planned.plan) return fail(planned.plan.error());

  const ApplicationPlan& application = *planned.plan;
  const std::string prefix = plan.context.is_only ? "" : settings.name + ": ";
  const Identity& identity = application.identity();
  std::ignore =
      write_all(STDOUT_FILENO, fmt::format("{}Workers as: {}:{} ({})\n", prefix, identity.user,
                                           identity.group, application.identity_origin));
  const log::ApplicationScope scope{application.label()};
  for (const auto& line : describe_refused_links(application.release.paths))
    log::warning("{}", line);

  return trial::Zygote::start(*application.php, application.zygote_among(plan.host_names))
      .and_then([&](const auto& zygote) {
        return write_all(STDOUT_FILENO, describe_warm_state(application.zygote.warmup,
                                                            zygote->warm_state(), prefix));
      });
}

}  // namespace

Result<Plan> check_settings(const settings::Invocation& invocation) {
  std::vector<std::string> warnings;
  Result<Settings> loaded = settings::load(invocation, warnings);
  for (const std::string& warning : warnings) log::warning("{}", warning);
  if (!loaded) return fail(loaded.error());
  return make_plan(std::move(*loaded));
}

Result<int> run_check(const settings::Invocation& invocation, const CommandOptions& options) {
  const Result<Plan> plan = check_settings(invocation);
  if (!plan) return fail(plan.error());
  const auto route = options.find("--route");
  const auto urls = options.find("--url");
  if (route != options.end() && urls != options.end())
    return fail("give --route or --url, not both");
  if (urls != options.end()) return check_urls(*plan, urls->second);
  if (route != options.end()) return print_and_exit(describe_routes(*plan, route->second));

  if (auto shown = write_all(STDOUT_FILENO, describe_top_level(*plan)); !shown)
    return fail(shown.error());
  std::size_t failures = 0;
  for (const PlannedApplication& planned : plan->applications) {
    const Result<> checked = check_application(*plan, planned);
    if (checked) continue;
    if (plan->context.is_only) return fail(checked.error());
    log::error("{}: {}", planned.settings->name, checked.error().message);
    ++failures;
  }
  if (failures > 0)
    return fail("{} of {} applications would answer 503", failures, plan->applications.size());
  return print_and_exit("The settings are valid.\n");
}

}  // namespace velocity
