#include "instances/supervisor/lifecycle/token_keeper.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include "core/base/log.h"
#include "instances/supervisor/control/token_socket.h"
#include "instances/supervisor/users/accounts.h"

namespace velocity {
namespace {

constexpr const char* kTokenKey = "Q.dashboard.token";
constexpr std::size_t kMadeTokenBytes = 24;
constexpr std::size_t kSafeTokenLength = 16;

void warn_of_unsafe_tokens(const ServerSettings& settings, const std::vector<Identity>& php_users) {
  if (!settings.token.empty() && settings.token.size() < kSafeTokenLength) {
    log::warning("{} is short enough to be guessed; give it {} random characters or more",
                 settings.origin_of(kTokenKey).place, kSafeTokenLength);
  }
  const auto is_in_file = [&](const char* key, const std::string& token) {
    return !token.empty() && settings.origin_of(key).source == Origin::Source::kFile;
  };
  if (!is_in_file(kTokenKey, settings.token) &&
      !is_in_file("Q.dashboard.metricsToken", settings.metrics_token))
    return;
  for (const Identity& user : php_users) {
    if (!can_read(user, settings.config_file)) continue;
    return log::warning("PHP runs as {}, who can read the token in {}; leave that file to root",
                        user.user, settings.config_file);
  }
}

}  // namespace

Result<std::unique_ptr<TokenKeeper>> TokenKeeper::start(uring::Loop& loop) {
  // Workers may be the same user, and must not read the token from this process.
  ::prctl(PR_SET_DUMPABLE, 0);
  std::array<unsigned char, kMadeTokenBytes> random{};
  if (::getentropy(random.data(), random.size()) != 0) return fail_errno("cannot make a token");
  auto keeper = std::make_unique<TokenKeeper>(fmt::format("{:02x}", fmt::join(random, "")));

  const auto tell = [&token = keeper->in_force_](const Caller& caller, std::string_view) {
    if (token.empty()) return caller.answer(fail("the server is still starting"));
    caller.answer(token);
  };
  // Any user can take the name first, which must not keep the site down.
  if (auto listener = listen_for_token_requests()) {
    keeper->socket_.emplace(loop, std::move(*listener),
                            ControlSocket::Handlers{{kTokenRequest, tell}});
  } else {
    log::warning("velocity token will not work: {}", listener.error().message);
  }
  return keeper;
}

void TokenKeeper::complete(Plan& plan) const {
  warn_of_unsafe_tokens(plan.settings, plan.php_users);
  if (plan.settings.token.empty()) plan.edge.config.settings.token = made_;
}

std::string TokenKeeper::describe(const ServerSettings& settings) const {
  if (!settings.token.empty()) return "from " + settings.origin_of(kTokenKey).place;
  return fmt::format("random; to see it, run velocity token --process={}", ::getpid());
}

}  // namespace velocity
