#include "instances/server/site/site.h"

#include <array>
#include <set>

#include "core/htaccess/engine/access.h"
#include "core/htaccess/engine/resolver.h"
#include "core/protocol/worker_messages.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/push/hub.h"
#include "instances/server/site/error_pages.h"
#include "instances/server/site/htaccess_filter.h"
#include "instances/server/site/server_answers.h"
#include "instances/server/site/static_file.h"

namespace velocity {
namespace {

// Kept for good, since a response can outlast its release.
std::string_view cache_control_for(std::string_view audience, Duration max_age) {
  static std::set<std::string> values;
  if (max_age == Duration::zero()) return "";
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(max_age).count();
  return *values.insert(fmt::format("{}, max-age={}", audience, seconds)).first;
}

// For a request that names none, as HTTP/1.0 allows.
std::string as_host(const std::string& address) {
  return address.find(':') == std::string::npos ? address : '[' + address + ']';
}

HtaccessEdits edits_for(const Decision& decision, htaccess::Content content) {
  if (decision.htaccess == nullptr) return {};
  const htaccess::Answer* answer = decision.htaccess_answer;
  return {.content = content,
          .editor = decision.htaccess->make_editor(content),
          .challenge = answer != nullptr && answer->realm ? basic_challenge(*answer->realm) : "",
          .error_status = decision.error_status,
          .forces_status = decision.error_status != 0 && decision.by_cgi};
}

bool has_password_rule(const Decision& decision) {
  return std::ranges::any_of(decision.applied,
                             [](const Rule* rule) { return rule->auth.has_value(); });
}

std::string_view pack(std::span<const Field> fields, std::string& packed) {
  packed.clear();
  for (const Field& field : fields) pack_field(field, packed);
  return packed;
}

}  // namespace

Site::Site(const SiteSettings& settings, std::uint16_t index, const SiteServices& services)
    : settings_{settings},
      index_{index},
      services_{services},
      files_{std::make_shared<SiteFiles>(settings, services.files)},
      static_cache_control_{cache_control_for("public", settings.static_max_age)},
      private_cache_control_{cache_control_for("private", settings.static_max_age)},
      htaccess_files_{*files_, services.files},
      htaccess_{settings.reads_htaccess
                    ? std::make_unique<htaccess::Resolver>(htaccess_files_, processor_time)
                    : nullptr},
      decider_{settings, *files_, htaccess_.get()} {
  if (!settings.error_pages.empty())
    error_pages_ = std::make_shared<FileErrorPages>(settings.error_pages, files_);
  if (const Directories& directories = services.files.source.directories; directories.isolates()) {
    socket_finder_ = std::make_shared<SocketFinder>(
        [&directories](const std::string& path) { return directories.open_socket(path); });
  }
}

Site::~Site() = default;

PasswordCheck* Site::handle(Exchange& exchange, std::string_view path) {
  describe_visit(exchange, path, exchange.body().size);
  const Verdict verdict = judge(exchange);
  if (const auto* check = std::get_if<PasswordCheck*>(&verdict.admission)) return *check;
  respond(verdict, exchange);
  return nullptr;
}

Screening Site::screen(Exchange& exchange, std::string_view path,
                       const std::weak_ptr<Retry>& retry) {
  describe_visit(exchange, path, exchange.request().content_length.value_or(0));
  const Verdict verdict = judge(exchange);
  const auto& [decision, admission] = verdict;
  if (const auto* check = std::get_if<PasswordCheck*>(&admission)) {
    (*check)->await(retry);
    return Screening::kPending;
  }
  if (const auto* proxy = std::get_if<route::Proxy>(&decision.route);
      proxy != nullptr && std::holds_alternative<Admitted>(admission) && exchange.stream_body()) {
    forward(*proxy, decision, with_fields(exchange, decision), /*streams_body=*/true);
    return Screening::kTaken;
  }
  // The script of an ErrorDocument cannot answer at once.
  const auto* status = std::get_if<route::Status>(&decision.route);
  const bool is_file = std::holds_alternative<route::File>(decision.route);
  const int code = status != nullptr ? status->code : is_file ? decision.error_status : 0;
  if (std::holds_alternative<Admitted>(admission) && code < 400) return Screening::kPassed;
  respond(verdict, exchange);
  return Screening::kRefused;
}

void Site::describe_visit(Exchange& exchange, std::string_view path, std::uint64_t body_bytes) {
  const RequestHead& request = exchange.request();
  const auto& [remote, local, secure] = exchange.endpoints();
  if (request.host.empty()) own_host_ = as_host(local.address);
  login_.files.clear();
  login_.is_exempt = exchange.record().clearance == Clearance::kExempt;
  visit_ = {.path = path,
            .target = request.target,
            .host = request.host.empty() ? own_host_ : request.host,
            .client = remote.address,
            .secure = secure,
            .method = request.method,
            .fields = request.fields,
            .version = request.version,
            .client_port = remote.port,
            .server_address = local.address,
            .body_bytes = body_bytes,
            .time = std::time(nullptr),
            .login = &login_};
}

// A .htaccess stops at the first password that it needs, so each right one means deciding again.
Site::Verdict Site::judge(Exchange& exchange) {
  exchange.record().error_pages = error_pages_;
  while (true) {
    Verdict verdict{decider_.decide(visit_)};
    auto& [decision, admission] = verdict;
    files_->log_complaint(exchange);
    if (!decision.log) exchange.record().is_logged = false;
    admission = services_.access.admit(exchange, decision.applied);
    const htaccess::Answer* answer = decision.htaccess_answer;
    if (!std::holds_alternative<Admitted>(admission) || answer == nullptr ||
        answer->password_file.empty()) {
      return verdict;
    }

    admission = check_htaccess_password(exchange, *answer);
    if (std::holds_alternative<Admitted>(admission)) continue;
    // The decision is that 401 already, with its ErrorDocument.
    const auto* denial = std::get_if<Denial>(&admission);
    if (denial != nullptr && denial->status == 401) admission = Admitted{};
    return verdict;
  }
}

Admission Site::check_htaccess_password(Exchange& exchange, const htaccess::Answer& challenge) {
  std::optional<Credentials> credentials = basic_credentials(exchange.request());
  if (!credentials) return Denial{401};
  const Result<std::string> file = htaccess_files_.locate_named_file(challenge.password_file);
  if (!file) {
    if (failure_lines_.allows(services_.now)) {
      log::error("500 for {:.200}: AuthUserFile: {}{}", visit_.path, file.error().message,
                 request_tag(exchange.id()));
    }
    return Denial{500, "the password cannot be checked"};
  }
  Admission admission = services_.access.check_password(exchange, {*file});
  if (std::holds_alternative<Admitted>(admission)) {
    login_.user = std::move(credentials->user);
    login_.files.push_back(challenge.password_file);
  }
  return admission;
}

void Site::respond(const Verdict& verdict, Exchange& client) {
  const auto& [decision, admission] = verdict;
  Exchange& exchange = with_fields(client, decision);
  if (const auto* denial = std::get_if<Denial>(&admission)) return denial->answer(exchange);
  complain(decision, exchange);
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    run_script(*script, decision, exchange);
  } else if (const auto* file = std::get_if<route::File>(&decision.route)) {
    send_static_file(file->path, decision, exchange);
  } else if (const auto* hub = std::get_if<route::Push>(&decision.route)) {
    services_.hub->handle(exchange, settings_.push, hub->face, visit_.path);
  } else if (const auto* proxy = std::get_if<route::Proxy>(&decision.route)) {
    forward(*proxy, decision, exchange, /*streams_body=*/false);
  } else {
    answer_without_file(decision, exchange);
  }
}

