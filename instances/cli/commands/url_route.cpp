#include "instances/cli/commands/url_route.h"

#include "core/base/text.h"
#include "core/codec/request_checks.h"
#include "core/htaccess/engine/resolver.h"
#include "core/http/path.h"
#include "core/http/syntax.h"
#include "core/protocol/worker_messages.h"
#include "core/routing/decision.h"
#include "instances/cli/trial/instance_files.h"
#include "instances/server/site/htaccess_files.h"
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

bool is_domain(std::string_view authority, const DomainSettings& settings) {
  HostMap<bool> names;
  for (const std::string& name : settings.domains) names.add(name, true);
  return names.find(authority) != nullptr;
}

std::string full_path(SiteFiles& files, std::string_view path) {
  const SiteFiles::Place place = files.locate(path);
  return fmt::format("{}{}", place.directory, place.path);
}

std::string describe_route(const Decision& decision, SiteFiles& files,
                           const std::string& cgi_binary) {
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    std::string text = "script " + full_path(files, script->name);
    if (!script->path_info.empty()) text.append(" with PATH_INFO ").append(script->path_info);
    if (!decision.query.value_or("").empty()) text.append(", query ").append(*decision.query);
    return decision.by_cgi ? text + ", run by " + cgi_binary : text;
  }
  if (const auto* file = std::get_if<route::File>(&decision.route)) {
    return "file " + full_path(files, file->path);
  }
  if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    return fmt::format("redirect to {}", redirect->location);
  }
  if (const auto* proxy = std::get_if<route::Proxy>(&decision.route)) {
    return fmt::format("proxy to {}, as {}", proxy->upstream->name, proxy->target);
  }
  if (const auto* hub = std::get_if<route::Push>(&decision.route))
    return hub->face == PushFace::kMercure ? "the hub, for Mercure" : "the hub, for Pusher";
  const auto [status, gave_up] = std::get<route::Status>(decision.route);
  if (gave_up == nullptr) return fmt::format("status {}", status);
  return fmt::format("status {}, as {} backtracks too much", status, gave_up->text());
}

// What comes between the request and its route, as the start of a sentence about that.
std::string describe_access(const Decision& decision, PasswordFiles& passwords) {
  std::string text;
  for (const Rule* rule : decision.applied) {
    if (!rule->limit) continue;
    text += fmt::format("status 429 beyond {} at once and {:.4g} a second; ", rule->limit->burst,
                        1 / in_seconds(rule->limit->interval));
  }
  for (const Rule* rule : decision.applied) {
    if (!rule->auth) continue;
    const Result<const Htpasswd*> file = passwords.read(rule->auth->file);
    text += file ? fmt::format("status 401 without a password from {}; ", rule->auth->file)
                 : fmt::format("status 401 or 500, as it {}; ", file.error().message);
  }
  return text.empty() ? text : text + "otherwise ";
}

// Likewise.
std::string describe_htaccess_answer(const Decision& decision, HtaccessFiles& files) {
  std::string text;
  if (const htaccess::Answer* answer = decision.htaccess_answer; answer && answer->realm) {
    const Result<std::string> file = files.locate_named_file(answer->password_file);
    text = file ? fmt::format("without a password from {}: ", *file)
                : fmt::format("status 500 with a password, as it {}; without one: ",
                              file.error().message);
  }
  if (decision.error_status != 0)
    text += fmt::format("status {}, with the ", decision.error_status);
  return text;
}

// The directives for a script and for the response. A script is taken to answer with a page.
void finish_htaccess(const Decision& decision, HtaccessFiles& files, trial::Question& question) {
  using enum htaccess::Content;
  const std::string_view name = file_name_of(decision.route);
  const bool is_script = std::holds_alternative<route::Script>(decision.route);
  if (is_script) {
    const auto inputs = decision.htaccess->script_inputs().value_or(htaccess::ScriptInputs{});
    for (const Field& each : inputs.variables) pack_field(each, question.variables);
    for (const Field& each : inputs.ini_values) pack_field(each, question.ini_values);
  }

  const auto content = is_script ? kScript : name.empty() ? kServersOwn : kFile;
  const auto editor = decision.htaccess->make_editor(content);
  if (!editor) return;
  const auto* status = std::get_if<route::Status>(&decision.route);
  const int code = status != nullptr ? status->code : std::max(200, decision.error_status);
  const Field type{"Content-Type", files.media_type_of(is_script ? "html" : name)};
  std::ignore = editor->edit(code, std::array{type}, content);
}

std::string describe_error_page(const Decision& decision, const SiteSettings& site,
                                SiteFiles& files) {
  const auto* status = std::get_if<route::Status>(&decision.route);
  const auto page = site.error_pages.find(status != nullptr ? status->code : 0);
  if (page == site.error_pages.end() || decision.error_text) return "";
  const bool is_there = files.kind_of(page->second) == FileKind::kFile;
  return fmt::format(", {} the page {}", is_there ? "with" : "but cannot send",
                     full_path(files, page->second));
}

