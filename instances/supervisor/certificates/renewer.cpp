#include "instances/supervisor/certificates/renewer.h"

#include <random>

#include "core/base/log.h"
#include "tls/context.h"

namespace velocity {
namespace {

// The schedules go by the wall clock, which may be set, and runs on while the machine sleeps.
constexpr std::time_t kLookSecondsMax = 60;

// Let's Encrypt allows an account 300.
constexpr std::size_t kOrdersMax = 250;
constexpr Duration kOrdersPeriod = std::chrono::hours{3};

// What OpenSSL's policy refuses must never reach an instance.
Result<tls::IssuedFacts> examine(const tls::Credential& credential, const std::string& name) {
  const auto tried = tls::Context::create({.hosts = {{{}, credential}}}, {});
  return tried ? tls::read_issued(credential, name) : fail(tried.error());
}

double draw_chance() {
  std::random_device source;
  return std::uniform_real_distribution{}(source);
}

}  // namespace

Renewer::Renewer(uring::Loop& loop, Children& children, std::function<void()> on_issued)
    : loop_{loop},
      children_{children},
      on_issued_{std::move(on_issued)},
      next_look_{loop, [this] { advance(); }},
      conclude_{loop, [this] { conclude(); }} {}

void Renewer::adopt(std::optional<AcmePlan> plan, CertificateBoard& board) {
  const bool keeps_store = plan && plan_ && plan->store == plan_->store;
  plan_ = std::move(plan);
  board_ = &board;
  const auto is_dropped = [&](const auto& entry) {
    return !keeps_store || !std::ranges::binary_search(plan_->domains, entry.first);
  };
  std::erase_if(domains_, is_dropped);
  std::erase_if(certificates_, is_dropped);
  if (conversation_ && !domains_.contains(conversation_->name)) conversation_.reset();

  for (std::size_t row = 0; plan_ && row < plan_->domains.size(); ++row) {
    const std::string& name = plan_->domains[row];
    if (!domains_.contains(name)) domains_.emplace(name, load(name));
    domains_.at(name).row = row;
    domains_.at(name).schedule.shorten_backoff();
    publish(name);
  }
  board.resize(domains_.size());
  if (plan_) next_look_.set_in(Duration::zero());
}

void Renewer::stop() {
  conversation_.reset();
  plan_.reset();
}

Renewer::Domain Renewer::load(const std::string& name) {
  Domain domain;
  const Result<> loaded = plan_->store.read_certificate(name).and_then([&](const tls::Pem& pem) {
    return examine({pem, pem}, name).map([&](const tls::IssuedFacts& facts) {
      certificates_[name] = {pem, pem};
      domain = {RenewalSchedule::of(facts.validity), facts.id};
    });
  });
  if (!loaded && loaded.error().code != ENOENT) {
    log::warning("{}; a new certificate will replace it", loaded.error().message);
  }

  // One that was written for another certificate says nothing about this one.
  const std::optional<RenewalSchedule> stored = plan_->store.read_schedule(name);
  if (stored && stored->ends == domain.schedule.ends) domain.schedule = *stored;
  return domain;
}

// Orders go before questions, and among them the one that has been due longest.
void Renewer::advance() {
  if (!plan_ || conversation_) return;
  const std::time_t now = std::time(nullptr);
  using Due = std::pair<std::time_t, const std::string*>;
  Due next_order{now + kLookSecondsMax, nullptr};
  Due next_question = next_order;
  const bool has_room = may_order();
  for (const auto& [name, domain] : domains_) {
    if (!domain.is_saved) save_certificate(name);
    const std::time_t order_at = domain.schedule.order_at();
    if (has_room && order_at < next_order.first) next_order = {order_at, &name};
    const std::optional<std::time_t> ask_at = domain.schedule.ask_at(now);
    if (ask_at && *ask_at < next_question.first) next_question = {*ask_at, &name};
  }

  if (next_order.first <= now) return order(*next_order.second);
  if (next_question.first <= now) {
    AcmeTask task = plan_->task;
    task.kind = AcmeTask::Kind::kRenewalInfo;
    task.name = *next_question.second;
    return begin(std::move(task), "");
  }
  next_look_.set_in(std::chrono::seconds{std::min(next_order.first, next_question.first) - now});
}

bool Renewer::may_order() {
  while (!recent_orders_.empty() && loop_.now() - recent_orders_.front() > kOrdersPeriod) {
    recent_orders_.pop_front();
  }
  return recent_orders_.size() < kOrdersMax;
}

void Renewer::order(const std::string& name) {
  const RenewalSchedule& schedule = domains_.at(name).schedule;
  AcmeTask task = plan_->task;
  task.name = name;
  task.challenge = schedule.challenge;

  // The order counts as failed until it ends, so that a server which keeps restarting backs off
  // too. This also shows that the certificate can be kept, before it is asked for.
  RenewalSchedule if_cut_off = schedule;
  if_cut_off.note_failure(std::time(nullptr), {"the server stopped during the order"});
  Result<std::string> key =
      plan_->store.open_account()
          .map([&](tls::Pem account) { task.account_key = std::move(account.text); })
          .and_then([&] { return plan_->store.write_schedule(name, if_cut_off); })
          .and_then(tls::make_key);
  Result<std::string> request = key.and_then([&](const std::string& pem) {
    return tls::make_signing_request({"memory", pem}, name);
  });
  if (!request) {
    note_failure(name, {request.error().message});
    return next_look_.set_in(Duration::zero());
  }

  log::info("Ordering a certificate for {} from {}", name, task.directory);
  recent_orders_.push_back(loop_.now());
  task.signing_request = std::move(*request);
  begin(std::move(task), std::move(*key));
}

void Renewer::begin(AcmeTask task, std::string key) {
  task.certificate_id = domains_.at(task.name).certificate_id;
  conversation_ = {task.kind, task.name, std::move(key),
                   std::make_unique<AcmeProcess>(loop_, children_, *plan_->program, task,
                                                 board_->challenge, conclude_)};
}

void Renewer::conclude() {
  if (!conversation_ || !conversation_->process->outcome()) return;
  const Conversation ended = *std::exchange(conversation_, std::nullopt);
  const AcmeProcess::Outcome& outcome = *ended.process->outcome();
  next_look_.set_in(Duration::zero());

  if (ended.kind == AcmeTask::Kind::kRenewalInfo) return conclude_question(ended.name, outcome);
  if (const auto* failure = std::get_if<OrderFailure>(&outcome)) {
    return note_failure(ended.name, *failure);
  }
  const auto* chain = std::get_if<AcmeProcess::Chain>(&outcome);
  const Result<> taken = take_certificate(ended.name, ended.key + (chain ? chain->pem : ""));
  if (!taken) note_failure(ended.name, {taken.error().message});
}

void Renewer::conclude_question(const std::string& name, const AcmeProcess::Outcome& outcome) {
  control::RenewalWindow window;
  if (const auto* suggested = std::get_if<control::RenewalWindow>(&outcome)) window = *suggested;
  if (const auto* failure = std::get_if<OrderFailure>(&outcome)) {
    log::warning("cannot learn when to renew the certificate for {}: {}", name, failure->reason);
    window.retry_after_seconds = failure->retry_after_seconds;
  }
  domains_.at(name).schedule.note_window(std::time(nullptr), window, draw_chance());
  record(name);
}

Result<> Renewer::take_certificate(const std::string& name, const std::string& pem) {
  const tls::Pem both{"the authority's answer", pem};
  const Result<tls::IssuedFacts> facts = examine({both, both}, name);
  if (!facts) return fail(facts.error());
  const std::time_t now = std::time(nullptr);
  const std::string end = tls::describe_time(facts->validity.ends);
  if (facts->validity.ends <= now) {
    return fail("the new certificate expired on {}; is this machine's clock right?", end);
  }

  certificates_[name] = {both, both};
  Domain& domain = domains_.at(name);
  domain.certificate_id = facts->id;
  domain.schedule.note_issued(now, facts->validity);
  save_certificate(name);
  on_issued_();
  record(name);
  log::info("Got a certificate for {}, valid until {}", name, end);
  return {};
}

// One that cannot be saved is served all the same, and tried again at each look.
void Renewer::save_certificate(const std::string& name) {
  const Result<> saved = plan_->store.write_certificate(name, certificates_.at(name).chain.text);
  const bool is_news = std::exchange(domains_.at(name).is_saved, saved.has_value());
  if (!saved && is_news) {
    log::error("a restart would lose the certificate for {}: {}", name, saved.error().message);
  }
}

void Renewer::note_failure(const std::string& name, const OrderFailure& failure) {
  RenewalSchedule& schedule = domains_.at(name).schedule;
  schedule.note_failure(std::time(nullptr), failure);
  record(name);
  log::error("cannot get a certificate for {}: {}; {}the next try is at {}", name, failure.reason,
             certificates_.contains(name) ? "the old one stays in use, and " : "",
             tls::describe_time(schedule.order_at()));
}

void Renewer::record(const std::string& name) {
  publish(name);
  if (auto written = plan_->store.write_schedule(name, domains_.at(name).schedule); !written) {
    log::warning("{}", written.error().message);
  }
}

void Renewer::publish(const std::string& name) {
  const Domain& domain = domains_.at(name);
  const RenewalSchedule& schedule = domain.schedule;
  board_->publish(domain.row, {.name = name,
                               .expires_at = schedule.ends,
                               .order_at = std::max(schedule.order_at(), std::time(nullptr)),
                               .failures = schedule.failures,
                               .last_error = schedule.error});
}

}  // namespace velocity
