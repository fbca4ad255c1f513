#include "instances/supervisor/lifecycle/reload.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/log.h"
#include "instances/shared/config/encoding.h"
#include "instances/supervisor/users/writable_owners.h"

namespace velocity {
namespace {

constexpr std::size_t kNamedFailuresMax = 20;

bool same_user(const Identity& one, const Identity& other) {
  return one.uid == other.uid && one.gid == other.gid;
}

std::vector<std::optional<uid_t>> serving_users(Server& server, const Settings& settings) {
  std::vector<std::optional<uid_t>> users;
  for (const ApplicationSettings& each : settings.applications) {
    std::optional<uid_t>& user = users.emplace_back();
    const Application* application = server.find(each.name);
    if (application != nullptr && application->release()) {
      user = application->release()->plan().identity().uid;
    }
  }
  return users;
}

// Instances name a request's site to PHP by its number.
bool same_sites(const ApplicationSettings& one, const ApplicationSettings& other) {
  const auto same_host = [](const Host& first, const Host& second) {
    return first.site == second.site && first.names == second.names;
  };
  return (one.sites.size() == 1 && other.sites.size() == 1) ||
         std::ranges::equal(one.hosts, other.hosts, same_host);
}

// A reload of a thousand sleeping applications would otherwise log as many lines.
bool is_news(const Release& release, const Release* old) {
  return old == nullptr || release.php() != Release::Php::kAsleep || !release.plan().sleeps() ||
         old->plan().release.paths.root != release.plan().release.paths.root ||
         !same_user(old->plan().identity(), release.plan().identity());
}

Result<Fit> fit_for(const Server& server, const std::vector<const ApplicationPlan*>& plans) {
  return fit_instance(needs_of(plans, server.context()), server.edge()->config().settings,
                      read_machine(0));
}

// With `plan` in place of its application's.
Result<Fit> fit_with(const Server& server, const ApplicationPlan& plan) {
  std::vector<const ApplicationPlan*> plans{&plan};
  for (const Application* other : server.applications()) {
    if (other->release() && other->name() != plan.name())
      plans.push_back(&other->release()->plan());
  }
  return fit_for(server, plans);
}

// Takes back the descriptors that were set aside for a pool that did not come to serve.
void refit(const Server& server) {
  std::vector<const ApplicationPlan*> plans;
  for (const Application* application : server.applications()) {
    if (!application->release()) return;  // It is tried again, and will need its share.
    plans.push_back(&application->release()->plan());
  }
  if (auto fit = fit_for(server, plans)) server.edge()->set_fit(std::move(*fit));
}

}  // namespace

Result<std::unique_ptr<Reload>> Reload::of_server(Server& server, Settings settings,
                                                  std::function<Result<>()> before_serving) {
  auto plan = server.plan(std::move(settings));
  if (!plan) return fail(plan.error());
  auto reload = std::make_unique<Reload>(server);
  reload->before_serving_ = std::move(before_serving);
  const EdgePlan& wanted = reload->plan_.emplace(std::move(*plan)).edge;
  for (const PlannedApplication& planned : reload->plan_->applications) {
    if (planned.plan)
      reload->longest_ = std::max(reload->longest_, 2 * trial_limit(planned.plan->zygote));
  }

  Edge* edge = server.edge();
  if (edge == nullptr || !edge->can_adopt(wanted)) {
    const Result<> begun = reload->begin_new_edge();
    if (begun) return reload;
    for (Deploy& deploy : reload->deploys_) reload->give_up(deploy);
    reload.reset();
    server.keep_edge();
    return fail(begun.error());
  }

  auto renewal = edge->prepare(wanted, edge);
  if (!renewal) return fail(renewal.error());
  reload->renewal_ = std::move(*renewal);
  edge->set_fit(wanted.fit);
  reload->begin_deploys();
  return reload;
}

Result<std::unique_ptr<Reload>> Reload::of_application(Server& server, Settings settings,
                                                       const std::string& name) {
  const auto found = std::ranges::find(settings.applications, name, &ApplicationSettings::name);
  Application* application = server.find(name);
  if (application == nullptr || found == settings.applications.end()) {
    return fail(
        "adding or removing an application takes new instances; run velocity reload without --app");
  }

  // The old rules may not be safe for the new code.
  Edge& edge = *server.edge();
  if (encode_config(edge_part_of(*found)) !=
      encode_config(edge.config().applications[*edge.index_of(name)])) {
    return fail(
        "its names, rules, cache or log have changed, which takes new instances; run velocity "
        "reload without --app");
  }

  if (edge.config().isolates) assign_top_level_writable(settings, serving_users(server, settings));
  const auto shared = std::make_shared<const ApplicationSettings>(std::move(*found));
  auto reload = std::make_unique<Reload>(server);
  const Result<> begun = server.plan(shared).and_then([&](ApplicationPlan plan) {
    reload->longest_ = trial_limit(plan.zygote);
    return fit_with(server, plan).and_then([&](Fit fit) {
      edge.set_fit(std::move(fit));
      return reload->begin_deploy(*application, std::move(plan), edge, /*on_trial=*/true);
    });
  });
  if (begun) return reload;
  application->note_failure(shared, begun.error());
  refit(server);
  return fail(begun.error());
}

bool Reload::deploys(const std::string& application) const {
  return std::ranges::any_of(
      deploys_, [&](const Deploy& deploy) { return deploy.application.name() == application; });
}

std::optional<Result<>> Reload::advance() {
  if (new_edge_) {
    std::optional<Result<>> replaced = advance_new_edge();
    if (!replaced) return std::nullopt;
    if (!*replaced) {
      for (Deploy& deploy : deploys_) give_up(deploy);
      deploys_.clear();
      new_edge_.reset();
      server_.keep_edge();
      return replaced;
    }
  }

  Edge& edge = *server_.edge();
  for (auto deploy = deploys_.begin(); deploy != deploys_.end();) {
    const std::optional<Result<>> verdict = deploy->verdict();
    if (verdict && *verdict) commit(*deploy, edge);
    if (verdict && !*verdict) {
      note_failure(deploy->application, deploy->release->plan().settings, verdict->error());
      give_up(*deploy);
    }
    deploy = verdict ? deploys_.erase(deploy) : std::next(deploy);
  }
  if (!deploys_.empty()) return std::nullopt;

  if (!sync_) {
    conclude();
    // New instances get their listeners after all else, so there is nothing to wait for.
    sync_ = renewal_ || has_switched_in_service_ ? edge.sync() : 0;
  }
  if (!edge.has_synced(*sync_)) return std::nullopt;
  if (plan_ && has_changed_ && !std::exchange(has_announced_, true)) server_.announce();
  // While an old instance accepts, the caller's next request could still meet the old code.
  if (server_.is_handing_over()) return std::nullopt;
  return outcome();
}

// New instances

Result<> Reload::begin_new_edge() {
  auto edge = server_.start_edge(*plan_);
  if (!edge) return fail(edge.error());
  new_edge_ = std::move(*edge);

  for (PlannedApplication& planned : plan_->applications) {
    if (!is_tied_to_edge(planned)) continue;
    Application& application = server_.application_for(planned.settings);
    Result<> begun = std::move(planned.plan).and_then([&](ApplicationPlan plan) {
      const bool on_trial = needs_trial(application, plan);
      return begin_deploy(application, std::move(plan), *new_edge_, on_trial);
    });
    if (!begun && plan_->context.is_only) return begun;
    if (!begun) return fail("{}: {}", application.name(), begun.error().message);
  }
  return {};
}

// The new rules may not be safe for its old root, nor the new instances able to read as its old
// user.
bool Reload::is_tied_to_edge(const PlannedApplication& planned) const {
  if (plan_->context.is_only) return true;
  const Application* application = server_.find(planned.settings->name);
  if (application == nullptr || !application->release()) return false;

  // Its old group may be one that others now share, or its links be followed as another user.
  const ApplicationPlan& old = application->release()->plan();
  const EdgeConfig& edge = new_edge_->config();
  if (old.context.isolates != edge.isolates) return true;
  if ((old.identity().uid == edge.identity.uid) == edge.isolates) return true;
  return application->settings()->root != planned.settings->root ||
         !same_sites(*application->settings(), *planned.settings) ||
         (planned.plan && !same_user(planned.plan->identity(), old.identity()));
}

std::optional<Result<>> Reload::advance_new_edge() {
  bool is_ready = new_edge_->state() == Edge::State::kReady;
  for (const Deploy& deploy : deploys_) {
    const std::optional<Result<>> verdict = deploy.verdict();
    is_ready &= verdict.has_value();
    if (!verdict || *verdict) continue;
    deploy.application.note_failure(deploy.release->plan().settings, verdict->error());
    return plan_->context.is_only
               ? *verdict
               : fail("{}: {}", deploy.application.name(), verdict->error().message);
  }
  if (new_edge_->state() == Edge::State::kFailed) return fail(new_edge_->failure());
  if (!is_ready) return std::nullopt;

  Result<> opened =
      before_serving_().and_then([this] { return server_.open_listeners(*new_edge_, *plan_); });
  if (!opened) return opened;

  for (const PlannedApplication& planned : plan_->applications)
    server_.application_for(planned.settings);
  std::erase_if(plan_->applications, [this](const PlannedApplication& planned) {
    return deploys(planned.settings->name);
  });
  for (const Deploy& deploy : deploys_) commit(deploy, *new_edge_);
  deploys_.clear();

  // Those that need no trial are in place before the first request. The others have old releases.
  Edge& edge = *new_edge_;
  begin_deploys();
  std::erase_if(deploys_, [&](const Deploy& deploy) {
    if (!deploy.trial) commit(deploy, edge);
    return !deploy.trial;
  });
  server_.replace_edge(std::move(new_edge_), *plan_);
  has_changed_ = true;
  return opened;
}

// Deploys

// Nothing is lost without one if no PHP runs now and no health check is to judge new code.
bool Reload::needs_trial(const Application& application, const ApplicationPlan& plan) const {
  if (plan.context.is_only) return true;
  if (!application.release()) return false;
  const Release& old = *application.release();
  const bool has_new_code = old.plan().release.paths.root != plan.release.paths.root;
  return old.php() != Release::Php::kAsleep || !plan.sleeps() ||
         (has_new_code && !plan.release.health.path.empty());
}

void Reload::begin_deploys() {
  Edge& edge = new_edge_ ? *new_edge_ : *server_.edge();
  for (PlannedApplication& planned : std::exchange(plan_->applications, {})) {
    Application& application = server_.application_for(planned.settings);
    const Result<> begun = std::move(planned.plan).and_then([&](ApplicationPlan plan) {
      const bool on_trial = needs_trial(application, plan);
      return begin_deploy(application, std::move(plan), edge, on_trial);
    });
    if (!begun) note_failure(application, planned.settings, begun.error());
  }
}

Result<> Reload::begin_deploy(Application& application, ApplicationPlan plan, Edge& edge,
                              bool on_trial) {
  auto release = application.make_candidate(std::move(plan));
  if (!release) return fail(release.error());
  Deploy& deploy = deploys_.emplace_back(Deploy{application, std::move(*release)});
  // At the first start there is nothing better to go on with, and a database may come up late.
  if (on_trial) {
    deploy.trial = std::make_unique<ReleaseTrial>(server_.loop(), edge, deploy.release,
                                                  !is_first_start_, server_.on_change());
  }
  return {};
}

void Reload::commit(const Deploy& deploy, Edge& edge) {
  const ApplicationPlan& plan = deploy.release->plan();
  const log::ApplicationScope scope{plan.label()};
  // The only application is told of with the rest of the server.
  if (!plan_ ||
      (!plan.context.is_only && is_news(*deploy.release, deploy.application.release().get()))) {
    log::info("Serving {} as {}:{} ({})", plan.release.paths.root, plan.identity().user,
              plan.identity().group, plan.identity_origin);
    if (deploy.release->php() == Release::Php::kAwake) {
      for (const std::string& line : deploy.release->describe()) log::info("{}", line);
    }
  }
  has_switched_in_service_ |= edge.in_service();
  server_.commit(deploy.application, deploy.release, edge);
  has_changed_ = true;
}

void Reload::give_up(Deploy& deploy) {
  deploy.trial.reset();
  const std::shared_ptr<Release>& old = deploy.application.release();
  if (old && !same_user(old->plan().identity(), deploy.release->plan().identity()))
    deploy.application.take_back_writable();
}

void Reload::note_failure(Application& application,
                          const std::shared_ptr<const ApplicationSettings>& settings,
                          const Error& error) {
  application.note_failure(settings, error);
  failures_.emplace_back(application.name(), error);
  if (!plan_ || plan_->context.is_only) return;  // The outcome is logged.

  const log::ApplicationScope scope{application.name()};
  log::error("{}: {}",
             application.release() ? "its old release goes on"
                                   : "requests get 503 until it starts, which is tried again",
             error.message);
}

void Reload::conclude() {
  if (renewal_ && (has_changed_ || !plan_->context.is_only)) {
    server_.adopt_domains(*plan_, *server_.edge());
    server_.edge()->adopt(std::move(plan_->edge), std::move(*renewal_));
    server_.adopt(*plan_);
    has_changed_ = true;
  }
  if (!plan_ || !failures_.empty()) refit(server_);
  if (has_changed_ && !is_first_start_) server_.count_reload();
}

Result<> Reload::outcome() const {
  if (failures_.empty() || is_first_start_) return {};
  if (!plan_ || plan_->context.is_only) return fail(failures_.front().second);

  std::vector<std::string> named;
  for (const auto& [application, error] :
       std::span{failures_}.first(std::min(failures_.size(), kNamedFailuresMax))) {
    named.push_back(fmt::format("{}: {}", application, error.message));
  }
  if (failures_.size() > named.size())
    named.push_back(
        fmt::format("and {} more, which the log names", failures_.size() - named.size()));
  return fail("{}", fmt::join(named, "; "));
}

}  // namespace velocity
