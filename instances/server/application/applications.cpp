#include "instances/server/application/applications.h"

#include <algorithm>

#include "core/system/files.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/site/server_answers.h"
#include "instances/shared/config/encoding.h"

namespace velocity::server {
namespace {

constexpr Duration kUnusedDirectoriesLifetime = std::chrono::seconds{30};

}  // namespace

Applications::Applications(uring::Loop& loop, const EdgeConfig& config,
                           uring::LoopChannel& supervisor, Scoreboard::Writer& scoreboard,
                           OwnRoutes& own_routes, const cpu_set_t& worker_cpus)
    : sweep_{loop, [this] { sweep(); }},
      services_{loop,
                config,
                supervisor,
                scoreboard,
                config.settings.admin_listen.empty() ? &own_routes : nullptr,
                worker_cpus,
                sweep_},
      hosts_{config},
      applications_(config.applications.size()),
      post_bytes_(config.applications.size()) {}

Screening Applications::screen(Exchange& exchange, const std::weak_ptr<Retry>& retry) {
  const std::optional<SiteAddress> address = hosts_.find(exchange.request().host);
  if (!address || !is_for_site(exchange.request(), services_.own_routes, path_))
    return Screening::kPassed;
  exchange.record().application = address->application;
  return application(address->application).screen(exchange, address->site, path_, retry);
}

void Applications::handle(Exchange& exchange) {
  const EdgeConfig& config = services_.config;
  const std::optional<SiteAddress> address = hosts_.find(exchange.request().host);
  const SiteSettings& site = address
                                 ? config.applications[address->application].sites[address->site]
                                 : config.unknown_hosts;
  if (address) exchange.record().application = address->application;

  if (answer_for_server(exchange, site, services_.own_routes, path_)) return;
  if (!address) return answer_status(with_site_fields(site, exchange), 404);
  application(address->application).handle(exchange, address->site, path_);
}

// A head that is too bad to name a host is nobody's.
void Applications::attribute(Exchange& exchange) {
  const std::string_view host = exchange.request().host;
  if (host.empty()) return;
  if (const auto address = hosts_.find(host)) exchange.record().application = address->application;
}

std::string_view Applications::label_of(const RequestRecord& record) const {
  if (record.application == kNoApplication) return {};
  return services_.label_of(services_.config.applications[record.application]);
}

Application& Applications::application(std::uint32_t index) {
  std::unique_ptr<Application>& made = applications_.at(index);
  if (!made) made = std::make_unique<Application>(services_, index);
  return *made;
}

bool Applications::can_serve() const {
  if (services_.has_several_applications()) return true;
  const Release* serving = applications_.front() ? applications_.front()->release() : nullptr;
  return serving == nullptr || serving->can_serve();
}

// Each may hold a socket, and some of those must be left for requests that need no worker.
void Applications::set_capacity(const control::Capacity& capacity) {
  services_.proxy.set_requests_max(capacity.connections);
  services_.pending_max =
      std::min(limit_or_all(4 * capacity.connections), limit_or_all(capacity.sockets) / 4 * 3);
}

// Releases

Result<> Applications::hear(const control::Message& message, Fd descriptor) {
  if (const auto* order = std::get_if<control::Install>(&message))
    return install(*order, descriptor);

  const auto* unavailable = std::get_if<control::Unavailable>(&message);
  if (const auto* order = std::get_if<control::Switch>(&message)) {
    switch_release(*order);
  } else if (unavailable != nullptr && unavailable->release == 0) {
    application(unavailable->application)
        .refuse_waiting("this site has not started, and is tried again");
  } else if (control::release_of(message) == 0) {
    for (const auto& [id, release] : releases_) release->hear(message, {});
  } else if (const auto found = releases_.find(control::release_of(message));
             found != releases_.end()) {
    return hear_of(*found->second, message, std::move(descriptor));
  }
  return {};
}

Result<> Applications::install(const control::Install& order, const Fd& file) {
  if (!file) return fail("an instance has no descriptor left for a release");
  return read_all(file.borrow())
      .and_then(decode_config<ReleaseConfig>)
      .map([&](ReleaseConfig config) {
        const auto& release = releases_[order.release] =
            std::make_shared<Release>(services_, order, std::move(config));
        if (on_stopped_) release->stop_pool();
      });
}

void Applications::switch_release(const control::Switch& order) {
  Release* release = order.release == 0 ? nullptr : releases_.at(order.release).get();
  application(order.application).switch_to(release);
  if (release == nullptr) return;
  note_post_bytes(*release);
  limit_open_directories();
}

Result<> Applications::hear_of(Release& release, const control::Message& message, Fd descriptor) {
  if (const auto* directory = std::get_if<control::Directory>(&message)) {
    if (!release.take_directory(directory->index, std::move(descriptor))) return {};
    application(release.application()).resume();
    limit_open_directories();
    return {};
  }

  const bool attaches = std::holds_alternative<control::Attach>(message);
  if (attaches && !descriptor) return fail("an instance has no descriptor left for a new zygote");
  release.hear(message, std::move(descriptor));
  if (attaches) note_post_bytes(release);
  if (std::holds_alternative<control::Cut>(message) &&
      release.stage() == Release::Stage::kCandidate)
    release.drain();
  return {};
}

void Applications::note_post_bytes(const Release& release) {
  if (release.stage() != Release::Stage::kServing || release.post_bytes_max() == 0) return;
  post_bytes_[release.application()] = release.post_bytes_max();
  post_bytes_max_ = std::ranges::max(post_bytes_);
}

// A crawler may ask a thousand sleeping sites for robots.txt.
void Applications::limit_open_directories() {
  if (!services_.config.isolates) return;
  Release* idlest = nullptr;
  unsigned open = 0;
  for (const auto& [id, release] : releases_) {
    if (!release->can_close_directories()) continue;
    ++open;
    if (idlest == nullptr || release->used_at() < idlest->used_at()) idlest = release.get();
  }
  if (open > kOpenSleepersMax) idlest->close_directories();
}

// Tidying and ending

void Applications::keep_house() {
  const Time now = services_.loop.now();
  services_.files.drop_expired(now);
  for (const std::unique_ptr<Application>& each : applications_) {
    if (each) each->keep_house();
  }
  for (const auto& [id, release] : releases_) {
    if (release->can_close_directories() && now > release->used_at() + kUnusedDirectoriesLifetime)
      release->close_directories();
  }
  sweep_.schedule();
}

void Applications::trim_pools() {
  for (const auto& [id, release] : releases_) release->trim_pool();
}

void Applications::stop(std::function<void()> on_stopped) {
  on_stopped_ = std::move(on_stopped);
  for (const auto& [id, release] : releases_) release->stop_pool();
  sweep_.schedule();
}

// A request that waits in the cache may still need its release.
void Applications::sweep() {
  std::erase_if(releases_, [](const auto& entry) {
    const std::shared_ptr<Release>& release = entry.second;
    return release->stage() == Release::Stage::kDraining && !release->has_pool() &&
           release.use_count() == 1;
  });
  const auto has_pool = [](const auto& entry) { return entry.second->has_pool(); };
  const auto has_waiting = [](const auto& each) { return each && each->has_waiting(); };
  if (on_stopped_ && std::ranges::none_of(releases_, has_pool) &&
      std::ranges::none_of(applications_, has_waiting)) {
    on_stopped_();
  }
}

}  // namespace velocity::server
