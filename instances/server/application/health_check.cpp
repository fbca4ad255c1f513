#include "instances/server/application/health_check.h"

namespace velocity {
namespace {

constexpr std::uint16_t kHttpPort = 80;

}  // namespace

HealthCheck::HealthCheck(uring::Loop& loop, const ReleaseConfig& config, Handler& handler,
                         OnVerdict on_verdict)
    : request_{.method = "GET",
               .target = config.health.path,
               .host = config.health.host,
               .fields = {{"Host", config.health.host},
                          {"User-Agent", "velocity-health-check"},
                          {"Accept", "*/*"}}},
      is_inherited_{config.health.is_inherited},
      endpoints_{.remote = {"127.0.0.1"}, .local = {"127.0.0.1", kHttpPort}},
      wait_{config.pool.settings.request_timeout > Duration::zero()
                ? std::min(config.pool.settings.request_timeout, kWaitMax)
                : kWaitMax},
      on_verdict_{std::move(on_verdict)},
      ask_{loop, [this, &handler] { handler.handle(*this); }},
      advance_{loop, [this] { advance(); }},
      limit_{loop, [this] { give_up(); }} {
  ask_.schedule();
  limit_.set_in(wait_);
}

// A release that has failed waits for its pool, but not for an upstream.
HealthCheck::~HealthCheck() {
  if (responder_ != nullptr) responder_->on_abort();
}

void HealthCheck::start(const ResponseHead& head) { status_ = head.status; }

// As from a socket, it comes back outside the lender's own call.
void HealthCheck::write(Loan loan) {
  loans_.push_back(std::move(loan));
  advance_.schedule();
}

void HealthCheck::finish() {
  if (status_ / 100 == 2 || (is_inherited_ && status_ < 500)) return conclude({});
  conclude(fail("answered {} {}", status_, reason_phrase(status_)));
}

void HealthCheck::give_up() {
  if (responder_ != nullptr) responder_->on_abort();
  conclude(fail("did not answer within {} s", in_seconds(wait_)));
}

void HealthCheck::conclude(const Result<>& verdict) {
  responder_ = nullptr;
  limit_.cancel();
  verdict_ = verdict.map_error([this](const Error& error) {
    return Error{fmt::format("{} (Q.webserver.health.path) {}", request_.target, error.message)};
  });
  advance_.schedule();
}

void HealthCheck::advance() {
  for (std::deque<Loan> due = std::exchange(loans_, {}); !due.empty();) due.pop_front();
  if (verdict_ && on_verdict_) std::exchange(on_verdict_, nullptr)(*verdict_);
}

}  // namespace velocity
