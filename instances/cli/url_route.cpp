#include "instances/cli/url_route.h"

#include <grp.h>
#include <sys/fsuid.h>

#include "core/base/text.h"
#include "core/http/path.h"
#include "core/http/request_checks.h"
#include "instances/site/file_cache.h"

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

}  // namespace

UrlRoute route_url(const InstanceConfig& config, std::string_view url) {
  trial::Question question = split_url(url);
  const std::string target = question.target;
  std::string path;
  if (!is_well_formed(question) || !normalise_path(target, path)) return {target, "status 400"};
  if (config.site.has_own_routes && path.starts_with("/Q/")) {
    return {target, "the server's own route"};
  }

  std::string scratch;
  const Route found = find_route_as_worker(config, path, scratch);
  if (const auto* script = std::get_if<route::Script>(&found)) {
    question.document_root = config.site.root;
    question.script_name = script->name;
    question.path_info = script->path_info;
    question.by_cgi = std::ranges::any_of(config.site.cgi_patterns, [&](const Pattern& pattern) {
      return pattern.is_found_in(path);
    });
    return {target,
            fmt::format("script {}{}{}{}{}", config.site.root, script->name,
                        script->path_info.empty() ? "" : " with PATH_INFO ", script->path_info,
                        question.by_cgi ? ", run by " + config.settings.cgi_binary : ""),
            question};
  }
  if (const auto* file = std::get_if<route::File>(&found)) {
    return {target, fmt::format("file {}{}", config.site.root, file->path)};
  }
  if (const auto* status = std::get_if<route::Status>(&found)) {
    return {target, fmt::format("status {}", status->code)};
  }
  return {target, fmt::format("redirect to {}/{}", encode_path(path), query_suffix(target))};
}

}  // namespace velocity
