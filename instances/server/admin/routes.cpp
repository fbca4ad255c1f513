#include "instances/server/admin/routes.h"

#include <array>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/http/path.h"
#include "instances/server/admin/access.h"
#include "instances/server/admin/bodies.h"
#include "instances/server/admin/json_answers.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/panel/panel.h"
#include "instances/server/report/applications.h"
#include "instances/server/report/cache.h"
#include "instances/server/report/connections.h"
#include "instances/server/report/metrics.h"
#include "instances/server/report/overview.h"
#include "instances/server/report/workers.h"
#include "instances/shared/report/json_text.h"
#include "instances/shared/scoreboard/purge_board.h"

namespace velocity::admin {
namespace {

using Kind = control::Ask::Kind;

constexpr Field kNoStore{"Cache-Control", "no-store"};
constexpr Field kNoSniff{"X-Content-Type-Options", "nosniff"};
constexpr Field kChallenge{"WWW-Authenticate", R"(Bearer realm="velocity")"};

// Nobody guesses a token this long, so it need not wait its turn. Otherwise a visitor who shares
// the operator's address, as all do behind a proxy that is not trusted, could lock them out.
constexpr std::size_t kUnguessableTokenLength = 32;

void refuse_guess(Exchange& exchange) {
  const std::string seconds = std::to_string(Guesses::kInterval.count());
  answer_error(exchange, 429,
               fmt::format("too many wrong tokens came from this address; wait {} s", seconds),
               {{"Retry-After", seconds}});
}

// Relative, as the page's own addresses are, so that a proxy may put a prefix before /Q/.
void redirect_to(Exchange& exchange, std::string_view location) {
  answer(exchange, 302, std::array{Field{"Location", location}, kNoStore}, {});
}

void report_health(Exchange& exchange, bool healthy) {
  answer_json(exchange, healthy ? 200 : 503,
              healthy ? R"({"status":"ok"})" : R"({"status":"unavailable"})");
}

// The value of ?app=.
std::optional<std::string> application_in_query(const RequestHead& request) {
  std::string_view query = request.target;
  take_until(query, '?');
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    if (take_until(value, '=') != "app") continue;
    // A name is decoded as the one segment of a path is.
    std::string decoded;
    return normalise_path(fmt::format("/{}", value), decoded) ? decoded.substr(1) : "";
  }
  return std::nullopt;
}

// The last member of an answer to a change, if that named an application.
std::string application_member(const std::optional<std::string>& name) {
  return name ? R"(,"application":)" + json_string(*name) : "";
}

// The second covers a proxy in front that ends TLS.
bool came_by_https(Exchange& exchange) {
  return exchange.endpoints().secure ||
         exchange.request().find("Origin").value_or("").starts_with("https://");
}

void set_cookie(Exchange& exchange, const std::string& cookie) {
  answer(exchange, 204, std::array{Field{"Set-Cookie", cookie}, kNoStore}, {});
}

}  // namespace

const Routes::Route* Routes::find(std::string_view path) {
  using enum Method;
  using enum Audience;
  static constexpr auto kRoutes = std::to_array<Route>({
      {"/Q/health", kAny, kAnyone, &Routes::answer_health},
      {"/Q/live", kAny, kAnyone, &Routes::answer_live},
      {"/Q/metrics", kGet, kScraper, &Routes::answer_metrics},
      {"/Q/panel", kGet, kAnyone, &Routes::answer_panel},
      {"/Q/dashboard", kGet, kAnyone, &Routes::answer_panel},
      {"/Q/api/login", kPost, kAnyone, &Routes::log_in},
      {"/Q/api/logout", kPost, kAnyone, &Routes::log_out},
      {"/Q/api/overview", kGet, kOperator, &Routes::answer_overview},
      {"/Q/api/applications", kGet, kOperator, &Routes::answer_applications},
      {"/Q/api/workers", kGet, kOperator, &Routes::answer_workers},
      {"/Q/api/workers/detail", kGet, kOperator, &Routes::answer_workers},
      {"/Q/api/workers/resize", kPost, kOperator, &Routes::resize},
      {"/Q/api/workers/recycle", kPost, kOperator, &Routes::recycle},
      {"/Q/api/connections", kGet, kOperator, &Routes::answer_connections},
      {"/Q/api/cache", kGet, kOperator, &Routes::answer_cache},
      {"/Q/api/cache/purge", kPost, kOperator, &Routes::purge},
      {"/Q/api/tasks/run", kPost, kOperator, &Routes::run_task},
  });
  const auto* found = std::ranges::find(kRoutes, path, &Route::path);
  return found == kRoutes.end() ? nullptr : found;
}

void Routes::answer_own(Exchange& exchange, std::string_view path) {
  if (path == "/Q/") return redirect_to(exchange, "panel");
  if (path == "/Q/panel/" || path == "/Q/dashboard/") return redirect_to(exchange, "../panel");
  if (path.ends_with('/')) path.remove_suffix(1);
  const Route* route = find(path);
  if (route == nullptr)
    return answer_error(exchange, 404, "there is no such route; the control panel is at /Q/panel");
  if (admits(*route, exchange)) (this->*route->answer)(exchange);
}

