#include "instances/server/cache/purger.h"

#include "core/cache/directives.h"
#include "core/cache/ignored_query.h"
#include "core/cache/purge_request.h"
#include "instances/server/exchange/answers.h"

namespace velocity::cache {

bool Purger::answers(Exchange& exchange) const {
  if (settings_.cache_purge_from.empty()) return false;
  const RequestHead& request = exchange.request();
  if (!is_purge_method(request.method)) {
    // This is how FOSHttpCache asks for a refresh.
    if (request.method == "GET" && read_directives(request.fields).no_cache && may_purge(exchange))
      purge_url(request.host, request.target);
    return false;
  }

  if (!may_purge(exchange)) {
    answer_status(exchange, 403, "this address may not purge");
  } else if (const Result<Purges> purges = read_purge_request(request); !purges) {
    answer_status(exchange, 400, purges.error().message);
  } else {
    for (const Purge& purge : *purges) apply(purge);
    answer_status(exchange, 200, "purged");
  }
  return true;
}

// With its own copy of the URL, because the script may answer after its client has left.
OnHead Purger::invalidation_by(Exchange& client) const {
  return [this, secure = client.endpoints().secure, host = std::string{client.request().host},
          target = std::string{client.request().target}](const ResponseHead& head) {
    if (head.status >= 400) return;
    purge_url(host, target);
    for (const auto& [name, value] : head.fields) {
      if (equals_ignoring_case(name, "Location") ||
          equals_ignoring_case(name, "Content-Location")) {
        if (const auto named = own_target(value, secure, host)) purge_url(host, *named);
      }
    }
  };
}

bool Purger::may_purge(Exchange& exchange) const {
  return any_contains(settings_.cache_purge_from, exchange.endpoints().remote.address);
}

void Purger::apply(Purge purge) const {
  if (purge.kind == Purge::Kind::kUrl) {
    if (auto split = split_url(purge.text, settings_.cache_ignore_query))
      purge.text = std::move(split->kept);
  }
  board_.apply(application_, {&purge, 1});
}

void Purger::purge_url(std::string_view host, std::string_view target) const {
  apply({Purge::Kind::kUrl, fmt::format("http://{}{}", host, target)});
}

}  // namespace velocity::cache
