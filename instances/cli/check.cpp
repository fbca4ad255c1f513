#include "instances/cli/check.h"

#include <grp.h>
#include <sys/fsuid.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/http/path.h"
#include "instances/cli/output.h"
#include "instances/site/file_cache.h"

namespace velocity {
namespace {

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
  }
  const Identity& identity = plan.instance.identity;
  return lines + fmt::format("Workers as: {}:{} ({})\nThe settings are valid.\n", identity.user,
                             identity.group, plan.identity_origin);
}

// "https://example.com/a?b#c" is a request for "/a?b".
std::string target_of(std::string_view url) {
  url = take_until(url, '#');
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!starts_with_ignoring_case(url, scheme)) continue;
    url.remove_prefix(std::min(url.size(), url.find_first_of("/?", scheme.size())));
  }
  return fmt::format("{}{}", url.starts_with('/') ? "" : "/", url);
}

// Root could read files that an instance cannot.
Route find_route_as_worker(const InstanceConfig& config, std::string_view path,
                           std::string& scratch) {
  const Identity& identity = config.identity;
  ::setgroups(identity.groups.size(), identity.groups.data());
  ::setfsgid(identity.gid);
  ::setfsuid(identity.uid);
  const Time now = Clock::now();
  FileCache files{config.site, now};
  const Route found = find_route(path, files, scratch);
  ::setfsuid(::geteuid());
  ::setfsgid(::getegid());
  return found;
}

std::string describe_route(const InstanceConfig& config, const std::string& target) {
  std::string path;
  if (!normalise_path(target, path)) return "status 400";
  if (path.starts_with("/Q/")) return "the server's own route";

  std::string scratch;
  const Route found = find_route_as_worker(config, path, scratch);
  if (const auto* script = std::get_if<route::Script>(&found)) {
    const bool by_cgi = std::ranges::any_of(config.site.cgi_patterns, [&](const Pattern& pattern) {
      return pattern.is_found_in(path);
    });
    return fmt::format("script {}{}{}{}{}", config.site.root, script->name,
                       script->path_info.empty() ? "" : " with PATH_INFO ", script->path_info,
                       by_cgi ? ", run by " + config.settings.cgi_binary : "");
  }
  if (const auto* file = std::get_if<route::File>(&found)) {
    return fmt::format("file {}{}", config.site.root, file->path);
  }
  if (const auto* status = std::get_if<route::Status>(&found)) {
    return fmt::format("status {}", status->code);
  }
  return fmt::format("redirect to {}/{}", encode_path(path), query_suffix(target));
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
  const auto url = options.find("--route");
  if (url == options.end()) return print_and_exit(describe_settings(*plan));
  const std::string target = target_of(url->second);
  return print_and_exit(fmt::format("{}: {}\n", target, describe_route(plan->instance, target)));
}

}  // namespace velocity
