#include "instances/server/site/site.h"

#include <array>

#include "core/http/path.h"
#include "instances/server/cache/response_cache.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/site/added_fields.h"
#include "instances/server/site/static_file.h"

namespace velocity {
namespace {

// RFC 6797, section 7.2: never over plain HTTP.
void add_hsts(const SiteConfig& config, Exchange& client, AddedFields& added) {
  if (!config.hsts.empty() && client.endpoints().secure) {
    added.add("Strict-Transport-Security", config.hsts);
  }
}

// For a request that names none, as HTTP/1.0 allows.
std::string as_host(const std::string& address) {
  return address.find(':') == std::string::npos ? address : '[' + address + ']';
}

}  // namespace

void Site::handle(Exchange& exchange) {
  const std::string_view target = exchange.request().target;
  if (target == "*") {  // OPTIONS, about the server as a whole.
    return answer(with_fields(exchange, {}), 200, {}, {});
  }
  if (exchange.request().method == "TRACE") {  // As nginx does: it could echo cookies.
    return answer_status(with_fields(exchange, {}), 405, {},
                         std::array{Field{"Allow", "GET, HEAD"}});
  }
  if (!normalise_path(target, path_)) {
    return answer_status(with_fields(exchange, {}), 400,
                         "the path has a bad escape or a NUL, or leads above the root");
  }
  if (config_.has_own_routes && path_.starts_with("/Q/")) {
    exchange.record().kind = RequestKind::kAdmin;
    AddedFields added;  // The site's other headers could break the panel.
    add_hsts(config_, exchange, added);
    return own_routes_.answer_own(std::move(added).wrap(exchange), path_);
  }

  const Decision decision = decide(exchange);
  files_.log_complaint(exchange);
  if (!decision.log) exchange.record().is_logged = false;
  carry_out(decision, with_fields(exchange, decision));
}

Decision Site::decide(Exchange& exchange) {
  const RequestHead& request = exchange.request();
  if (config_.settings.rules.empty()) return decider_.decide({path_, request.target});

  const auto& [remote, local, secure] = exchange.endpoints();
  const std::string own_host = request.host.empty() ? as_host(local.address) : "";
  return decider_.decide({.path = path_,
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
  for (const auto& [name, value] : config_.headers) added.add(name, value);
  add_hsts(config_, client, added);
  // A single-page application's page names the assets of its release, and must not outlive them.
  if (std::holds_alternative<route::File>(decision.route) && !decision.is_fallback) {
    added.set_file_lifetime(config_.static_cache_control);
  }
  return std::move(added).wrap(client);
}

void Site::carry_out(const Decision& decision, Exchange& exchange) {
  if (const auto* script = std::get_if<route::Script>(&decision.route)) {
    run_script(*script, decision, exchange);
  } else if (const auto* file = std::get_if<route::File>(&decision.route)) {
    exchange.record().kind = RequestKind::kStatic;
    answer_file(exchange, files_.file_for(file->path, exchange.request()));
  } else if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    answer_status(exchange, redirect->status, {},
                  std::array{Field{"Location", redirect->location}});
  } else {
    const auto [status, gave_up] = std::get<route::Status>(decision.route);
    if (gave_up != nullptr && failure_lines_.allows(now_)) {
      log::error("500 for {:.200}: the expression {} backtracks too much; simplify it{}", path_,
                 gave_up->text(), request_tag(exchange.id()));
    }
    answer_status(exchange, status);
  }
}

void Site::run_script(const route::Script& script, const Decision& decision, Exchange& exchange) {
  exchange.record().kind = RequestKind::kPhp;
  const Script wanted{.document_root = config_.root,
                      .name = script.name,
                      .path_info = script.path_info,
                      .by_cgi = decision.by_cgi,
                      .internal_redirect = &protected_files_,
                      .query = decision.query,
                      .timeout = decision.timeout,
                      .timeout_is_from_preset = decision.timeout_is_from_preset,
                      .site = config_.index};
  Exchange& filtered = compression_.filter(exchange);
  if (cache_ == nullptr || !decision.cache) return scripts_.run(filtered, wanted);
  cache_->run(filtered, wanted, config_.settings.cache_skip_cookies);
}

}  // namespace velocity