std::vector<std::string> describe_rules(const Decision& decision, SiteFiles& files) {
  std::vector<std::string> lines;
  const Rule* alias = files.locate(file_name_of(decision.route)).alias;
  if (alias != nullptr && std::ranges::count(decision.applied, alias) == 0)
    lines.push_back(fmt::format("with {}: {}", alias->origin, alias->text));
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

Result<RouteRequest> read_route_request(const CommandOptions& options) {
  RouteRequest request;
  if (options.contains("--method")) request.method = last_value(options, "--method");
  if (!is_token(request.method)) return fail(R"(--method: "{}" is no method)", request.method);
  if (options.contains("--client")) request.client = last_value(options, "--client");
  if (request.client != "unix:" && !parse_address(request.client))
    return fail(R"(--client: "{}" is neither an IP address nor unix:)", request.client);

  const auto headers = options.find("--header");
  if (headers == options.end()) return request;
  for (const std::string& line : headers->second) {
    std::string_view value = line;
    const std::string_view name = take_until(value, ':');
    if (name == line || !is_token(name))
      return fail(R"(--header: "{}" is not of the form "Name: value")", line);
    request.headers.push_back({std::string{name}, std::string{trim(value)}});
  }
  return request;
}

UrlRoute route_url(const Plan& plan, std::string_view url, std::string_view usual_host,
                   const RouteRequest& request) {
  trial::Question question = split_url(url, usual_host);
  const std::string target = question.target;
  std::string path;
  if (!is_well_formed(question) || !normalise_path(target, path)) return {target, "status 400"};
  const EdgeConfig& config = plan.edge.config;
  if (is_domain(question.host, config.settings)) {
    if (starts_with_ignoring_case(url, "http://"))
      return {target, "redirect to HTTPS", {}, {"as the name has an automatic certificate"}};
    question.secure = true;
  }
  if (config.settings.admin_listen.empty() && path.starts_with("/Q/"))
    return {target, "the server's own route"};
  const std::optional<SiteAddress> address = HostTable{config}.find(question.host);
  if (!address)
    return {target, "status 404", {}, {R"(by the rule for unknown hosts: {"status": 404})"}};
  const auto& [settings, application] = plan.applications[address->application];
  const std::string label = plan.context.is_only ? "" : fmt::format("[{}] ", settings->name);
  if (!application) return {target, label + "status 503, as " + application.error().message};

  const ReleasePaths& paths = application->release.paths;
  const SiteSettings& site = application->settings->sites[address->site];
  trial::InstanceFiles instance{config, paths};
  SiteFiles files{site, instance.shared()};
  std::vector<Field> fields{{"Host", question.host}};
  for (const auto& [name, value] : request.headers) fields.push_back({name, value});
  HtaccessFiles htaccess_files{files, instance.shared()};
  htaccess::Trace trace;
  htaccess::Resolver resolver{htaccess_files, processor_time, &trace};
  Decider decider{site, files, site.reads_htaccess ? &resolver : nullptr};
  const Decision decision = decider.decide({.path = path,
                                            .target = target,
                                            .host = question.host,
                                            .client = request.client,
                                            .secure = question.secure,
                                            .method = request.method,
                                            .fields = fields,
                                            .server_address = "127.0.0.1",
                                            .time = std::time(nullptr)});

  UrlRoute found{.target = target,
                 .description = label + describe_access(decision, instance.passwords()) +
                                describe_htaccess_answer(decision, htaccess_files) +
                                describe_route(decision, files, application->zygote.cgi_binary) +
                                describe_error_page(decision, site, files),
                 .rules = describe_rules(decision, files),
                 .application = &*application};
  if (decision.htaccess != nullptr) finish_htaccess(decision, htaccess_files, question);
  for (const std::string& line : trace) found.rules.push_back(htaccess_files.with_full_path(line));
  if (const htaccess::Answer* answer = decision.htaccess_answer;
      answer && !answer->complaint.empty()) {
    found.rules.push_back("because " + htaccess_files.with_full_path(answer->complaint));
  }
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    question.document_root = paths.root;
    question.script_name = script->name;
    question.path_info = script->path_info;
    if (const SiteFiles::Place place = files.locate(script->name); place.alias != nullptr) {
      question.alias_directory = place.directory;
      question.aliased_name = place.path;
    }
    if (decision.query) question.rewritten_query = fmt::format("?{}", *decision.query);
    question.site = address->site;
    question.by_cgi = decision.by_cgi;
    found.question = std::move(question);
  }
  return found;
}

}  // namespace velocity
