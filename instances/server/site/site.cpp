#include "instances/server/site/site.h"

#include <array>
#include <set>

#include "instances/server/exchange/answers.h"
#include "instances/server/site/error_pages.h"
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

}  // namespace

Site::Site(const SiteSettings& settings, std::uint16_t index, const SiteServices& services)
    : settings_{settings},
      index_{index},
      services_{services},
      files_{std::make_shared<SiteFiles>(settings, services.files)},
      static_cache_control_{cache_control_for("public", settings.static_max_age)},
      private_cache_control_{cache_control_for("private", settings.static_max_age)},
      decider_{settings, *files_} {
  if (!settings.error_pages.empty())
    error_pages_ = std::make_shared<FileErrorPages>(settings.error_pages, files_);
}

PasswordCheck* Site::handle(Exchange& exchange, std::string_view path) {
  const Decision decision = decide(exchange, path);
  const Admission admission = services_.access.admit(exchange, decision.applied);
  if (const auto* check = std::get_if<PasswordCheck*>(&admission)) return *check;
  respond(decision, admission, exchange, path);
  return nullptr;
}

Screening Site::screen(Exchange& exchange, std::string_view path,
                       const std::weak_ptr<Retry>& retry) {
  const Decision decision = decide(exchange, path);
  const Admission admission = services_.access.admit(exchange, decision.applied);
  if (const auto* check = std::get_if<PasswordCheck*>(&admission)) {
    (*check)->await(retry);
    return Screening::kPending;
  }
  const auto* status = std::get_if<route::Status>(&decision.route);
  if (std::holds_alternative<Admitted>(admission) && (status == nullptr || status->code < 400))
    return Screening::kPassed;
  respond(decision, admission, exchange, path);
  return Screening::kRefused;
}

Decision Site::decide(Exchange& exchange, std::string_view path) {
  const RequestHead& request = exchange.request();
  Visit visit{
      .path = path, .target = request.target, .method = request.method, .fields = request.fields};
  std::string own_host;
  if (!settings_.rules.empty()) {
    const auto& [remote, local, secure] = exchange.endpoints();
    if (request.host.empty()) own_host = as_host(local.address);
    visit.host = request.host.empty() ? own_host : request.host;
    visit.client = remote.address;
    visit.secure = secure;
  }
  const Decision decision = decider_.decide(visit);
  files_->log_complaint(exchange);
  if (!decision.log) exchange.record().is_logged = false;
  exchange.record().error_pages = error_pages_;
  return decision;
}

void Site::respond(const Decision& decision, const Admission& admission, Exchange& client,
                   std::string_view path) {
  Exchange& exchange = with_fields(client, decision);
  if (const auto* denial = std::get_if<Denial>(&admission)) return denial->answer(exchange);
  carry_out(decision, exchange, path);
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
    const bool is_private = std::ranges::any_of(
        decision.applied, [](const Rule* rule) { return rule->auth.has_value(); });
    added.set_file_lifetime(is_private ? private_cache_control_ : static_cache_control_);
  }
  return std::move(added).wrap(client);
}

void Site::carry_out(const Decision& decision, Exchange& exchange, std::string_view path) {
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    run_script(*script, decision, exchange);
  } else if (const auto* file = std::get_if<route::File>(&decision.route)) {
    exchange.record().kind = RequestKind::kStatic;
    answer_file(exchange, files_->file_for(file->path, exchange.request()));
  } else if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    answer_status(exchange, redirect->status, {},
                  std::array{Field{"Location", redirect->location}});
  } else {
    const auto [status, gave_up] = std::get<route::Status>(decision.route);
    if (gave_up != nullptr && failure_lines_.allows(services_.now)) {
      log::error("500 for {:.200}: the expression {} backtracks too much; simplify it{}", path,
                 gave_up->text(), request_tag(exchange.id()));
    }
    answer_status(exchange, status);
  }
}

void Site::run_script(const route::Script& script, const Decision& decision,
                      Exchange& exchange) const {
  exchange.record().kind = RequestKind::kPhp;
  const SiteFiles::Place place = files_->locate(script.name);
  const Script wanted{
      .document_root = services_.root,
      .name = script.name,
      .path_info = script.path_info,
      .alias_directory = place.alias != nullptr ? std::string_view{place.directory} : "",
      .aliased_name = place.alias != nullptr ? place.path : "",
      .by_cgi = decision.by_cgi,
      .internal_redirect = &services_.protected_files,
      .query = decision.query,
      .timeout = decision.timeout,
      .timeout_is_from_preset = decision.timeout_is_from_preset,
      .site = index_,
      .release = services_.release,
      .runner = &services_.scripts};
  Exchange& filtered = services_.compression.filter(exchange);
  if (services_.cache == nullptr) return services_.scripts.run(filtered, wanted);
  if (!decision.cache) return services_.cache->pass(filtered, wanted);
  services_.cache->run(filtered, wanted, settings_.cache_skip_cookies);
}

}  // namespace velocity