Exchange& Site::with_fields(Exchange& client, const Decision& decision) const {
  AddedFields added;
  for (const Rule* rule : decision.applied) {
    for (const auto& [name, value] : rule->headers) added.add(name, value);
  }
  add_site_fields(settings_, client, added);
  for (const std::string_view name : decision.vary) added.add_vary(name);
  // A single-page application's page names the assets of its release, and must not outlive them.
  if (std::holds_alternative<route::File>(decision.route) && !decision.is_fallback) {
    const bool is_private =
        (decision.htaccess != nullptr && decision.htaccess->state().is_behind_password) ||
        has_password_rule(decision);
    added.set_file_lifetime(is_private ? private_cache_control_ : static_cache_control_);
  }
  return std::move(added).wrap(client);
}

void Site::complain(const Decision& decision, Exchange& exchange) {
  const auto* status = std::get_if<route::Status>(&decision.route);
  if (status != nullptr && status->gave_up != nullptr && failure_lines_.allows(services_.now)) {
    log::error("500 for {:.200}: the expression {} backtracks too much; simplify it{}", visit_.path,
               status->gave_up->text(), request_tag(exchange.id()));
  }
  const htaccess::Answer* answer = decision.htaccess_answer;
  if (answer == nullptr || answer->complaint.empty()) return;
  const bool is_failure = answer->status >= 500;
  if (!(is_failure ? failure_lines_ : refusal_lines_).allows(services_.now)) return;
  log::write(
      is_failure ? log::Level::kError : log::Level::kWarning,
      fmt::format("{} for {}: {}{}", answer->status, visit_.path.substr(0, 200),
                  htaccess_files_.with_full_path(answer->complaint), request_tag(exchange.id())));
}