bool Routes::admits(const Route& route, Exchange& exchange) {
  const auto refuse = [&](int status, std::string_view reason,
                          std::initializer_list<Field> fields = {}) {
    answer_error(exchange, status, reason, fields);
    return false;
  };
  const RequestHead& request = exchange.request();
  const bool changes = route.method == Method::kPost;
  if (route.method == Method::kGet && request.method != "GET" && request.method != "HEAD") {
    return refuse(405, "this route takes GET", {{"Allow", "GET, HEAD"}});
  }
  if (changes && request.method != "POST") {
    return refuse(405, "this route takes POST", {{"Allow", "POST"}});
  }
  if (changes && is_cross_origin(request)) {
    return refuse(403, "a page of another origin may change nothing");
  }
  if (route.audience == Audience::kAnyone) return true;

  const Proof proof = proof_of(exchange);
  if (proof == Proof::kTooManyGuesses) {
    refuse_guess(exchange);
    return false;
  }
  if (proof == Proof::kNone) {
    return refuse(401, "this route needs the token, as Authorization: Bearer TOKEN", {kChallenge});
  }
  if (proof == Proof::kMetricsToken && route.audience != Audience::kScraper) {
    return refuse(401, "the metrics token opens /Q/metrics alone", {kChallenge});
  }
  if (changes && proof == Proof::kCookie && !declares_json(request)) {
    return refuse(403, "with the login cookie, a change needs Content-Type: application/json");
  }
  return true;
}

Routes::Proof Routes::proof_of(Exchange& exchange) {
  const std::string_view token = bearer_token(exchange.request());
  if (!logins_.admit(exchange.request(), std::time(nullptr))) return judge_token(token, exchange);
  // Any other token may be a proxy's, and is no guess by someone who has logged in.
  return matches_secret(token, config_.settings.token) ? Proof::kToken : Proof::kCookie;
}

// While a client must wait, the right token gets the same answer as a wrong one.
Routes::Proof Routes::judge_token(std::string_view given, Exchange& exchange) {
  if (given.empty()) return Proof::kNone;
  Proof proof = Proof::kNone;
  if (matches_secret(given, config_.settings.metrics_token)) proof = Proof::kMetricsToken;
  if (matches_secret(given, config_.settings.token)) proof = Proof::kToken;
  if (proof != Proof::kNone && given.size() >= kUnguessableTokenLength) return proof;

  const std::string& address = exchange.endpoints().remote.address;
  if (!guesses_.allows(address, loop_.now())) return Proof::kTooManyGuesses;
  if (proof == Proof::kNone) {
    guesses_.count_wrong(address, loop_.now());
    static log::Throttle throttle;
    if (throttle.allows(loop_.now())) log::warning("a login from {} had the wrong token", address);
  }
  return proof;
}

Result<std::optional<std::uint32_t>> Routes::find_application(
    std::optional<std::string> name) const {
  if (!name) return std::nullopt;
  std::ranges::transform(*name, name->begin(), to_lower);
  const std::optional<std::uint32_t> index = scoreboard_.applications().find(*name);
  if (!index) return fail("the server has no application of that name");
  return index;
}

Result<std::uint32_t> Routes::choose_application(std::optional<std::string> name) const {
  if (!name && config_.applications.size() > 1)
    return fail(R"(the server has several applications, so "application" must name one)");
  return find_application(std::move(name)).map([](auto index) { return index.value_or(0); });
}

