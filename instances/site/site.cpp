#include "instances/site/site.h"

#include <array>

#include "core/http/path.h"
#include "core/routing/router.h"
#include "instances/exchange/answers.h"
#include "instances/site/static_file.h"

namespace velocity {
namespace {

// The path is normalised and escaped, so it cannot start with "//" or "/\" and name another host.
// A target holds no control character, so the query is safe as it came.
void redirect_to_slash(Exchange& exchange, std::string_view path) {
  const std::string location =
      encode_path(path).append("/").append(query_suffix(exchange.request().target));
  answer_status(exchange, 301, {}, std::array{Field{"Location", location}});
}

}  // namespace

void Site::handle(Exchange& exchange) {
  const std::string_view target = exchange.request().target;
  if (target == "*") {  // OPTIONS, about the server as a whole.
    answer(exchange, 200, {}, {});
    return;
  }
  if (exchange.request().method == "TRACE") {  // As nginx does: it could echo cookies.
    answer_status(exchange, 405, {}, std::array{Field{"Allow", "GET, HEAD"}});
    return;
  }
  if (!normalise_path(target, path_)) {
    answer_status(exchange, 400, "the path has a bad escape or a NUL, or leads above the root");
    return;
  }
  if (config_.has_own_routes && path_.starts_with("/Q/")) {
    exchange.record().kind = RequestKind::kAdmin;
    return own_routes_.answer_own(exchange, path_);
  }

  const Route found = find_route(path_, files_, scratch_);
  files_.log_complaint(exchange);
  if (const auto* script = std::get_if<route::Script>(&found)) {
    const bool by_cgi = std::ranges::any_of(
        config_.cgi_patterns, [&](const Pattern& pattern) { return pattern.is_found_in(path_); });
    exchange.record().kind = RequestKind::kPhp;
    scripts_.run(exchange,
                 {config_.root, script->name, script->path_info, by_cgi, &protected_files_});
  } else if (const auto* file = std::get_if<route::File>(&found)) {
    exchange.record().kind = RequestKind::kStatic;
    answer_file(exchange, files_.file(file->path));
  } else if (const auto* status = std::get_if<route::Status>(&found)) {
    answer_status(exchange, status->code);
  } else {
    redirect_to_slash(exchange, path_);
  }
}

}  // namespace velocity
