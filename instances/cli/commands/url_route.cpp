#include "instances/cli/commands/url_route.h"

#include "core/base/text.h"
#include "core/codec/request_checks.h"
#include "core/http/path.h"
#include "core/routing/decision.h"
#include "instances/cli/trial/instance_files.h"
#include "instances/shared/config/host_table.h"

namespace velocity {
namespace {

// "https://example.com/a?b#c" is a request for "/a?b".
trial::Question split_url(std::string_view url, std::string_view usual_host) {
  trial::Question question;
  if (!usual_host.empty()) question.host = usual_host;
  url = take_until(url, '#');
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!starts_with_ignoring_case(url, scheme)) continue;
    url.remove_prefix(scheme.size());
    question.secure = scheme == "https://";
    question.host = url.substr(0, url.find_first_of("/?"));
    url.remove_prefix(question.host.size());
  }
  question.target = fmt::format("{}{}", url.starts_with('/') ? "" : "/", url);
  return question;
}

bool is_well_formed(const trial::Question& question) {
  RequestHead head;
  return !read_request_line(fmt::format("GET {} HTTP/1.1", question.target), head) &&
         is_valid_host(question.host);
}

std::string describe_route(const Decision& decision, const std::string& root,
                           const std::string& cgi_binary) {
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    std::string text = fmt::format("script {}{}", root, script->name);
    if (!script->path_info.empty()) text.append(" with PATH_INFO ").append(script->path_info);
    if (!decision.query.value_or("").empty()) text.append(", query ").append(*decision.query);
    return decision.by_cgi ? text + ", run by " + cgi_binary : text;
  }
  if (const auto* file = std::get_if<route::File>(&decision.route)) {
    return fmt::format("file {}{}", root, file->path);
  }
  if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    return fmt::format("redirect to {}", redirect->location);
  }
  const auto [status, gave_up] = std::get<route::Status>(decision.route);
  if (gave_up == nullptr) return fmt::format("status {}", status);
  return fmt::format("status {}, as {} backtracks too much", status, gave_up->text());
}

std::vector<std::string> describe_rules(const Decision& decision) {
  std::vector<std::string> lines;
  for (const Rule* rule : decision.applied) {
    if (rule != decision.rule)
      lines.push_back(fmt::format("with {}: {}", rule->origin, rule->text));
  }
  if (const Rule* rule = decision.rule) {
    lines.push_back(fmt::format("by {}: {}", rule->origin, rule->text));
  }
  return lines;
}

}  // namespace

UrlRoute route_url(const Plan& plan, std::string_view url, std::string_view usual_host) {
  trial::Question question = split_url(url, usual_host);
  const std::string target = question.target;
  std::string path;
  if (!is_well_formed(question) || !normalise_path(target, path)) return {target, "status 400"};
  const EdgeConfig& config = plan.edge.config;
  if (config.settings.admin_listen.empty() && path.starts_with("/Q/"))
    return {target, "the server's own route"};
  const std::optional<SiteAddress> address = HostTable{config}.find(question.host);
  if (!address)
    return {target, "status 404", {}, {R"(by the rule for unknown hosts: {"status": 404})"}};
  const auto& [settings, application] = plan.applications[address->application];
  const std::string label = plan.context.is_only ? "" : fmt::format("[{}] ", settings->name);
  if (!application) return {target, label + "status 503, as " + application.error().message};

  const ReleasePaths& paths = application->release.paths;
  trial::InstanceFiles files{config, paths};
  Decider decider{application->settings->sites[address->site], files.lookup()};
  const Decision decision =
      decider.decide({path, target, question.host, question.remote_address, question.secure});

  UrlRoute found{
      .target = target,
      .description = label + describe_route(decision, paths.root, application->zygote.cgi_binary),
      .rules = describe_rules(decision),
      .application = &*application};
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    question.document_root = paths.root;
    question.script_name = script->name;
    question.path_info = script->path_info;
    if (decision.query) question.rewritten_query = fmt::format("?{}", *decision.query);
    question.site = address->site;
    question.by_cgi = decision.by_cgi;
    found.question = std::move(question);
  }
  return found;
}

}  // namespace velocity
