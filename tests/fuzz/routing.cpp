// From a request's target to what answers it. The first line is a preset's name, "rules", or the
// key and the target of one rule; the second is the host, and the third the request's target.
#include <cctype>
#include <map>
#include <set>

#include "core/codec/request_checks.h"
#include "core/http/path.h"
#include "core/routing/decision.h"
#include "core/routing/names.h"
#include "core/routing/target.h"
#include "core/settings/presets.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

constexpr std::string_view kRuledSite = R"json({"W.fallback": "404.html", "W.rules": [
  {"path": "^/private/", "status": 403},
  {"path": "^/admin\\.php$", "notFrom": "10.0.0.0/8", "status": 403},
  {"path": "^/edit\\.php$", "notQuery": {"do_it": "^no$"}, "status": 403},
  {"path": "^/up/free/", "static": true},
  {"path": "^/node/admin(/|$)", "status": 403},
  {"path": "^/node/", "proxy": "http://node.test"},
  {"path": "^/api2", "proxy": "http://node.test/v2/"},
  {"path": "^/old/(.*)", "redirect": "/$1"},
  {"path": "^/away(.*)", "redirect": "https://example.test$1"},
  {"path": "^/secure(.*)", "scheme": "http", "redirect": "https://$host$1?from=$1"},
  {"path": "^/alias/(.*)", "rewrite": "/$1"},
  {"path": "^/run/([^/]*)(.*)", "script": "/$1.php?rest=$2"},
  {"path": "^/docs/(.*)", "missing": true, "rewrite": "/index.php/$1"}],
  "W.frontControllers": {"^/api/": "api.php"}})json";

bool is_normal(std::string_view path) {
  const std::string closed = std::string{path} + '/';
  return path.starts_with('/') && !is_one_of('\0', path) && !holds_text(path, "//") &&
         !holds_text(closed, "/./") && !holds_text(closed, "/../");
}

// The obvious way: decode everything, and then keep a stack of segments.
std::optional<std::string> model_path(std::string_view target) {
  const std::string_view raw = take_until(target, '?');
  std::string decoded;
  for (std::size_t at = 0; at < raw.size(); ++at) {
    decoded += raw[at];
    if (raw[at] != '%') continue;
    const std::string digits{raw.substr(at + 1, 2)};
    const auto is_hexadecimal = [](unsigned char c) { return std::isxdigit(c) != 0; };
    if (std::ranges::count_if(digits, is_hexadecimal) != 2) return std::nullopt;
    decoded.back() = static_cast<char>(std::stoi(digits, nullptr, 16));
    at += 2;
  }
  if (!raw.starts_with('/') || is_one_of('\0', decoded)) return std::nullopt;

  std::vector<std::string_view> segments;
  bool names_directory = true;
  decoded += '/';
  for (std::string_view rest = decoded; !rest.empty();) {
    const std::string_view segment = take_until(rest, '/');
    names_directory = segment.empty() || segment == "." || segment == "..";
    if (!names_directory) segments.push_back(segment);
    if (segment != "..") continue;
    if (segments.empty()) return std::nullopt;
    segments.pop_back();
  }
  std::string path;
  for (const std::string_view segment : segments) path.append("/").append(segment);
  return names_directory ? path + '/' : path;
}

class FakeRoot final : public FileLookup {
 public:
  FileKind kind_of(std::string_view path) override {
    REQUIRE(is_normal(path) && !path.ends_with('/'));
    static const std::set<std::string_view> kDirectories{"/docs", "/private", "/up",  "/up/d.php",
                                                         "/\\d",  "/d\r\n",   "/.git"};
    if (kDirectories.contains(path)) return FileKind::kDirectory;
    if (path == "/busy") return FileKind::kUnavailable;
    if (path == "/link") return FileKind::kForbidden;
    // Any name with an extension exists, so that no refusal rests on a file being missing.
    const bool has_extension = is_one_of('.', path.substr(path.rfind('/')));
    return has_extension && !holds_text(path, "gone") ? FileKind::kFile : FileKind::kMissing;
  }
};

SiteSettings site_from(std::string_view json) {
  std::vector<std::string> warnings;
  settings::Scopes scopes;
  const auto assignments = settings::from_json(json, "/velocity.json", warnings).value();
  for (const auto& each : assignments) REQUIRE(settings::assign(each, scopes));
  REQUIRE(warnings.empty());
  settings::apply_preset(scopes);
  return scopes.site;
}

const SiteSettings* find_site(std::string_view name) {
  static const auto kSites = [] {
    std::map<std::string_view, SiteSettings> sites{{"rules", site_from(kRuledSite)}};
    for (const char* preset : {"none", "drupal", "exponential", "laravel", "nextcloud", "symfony",
                               "wordpress", "mediawiki", "dokuwiki", "phpmyadmin", "roundcube"}) {
      sites[preset] = site_from(fmt::format(R"({{"W.preset": "{}"}})", preset));
    }
    return sites;
  }();
  const auto found = kSites.find(name);
  return found == kSites.end() ? nullptr : &found->second;
}

