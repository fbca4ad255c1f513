#include "instances/server/site/site.h"

#include <array>

#include "instances/server/exchange/answers.h"
#include "instances/server/site/server_answers.h"
#include "instances/server/site/static_file.h"

namespace velocity {
namespace {

// Kept for good, since a response can outlast its release.
std::string_view cache_control_for(Duration max_age) {
  static std::map<Duration, std::string> values;
  if (max_age == Duration::zero()) return "";
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(max_age).count();
  return values.try_emplace(max_age, fmt::format("public, max-age={}", seconds)).first->second;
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
      static_cache_control_{cache_control_for(settings.static_max_age)},
      decider_{settings, services.files} {}

void Site::handle(Exchange& exchange, std::string_view path) {
  const Decision decision = decide(exchange, path);
  services_.files.log_complaint(exchange);
  if (!decision.log) exchange.record().is_logged = false;
  carry_out(decision, with_fields(exchange, decision), path);
}

Decision Site::decide(Exchange& exchange, std::string_view path) {
  const RequestHead& request = exchange.request();
  if (settings_.rules.empty()) return decider_.decide({path, request.target});

  const auto& [remote, local, secure] = exchange.endpoints();
  const std::string own_host = request.host.empty() ? as_host(local.address) : "";
  return decider_.decide({.path = path,
                          .target = request.target,
                          .host = request.host.empty() ? own_host : request.host,
                          .client = remote.address,
                          .secure = secure});
}

Exchange& Site::with_fields(Exchange& client, const Decision& decision) const {
  AddedFields added;
  for (const Rule* rule : decision.applied) {
    for (const auto& [name, value] : rule->headers) added.add(name, value);
  }
  add_site_fields(settings_, client, added);
  // A single-page application's page names the assets of its release, and must not outlive them.
  if (std::holds_alternative<route::File>(decision.route) && !decision.is_fallback) {
    added.set_file_lifetime(static_cache_control_);
  }
  return std::move(added).wrap(client);
}

void Site::carry_out(const Decision& decision, Exchange& exchange, std::string_view path) {
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    run_script(*script, decision, exchange);
  } else if (const auto* file = std::get_if<route::File>(&decision.route)) {
    exchange.record().kind = RequestKind::kStatic;
    answer_file(exchange, services_.files.file_for(file->path, exchange.request()));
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
  const Script wanted{.document_root = services_.root,
                      .name = script.name,
                      .path_info = script.path_info,
                      .by_cgi = decision.by_cgi,
                      .internal_redirect = &services_.protected_files,
                      .query = decision.query,
                      .timeout = decision.timeout,
                      .timeout_is_from_preset = decision.timeout_is_from_preset,
                      .site = index_,
                      .release = services_.release,
                      .runner = &services_.scripts};
  Exchange& filtered = services_.compression.filter(exchange);
  if (services_.cache == nullptr || !decision.cache) return services_.scripts.run(filtered, wanted);
  services_.cache->run(filtered, wanted, settings_.cache_skip_cookies);
}

}  // namespace velocity
