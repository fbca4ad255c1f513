#include "instances/cli/commands/check.h"

#include "core/base/log.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/commands/check_urls.h"
#include "instances/cli/commands/url_route.h"
#include "instances/cli/trial/trial_zygote.h"
#include "instances/server/site/links.h"

namespace velocity {
namespace {

std::string describe_rules(const SiteSettings& site, std::string_view indent) {
  std::string lines;
  for (const Rule& rule : site.rules) {
    lines += fmt::format("{}{}: {}\n", indent, rule.origin, rule.text);
  }
  return lines;
}

std::string describe_settings(const Plan& plan) {
  Settings shown = plan.instance.settings;
  for (auto& [name, value] : shown.env) value = "(hidden)";

  std::string lines;
  for (const settings::Setting* setting : settings::all_settings()) {
    const Origin origin = shown.origin_of(setting->name());
    std::string value = setting->show(shown);
    const bool is_unset = origin.source == Origin::Source::kDefault;
    if (value.empty() || (is_unset && value == setting->show(Settings{}))) {
      value = is_unset ? setting->default_text() : "none";
    }
    lines += fmt::format("{} = {} ({})\n", setting->name(), value, origin.place);
    if (setting->key == "W.rules") lines += describe_rules(shown, "  ");
  }
  for (const VirtualHost& host : shown.hosts) {
    if (host.site) lines += describe_rules(*host.site, host.names.front() + ": ");
  }
  if (plan.https) lines += fmt::format("TLS: {}\n", describe_https(*plan.https));
  const Identity& identity = plan.instance.identity;
  return lines + fmt::format("Workers as: {}:{} ({})\n", identity.user, identity.group,
                             plan.identity_origin);
}

std::string describe_warm_state(const WarmupConfig& warmup, const control::WarmState& state) {
  if (!warmup) return "";
  std::string text = fmt::format("Warm-up: {} (files {}, classes {}, {} ms)\n", warmup.name(),
                                 state.files, state.classes, state.milliseconds);
  for (const std::string_view line : report_lines(state))
    text += fmt::format("Warm-up: {}\n", line);
  return text;
}

std::string describe_routes(const Plan& plan, std::span<const std::string> urls) {
  std::string lines;
  for (const std::string& url : urls) {
    const UrlRoute route = route_url(plan.instance, url);
    lines += fmt::format("{}: {}\n", route.target, route.description);
    for (const std::string& rule : route.rules) lines += fmt::format("  {}\n", rule);
  }
  return lines;
}

}  // namespace

Result<Plan> check_settings(const settings::Invocation& invocation) {
  std::vector<std::string> warnings;
  Result<Settings> loaded = settings::load(invocation, warnings);
  for (const std::string& warning : warnings) log::warning("{}", warning);
  if (!loaded) return fail(loaded.error());
  return make_plan(std::move(*loaded), nullptr);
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

  // First, since they may explain why PHP does not start.
  if (auto shown = write_all(STDOUT_FILENO, describe_settings(*plan)); !shown) {
    return fail(shown.error());
  }
  for (const auto& line : describe_refused_links(plan->instance.site, plan->instance.host_sites)) {
    log::warning("{}", line);
  }
  const auto zygote = trial::Zygote::start(plan->zygote);
  if (!zygote) return fail(zygote.error());
  return print_and_exit(describe_warm_state(plan->zygote.warmup, (*zygote)->warm_state()) +
                        "The settings are valid.\n");
}

}  // namespace velocity