// As a browser reads it, to which a backslash is a slash. Empty for a path on the same site.
std::string_view origin_of(std::string_view url) {
  const bool starts_with_slash = url.starts_with('/') || url.starts_with('\\');
  if (starts_with_slash && (url.size() == 1 || !is_one_of(url[1], "/\\"))) return {};
  return url.substr(0, url.find_first_of("/\\?#", starts_with_slash ? 2 : url.find("//") + 2));
}

void check_redirect(std::string_view location, const Decision& decision, const Visit& visit) {
  REQUIRE(std::ranges::none_of(location, [](char c) { return is_control(c) || c == ' '; }));
  const bool is_ruled =
      decision.rule != nullptr && decision.rule->ending == Rule::Ending::kRedirect;
  if (!is_ruled || is_one_of(decision.rule->target.front(), "/$")) {
    return REQUIRE(location.starts_with('/') && origin_of(location).empty());
  }
  // The visitor's path has no say in where on the web it leads.
  const auto without_groups = expand_target(decision.rule->target, {.host = visit.host});
  REQUIRE(!without_groups || origin_of(location) == origin_of(*without_groups));
}

// The upstream arrives at the path that was judged, or at least stays below its prefix.
void check_proxy(const route::Proxy& proxy, const Visit& visit) {
  REQUIRE(is_valid_method_and_target({.method = "GET", .target = proxy.target}));
  const std::string_view sent = proxy.target.substr(0, proxy.target.find('?'));
  REQUIRE(!sent.starts_with("//") && !is_one_of('\\', sent));
  const std::string path = model_path(sent).value();
  REQUIRE(proxy.replacement.empty() ? path == visit.path : path.starts_with(proxy.replacement));
  REQUIRE(!path.starts_with("/node/admin;") && !holds_text(path, "/..;"));
}

// Returns the name of the file or the script that answers, if one does.
std::string check_decision(const SiteSettings& site, const Visit& visit) {
  FakeRoot root;
  Decider decider{site, root};
  const Decision decision = decider.decide(visit);
  REQUIRE(!std::holds_alternative<route::AddSlash>(decision.route));
  REQUIRE(is_one_line(decision.query.value_or("")));
  std::string_view name;
  if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    check_redirect(redirect->location, decision, visit);
  } else if (const auto* proxy = std::get_if<route::Proxy>(&decision.route)) {
    check_proxy(*proxy, visit);
  } else if (const auto* file = std::get_if<route::File>(&decision.route)) {
    name = file->path;
    const bool is_freed =
        decision.rule != nullptr && decision.rule->ending == Rule::Ending::kStatic;
    REQUIRE(!is_script_name(name) && (is_freed || !is_php_source_name(name)));
  } else if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    name = script->name;
    REQUIRE(is_script_name(name));
    REQUIRE(script->path_info.empty() || is_normal(script->path_info));
  }
  REQUIRE(name.empty() || (root.kind_of(name) == FileKind::kFile && !is_hidden_path(name)));
  return std::string{name};
}

void check_one_rule(std::string_view line, const Visit& visit) {
  static const Pattern kPath = Pattern::compile("(?s)^/([^/]*)(/?)(.*)").value();
  const std::string_view key = take_until(line, ' ');
  Rule rule{.path = kPath, .status = 301, .target = std::string{line}};
  if (key == "redirect") rule.ending = Rule::Ending::kRedirect;
  if (key == "rewrite" && line.starts_with('/')) rule.ending = Rule::Ending::kRewrite;
  if (key == "script" && line.starts_with('/')) rule.ending = Rule::Ending::kScript;
  if (rule.ending == Rule::Ending::kNone || !check_target(rule)) return;
  check_decision({.rules = {std::make_shared<const Rule>(rule)}}, visit);
}

}  // namespace

void fuzz_routing(std::string_view input) {
  const std::string_view site_name = take_input_line(input);
  const std::string_view host = take_input_line(input);
  const std::string_view target = take_input_line(input);

  std::string path;
  const bool is_routable = normalise_path(target, path);
  REQUIRE(model_path(target) == (is_routable ? std::optional{path} : std::nullopt));
  if (!is_routable) return;
  std::string again;
  REQUIRE(is_normal(path) && normalise_path(encode_path(path), again) && again == path);

  // The request parsers let nothing else through.
  if (!is_valid_method_and_target({.method = "GET", .target = target}) || is_one_of('#', target) ||
      !(host.empty() || is_valid_host(host))) {
    return;
  }
  const Visit visit{path, target, host, "192.0.2.1"};
  const SiteSettings* site = find_site(site_name);
  if (site == nullptr) return check_one_rule(site_name, visit);
  const std::string name = check_decision(*site, visit);
  if (site_name == "rules") REQUIRE(!name.starts_with("/private/") && name != "/admin.php");
  if (site_name == "rules" && name == "/edit.php") REQUIRE(is_one_of('=', target));
}

}  // namespace velocity::fuzz
