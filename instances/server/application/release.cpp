#include "instances/server/application/release.h"

#include "instances/server/exchange/answers.h"
#include "instances/server/site/server_answers.h"

namespace velocity::server {
namespace {

constexpr Duration kDrainReportInterval = std::chrono::milliseconds{250};
constexpr std::string_view kPhpUnavailable =
    "PHP has not started for this site, and is tried again";

}  // namespace

Release::Release(Services& services, const control::Install& order, ReleaseConfig config)
    : services_{services},
      id_{order.release},
      application_{order.application},
      edge_part_{services.config.applications.at(order.application)},
      config_{std::move(config)},
      sites_(edge_part_.sites.size()),
      used_at_{services.loop.now()},
      workers_{config_.pool.settings.workers},
      sweep_{services.loop,
             [this] {
               stopped_pools_.clear();
               services_.on_pool_ended.schedule();
             }},
      idle_limit_{services.loop, [this] { on_idle_limit(); }},
      drain_report_{services.loop, [this] { report_drain(); }} {
  site_services_.hub = services.hubs.find(application_);
  using enum control::Install::Start;
  if (order.start == kAtOnce) start_pool(nullptr);
  if (order.start == kOnTrial || order.start == kOnCheckedTrial) {
    start_pool([this, checks = order.start == kOnCheckedTrial](const Result<>& filled) {
      on_filled(filled, checks);
    });
  }
}

Release::~Release() {
  health_check_.reset();  // Its responder may be in the pool.
  services_.supervisor.send(control::Uninstalled{id_});
}

bool Release::can_serve() const {
  return !pool_ || pool_->can_serve() ||
         (php_ == Php::kWaking && config_.idle_timeout != Duration::zero());
}

// Stages

void Release::on_filled(const Result<>& filled, bool checks_health) {
  if (!filled || !checks_health) return end_trial(filled);
  health_check_.emplace(services_.loop, config_, static_cast<Handler&>(*this),
                        [this](const Result<>& passed) { end_trial(passed); });
}

void Release::handle(Exchange& exchange) {
  const log::ApplicationScope scope{services_.label_of(edge_part_)};
  std::string path;
  if (answer_for_server(exchange, edge_part_.sites.front(), services_.own_routes, path)) return;
  exchange.record().clearance = Clearance::kExempt;
  [[maybe_unused]] const PasswordCheck* check = site(0).handle(exchange, path);
  assert(check == nullptr);
}

void Release::end_trial(const Result<>& verdict) {
  services_.supervisor.send(
      control::TrialEnded{id_, control::Text<2048>{verdict ? "" : verdict.error().message}});
}

void Release::serve(cache::ResponseCache* cache) {
  stage_ = Stage::kServing;
  if (pool_) pool_->show_stage(stage_);
  site_services_.cache = cache;
  idle_limit_.set(deadline_after(services_.loop.now(), config_.idle_timeout));
  on_pool_change();
}

void Release::drain() {
  const bool has_served = std::exchange(stage_, Stage::kDraining) == Stage::kServing;
  if (pool_) pool_->show_stage(stage_);
  stop_pool();
  on_pool_change();
  if (has_served) report_drain();
  services_.on_pool_ended.schedule();
}

void Release::report_drain() {
  if (!pool_) return;
  const PoolPolicy& pool = pool_->figures();
  if (pool.busy() + pool.pending() > 0)
    services_.supervisor.send(control::Draining{id_, pool.busy(), pool.pending()});
  drain_report_.set_in(kDrainReportInterval);
}

// Files

bool Release::has_directories() {
  used_at_ = services_.loop.now();
  const Directories::State state = directories_.check(used_at_);
  if (state == Directories::State::kClosed) {
    directories_.note_asked();
    services_.supervisor.send(control::OpenDirectories{id_});
  }
  return state == Directories::State::kOpen;
}

bool Release::take_directory(std::size_t index, Fd descriptor) {
  return directories_.take(index, std::move(descriptor), services_.loop.now());
}

bool Release::can_close_directories() const {
  return stage_ == Stage::kServing && !pool_ && directories_.holds_descriptors();
}

Site& Release::site(std::uint16_t index) {
  if (!sites_[index])
    sites_[index] = std::make_unique<Site>(edge_part_.sites[index], index, site_services_);
  return *sites_[index];
}

// The pool

void Release::run(Exchange& exchange, const Script& script) {
  idle_limit_.set(deadline_after(services_.loop.now(), config_.idle_timeout));
  if (!pool_) {
    start_pool(nullptr);
    if (is_ending_) stop_pool();
  } else if (pool_->figures().stops() && !is_ending_) {
    // It was falling asleep. A pool that stops keeps no idle worker, however long traffic lasts.
    pool_->resume();
    pool_->resize(workers_);
  }

  if (php_ == Php::kUnavailable && !pool_->can_serve())
    return answer_status(exchange, 503, kPhpUnavailable);
  if (has_used_its_queue()) {
    constexpr std::string_view kCause =
        "this site has its share of the requests that may wait for a worker";
    const log::ApplicationScope scope{services_.label_of(edge_part_)};
    if (refusal_lines_.allows(services_.loop.now()))
      log::warning("refusing requests: {}{}", kCause, request_tag(exchange.id()));
    return answer_status(exchange, 503, kCause);
  }
  pool_->run(exchange, script);
  if (pool_->figures().awaited() > pool_->figures().idle()) on_pool_change();
}

// A queue may be as long as the room that is left, so that some is always left for the others.
bool Release::has_used_its_queue() const {
  if (!services_.has_several_applications() || config_.pool.settings.max_pending) return false;
  const unsigned taken = std::min(services_.pending_max, services_.pools.awaited());
  const unsigned coming = workers_ - std::min(workers_, pool_->figures().busy());
  return pool_->figures().awaited() >= coming + (services_.pending_max - taken);
}

void Release::start_pool(Pool::OnFilled on_filled) {
  pool_ = std::make_unique<Pool>(services_.loop, config_.pool, services_.supervisor,
                                 services_.scoreboard,
                                 Pool::Options{.release = id_,
                                               .application = services_.label_of(edge_part_),
                                               .application_index = application_,
                                               .pending_max = services_.pending_max,
                                               .cpus = services_.worker_cpus,
                                               .on_filled = std::move(on_filled),
                                               .on_change = [this] { on_pool_change(); }});
  pool_->show_stage(stage_);
  php_ = Php::kWaking;
  services_.supervisor.send(control::Wake{id_});
}

void Release::on_idle_limit() {
  if (!pool_ || stage_ != Stage::kServing) return;
  if (pool_->figures().busy() + pool_->figures().pending() == 0)
    return pool_->stop([this] { on_pool_stopped(); });
  idle_limit_.set_in(config_.idle_timeout);
}

// One download can keep an instance for hours, and its successor has a whole pool too. The spare
// worker is for a request that is still arriving.
void Release::trim_pool() {
  if (pool_)
    pool_->resize(std::min(pool_->figures().busy() + pool_->figures().pending() + 1, workers_));
}

void Release::stop_pool() {
  is_ending_ = true;
  if (pool_) pool_->stop([this] { on_pool_stopped(); });
}

void Release::on_pool_stopped() {
  stopped_pools_.push_back(std::move(pool_));
  sweep_.schedule();
  on_pool_change();
  services_.supervisor.send(control::Sleep{id_, is_ending_ ? 0U : 1U});
}

void Release::on_pool_change() {
  PoolFigures figures;
  if (pool_ && stage_ != Stage::kCandidate) {
    const PoolPolicy& pool = pool_->figures();
    if (php_ == Php::kUnavailable && pool.pending() > 0 && !pool_->can_serve())
      pool_->refuse_waiting(kPhpUnavailable);
    const unsigned workers = pool.busy() + pool.idle();
    figures = stage_ == Stage::kDraining ? PoolFigures{.draining = workers}
                                         : PoolFigures{.busy = pool.busy(),
                                                       .idle = pool.idle(),
                                                       .starting = pool.starting(),
                                                       .size = pool.limits().size,
                                                       .empty_pools = workers == 0 ? 1U : 0U};
    figures.pending = pool.pending();
    figures.awaited = pool.awaited();
  }
  services_.pools.replace(counted_, figures, services_.scoreboard.application(application_),
                          services_.loop.now());
}

void Release::hear(const control::Message& message, Fd descriptor) {
  if (!pool_) return;
  if (const auto* attach = std::get_if<control::Attach>(&message)) {
    php_ = Php::kAttached;
    post_bytes_max_ = attach->post_bytes_max;
    pool_->resize(workers_ = attach->workers);
    pool_->attach(attach->generation, std::move(descriptor));
  } else if (const auto* resize = std::get_if<control::Resize>(&message)) {
    pool_->resize(workers_ = resize->workers);
  } else if (const auto* recycle = std::get_if<control::Recycle>(&message)) {
    pool_->recycle(recycle->pid);
  } else if (std::holds_alternative<control::Unavailable>(message)) {
    php_ = Php::kUnavailable;
    on_pool_change();
  } else if (const auto* cut = std::get_if<control::Cut>(&message)) {
    pool_->cut(cut->cause.view());
  } else {
    pool_->hear(message);
  }
}

}  // namespace velocity::server
