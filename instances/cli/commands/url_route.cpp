#include "instances/cli/commands/url_route.h"

#include <grp.h>
#include <sys/fsuid.h>

#include "core/base/text.h"
#include "core/codec/request_checks.h"
#include "core/http/path.h"
#include "core/routing/decision.h"
#include "instances/server/site/file_cache.h"

namespace velocity {
namespace {

// "https://example.com/a?b#c" is a request for "/a?b".
trial::Question split_url(std::string_view url) {
  trial::Question question;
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

// Root could read files that an instance cannot.
Decision decide_as_worker(const Identity& identity, Decider& decider, const Visit& visit) {
  ::setgroups(identity.groups.size(), identity.groups.data());
  ::setfsgid(identity.gid);
  ::setfsuid(identity.uid);
  const Decision decision = decider.decide(visit);
  ::setfsuid(::geteuid());
  ::setfsgid(::getegid());
  return decision;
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

UrlRoute route_url(const InstanceConfig& config, std::string_view url) {
  trial::Question question = split_url(url);
  const std::string target = question.target;
  std::string path;
  if (!is_well_formed(question) || !normalise_path(target, path)) return {target, "status 400"};
  if (config.site.has_own_routes && path.starts_with("/Q/")) {
    return {target, "the server's own route"};
  }

  const SiteConfig& site = config.site_for(question.host);
  const Time now = Clock::now();
  FileCache files{site, now};
  Decider decider{site.settings, site.cgi_patterns, files};
  const Decision decision =
      decide_as_worker(config.identity, decider,
                       {path, target, question.host, question.remote_address, question.secure});
  UrlRoute found{.target = target,
                 .description = describe_route(decision, site.root, config.settings.cgi_binary),
                 .rules = describe_rules(decision)};
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    question.document_root = site.root;
    question.script_name = script->name;
    question.path_info = script->path_info;
    if (decision.query) question.rewritten_query = fmt::format("?{}", *decision.query);
    question.site = site.index;
    question.by_cgi = decision.by_cgi;
    found.question = std::move(question);
  }
  return found;
}

}  // namespace velocity
