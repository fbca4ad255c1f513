// The first line is a Cookie field, and the rest is the body of each of the admin's changes.
#include <limits>

#include "core/settings/application.h"
#include "instances/server/admin/bodies.h"
#include "instances/server/admin/logins.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

// What the three readers make of a body, or their errors.
std::vector<std::string> read_admin_body(std::string_view bytes) {
  const RequestBody body{.size = bytes.size(), .bytes = bytes};
  const auto token = admin::read_login(body);
  const auto workers = admin::read_resize(body);
  const auto target = admin::read_recycle(body);
  REQUIRE(int{token.has_value()} + int{workers.has_value()} + int{target.has_value()} <= 1);
  if (workers) REQUIRE(workers->workers >= 1 && workers->workers <= kWorkersMax);
  if (target && target->pid) {
    REQUIRE(!target->index && *target->pid > 0 &&
            *target->pid <= std::numeric_limits<pid_t>::max());
  } else if (target && !target->index && !target->application) {
    // Only an empty object recycles all workers. A byte order mark may come first.
    REQUIRE(bytes.find_first_not_of("{} \t\r\n\xef\xbb\xbf") == std::string_view::npos);
  }
  return {token ? *token : token.error().message,
          workers ? std::to_string(workers->workers) : workers.error().message,
          target ? std::to_string(target->pid.value_or(target->index.value_or(0)))
                 : target.error().message};
}

void check_admin_body(std::string_view bytes) {
  const std::vector<std::string> read = read_admin_body(bytes);
  if (const auto target = admin::read_purge({.size = bytes.size(), .bytes = bytes}))
    REQUIRE(std::ranges::all_of(target->purges, &cache::Purge::is_valid));
  if (bytes.size() < 4000) REQUIRE(read == read_admin_body(std::string{bytes} + "\r\n"));
  // An error quotes nothing, so a token that was sent amiss is not sent back.
  const auto login = admin::read_login({.size = bytes.size(), .bytes = bytes});
  if (login && login->size() > 64) REQUIRE(!holds_text(read[1] + read[2], *login));
}

void check_login_cookies(std::string_view cookies) {
  constexpr std::time_t kNow = 1000;
  const auto table = std::make_unique<AccessTable>();
  table->secret.fill('s');
  admin::Logins logins{*table, "the token"};
  const std::string line = logins.begin({}, kNow, false);
  const std::string own = line.substr(0, line.find(';'));
  const auto admits = [&](std::string_view first, std::string_view second, std::time_t now) {
    return logins.admit({.fields = {{"Cookie", first}, {"Cookie", second}}}, now);
  };
  if (holds_text(cookies, own.substr(own.rfind('.')))) return;  // Learned from a comparison.
  REQUIRE(!admits(cookies, "", kNow));
  REQUIRE(admits(own, "", kNow));
  REQUIRE(admits(own, cookies, kNow) || holds_text(cookies, "velocity_logout"));
  REQUIRE(!admits(own, cookies, kNow + admin::Logins::kLifetime.count()));
}

}  // namespace

void fuzz_admin(std::string_view input) {
  check_login_cookies(take_input_line(input));
  check_admin_body(input);
}

}  // namespace velocity::fuzz