void Site::answer_without_file(const Decision& decision, Exchange& client) {
  Exchange& exchange =
      with_htaccess_edits(client, edits_for(decision, htaccess::Content::kServersOwn));
  if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    return answer_status(exchange, redirect->status, {},
                         std::array{Field{"Location", redirect->location}});
  }
  const int status = std::get<route::Status>(decision.route).code;
  if (!decision.error_text) return answer_status(exchange, status);
  answer(exchange, status, std::array{Field{"Content-Type", "text/html; charset=utf-8"}},
         *decision.error_text);
}

void Site::send_static_file(std::string_view path, const Decision& decision, Exchange& client) {
  Exchange& exchange = with_htaccess_edits(client, edits_for(decision, htaccess::Content::kFile));
  if (const int status = decision.error_status) {
    if (!send_error_page(exchange, *files_, path, status, {})) answer_status(exchange, status);
    return;
  }
  // Conditions on other files may have pushed it out of the cache.
  if (files_->kind_of(path) != FileKind::kFile) return answer_status(exchange, 503);
  exchange.record().kind = RequestKind::kStatic;
  const StaticFile& file = files_->file_for(path, exchange.request());
  const auto has_sibling = [&](Coding coding) { return file.siblings[coding].content != nullptr; };
  if (!htaccess_ || std::ranges::none_of(kCodings, has_sibling)) return answer_file(exchange, file);

  StaticFile allowed = file;
  for (const Coding coding : kCodings) {
    CodedFile& sibling = allowed.siblings[coding];
    if (sibling.content &&
        !decider_.allows_sibling(visit_, std::string{path}.append(file_suffix(coding)))) {
      sibling = {};
    }
  }
  answer_file(exchange, allowed);
}

void Site::forward(const route::Proxy& route, const Decision& decision, Exchange& client,
                   bool streams_body) {
  services_.proxy.forward(
      services_.compression.filter(client),
      {settings_, route, visit_.host, decision.timeout, streams_body, socket_finder_});
}

void Site::run_script(const route::Script& route, const Decision& decision, Exchange& client) {
  Result<htaccess::ScriptInputs> inputs =
      decision.htaccess != nullptr ? decision.htaccess->script_inputs() : htaccess::ScriptInputs{};
  if (!inputs) {
    const htaccess::Answer failure{.status = 500, .complaint = inputs.error().message};
    complain({.htaccess_answer = &failure}, client);
    return answer_status(client, 500);
  }
  // A script from Apache trusts REMOTE_USER, which would be whatever name the client has sent.
  if (decision.htaccess != nullptr && login_.files.empty() && !has_password_rule(decision) &&
      htaccess::speaks_of_passwords(decision.htaccess->state())) {
    inputs->variables.push_back({"REMOTE_USER", ""});
  }
  HtaccessEdits edits = edits_for(decision, htaccess::Content::kScript);
  if (inputs->fields) edits.request_fields = &*inputs->fields;
  Exchange& exchange = with_htaccess_edits(client, std::move(edits));

  exchange.record().kind = RequestKind::kPhp;
  const SiteFiles::Place place = files_->locate(route.name);
  const Script wanted{
      .document_root = services_.root,
      .name = route.name,
      .path_info = route.path_info,
      .alias_directory = place.alias != nullptr ? std::string_view{place.directory} : "",
      .aliased_name = place.alias != nullptr ? place.path : "",
      .by_cgi = decision.by_cgi,
      .internal_redirect = &services_.protected_files,
      .query = decision.query,
      .timeout = decision.timeout,
      .timeout_is_from_preset = decision.timeout_is_from_preset,
      .variables = pack(inputs->variables, packed_variables_),
      .ini_values = pack(inputs->ini_values, packed_ini_values_),
      .cache_variant = inputs->cache_variant,
      .site = index_,
      .release = services_.release,
      .runner = &services_.scripts};
  Exchange& filtered = services_.compression.filter(exchange);
  if (services_.cache == nullptr) return services_.scripts.run(filtered, wanted);
  if (!decision.cache || !inputs->may_be_cached) return services_.cache->pass(filtered, wanted);
  services_.cache->run(filtered, wanted, settings_.cache_skip_cookies);
}

}  // namespace velocity