// One that sleeps is well, and is not woken.
void Routes::answer_health(Exchange& exchange) {
  const auto index = find_application(application_in_query(exchange.request()));
  if (!index) return answer_error(exchange, 404, index.error().message);
  const bool fails =
      *index && scoreboard_.applications().state(**index) == ApplicationState::kFailing;
  report_health(exchange, is_healthy_() && !fails);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the table holds members.
void Routes::answer_live(Exchange& exchange) { report_health(exchange, true); }

void Routes::answer_applications(Exchange& exchange) {
  const auto index = find_application(application_in_query(exchange.request()));
  if (!index) return answer_error(exchange, 404, index.error().message);
  answer_json(exchange, 200, format_applications(scoreboard_, *index));
}

void Routes::answer_cache(Exchange& exchange) {
  answer_json(exchange, 200, format_cache(scoreboard_, config_));
}

void Routes::answer_connections(Exchange& exchange) {
  asks_.ask(exchange, {.kind = Kind::kConnections},
            [](const control::Answer& answer) { return format_connections(answer.connections); });
}

void Routes::answer_metrics(Exchange& exchange) {
  constexpr std::array kFields{Field{"Content-Type", kMetricsMediaType}, kNoStore, kNoSniff};
  answer(exchange, 200, kFields, format_metrics(scoreboard_, config_));
}

void Routes::answer_overview(Exchange& exchange) {
  answer_json(exchange, 200, format_overview(scoreboard_, has_cache(config_)));
}

void Routes::answer_workers(Exchange& exchange) {
  answer_json(exchange, 200, format_workers(scoreboard_));
}

// The page holds no figure. Without a login it shows its form.
void Routes::answer_panel(Exchange& exchange) {
  std::vector<Field> fields{{"Content-Type", panel::kContentType},
                            {"Content-Security-Policy", panel::content_security_policy()},
                            {"Referrer-Policy", "same-origin"},
                            {"X-Frame-Options", "DENY"},
                            kNoStore,
                            kNoSniff};
  const Proof proof = proof_of(exchange);
  const bool is_operator = proof == Proof::kToken || proof == Proof::kCookie;
  if (!is_operator) fields.push_back(kChallenge);
  answer(exchange, is_operator ? 200 : 401, fields, panel::page());
}

void Routes::log_in(Exchange& exchange) {
  const auto token = read_login(exchange.body());
  if (!token) return answer_error(exchange, 400, token.error().message);
  const Proof proof = judge_token(*token, exchange);
  if (proof == Proof::kTooManyGuesses) return refuse_guess(exchange);
  if (proof != Proof::kToken)
    return answer_error(exchange, 401, "the token is wrong", {kChallenge});
  set_cookie(exchange,
             logins_.begin(exchange.request(), std::time(nullptr), came_by_https(exchange)));
}

void Routes::log_out(Exchange& exchange) {
  set_cookie(exchange,
             logins_.end(exchange.request(), std::time(nullptr), came_by_https(exchange)));
}

void Routes::purge(Exchange& exchange) {
  const auto target = read_purge(exchange.body());
  if (!target) return answer_error(exchange, 400, target.error().message);
  const auto named = find_application(target->application);
  if (!named) return answer_error(exchange, 400, named.error().message);

  std::size_t caches = 0;
  for (std::uint32_t index = 0; index < config_.applications.size(); ++index) {
    if (named->value_or(index) != index || !config_.applications[index].cache.cache_enabled)
      continue;
    scoreboard_.purges().apply(index, target->purges);
    ++caches;
  }
  if (caches == 0) return answer_error(exchange, 400, "there is no cache to purge");
  answer_json(exchange, 200,
              fmt::format(R"({{"purged":true{}}})", application_member(target->application)));
}

void Routes::run_task(Exchange& exchange) {
  const auto target = read_task(exchange.body());
  if (!target) return answer_error(exchange, 400, target.error().message);
  const auto index = choose_application(target->application);
  if (!index) return answer_error(exchange, 400, index.error().message);

  const std::string done = fmt::format(R"({{"started":{}{}}})", json_string(target->task),
                                       application_member(target->application));
  asks_.ask(exchange,
            {.kind = Kind::kRunTask,
             .application = *index,
             .task = decltype(control::Ask::task){target->task}},
            [done](const control::Answer&) { return std::string{done}; });
}

void Routes::resize(Exchange& exchange) {
  const auto target = read_resize(exchange.body());
  if (!target) return answer_error(exchange, 400, target.error().message);
  const auto index = choose_application(target->application);
  if (!index) return answer_error(exchange, 400, index.error().message);

  const std::string done =
      fmt::format(R"({{"workers":{},"instances":{}{}}})", target->workers, scoreboard_.instances(),
                  application_member(target->application));
  asks_.ask(exchange, {.kind = Kind::kResize, .number = target->workers, .application = *index},
            [done](const control::Answer&) { return std::string{done}; });
}

void Routes::recycle_worker(Exchange& exchange, std::uint32_t pid) {
  asks_.ask(exchange, {.kind = Kind::kRecycle, .number = pid},
            [pid](const control::Answer& answer) {
              return fmt::format(R"({{"recycling":{},"pid":{}}})", answer.worker_index, pid);
            });
}

void Routes::recycle(Exchange& exchange) {
  const auto target = read_recycle(exchange.body());
  if (!target) return answer_error(exchange, 400, target.error().message);
  if (target->pid) return recycle_worker(exchange, *target->pid);
  if (!target->index) {
    const auto index = find_application(target->application);
    if (!index) return answer_error(exchange, 400, index.error().message);
    return asks_.ask(
        exchange,
        {.kind = Kind::kRecycleAll, .application = index->value_or(control::Ask::kAllApplications)},
        [name = target->application](const control::Answer&) {
          return fmt::format(R"({{"recycling":"all"{}}})", application_member(name));
        });
  }
  if (const auto worker = scoreboard_.find_worker(*target->index)) {
    return recycle_worker(exchange, worker->pid);
  }
  answer_error(exchange, 400, fmt::format("there is no worker with the index {}", *target->index));
}

}  // namespace velocity::admin
