#include "instances/supervisor/lifecycle/server.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/protocol/memory_file.h"
#include "instances/supervisor/files/writable.h"
#include "instances/supervisor/lifecycle/server_facts.h"
#include "instances/supervisor/lifecycle/steering.h"

namespace velocity {
namespace {

// Below the second between two calls of publish().
constexpr Duration kSurveyInterval = std::chrono::milliseconds{900};

Result<> hand_over_to_instances(const EdgeConfig& config, const std::string& pid_file) {
  return hand_over_writable(writable_directories(config.settings), config.identity, pid_file);
}

}  // namespace

Server::Server(uring::Loop& loop, Children& children, uring::Task& on_change)
    : services_{.loop = loop,
                .children = children,
                .on_change = on_change,
                .may_ask_operator = true},
      renewer_{loop, children, [this] { edge_->hand_new_keys(); }},
      cluster_{loop, children, on_change},
      retry_{loop, [this] { retry_failed(); }} {}

void Server::advance() {
  const auto has_ended = [](const auto& old) { return old->state() == Edge::State::kEnded; };
  if (draining_.remove_if(has_ended) > 0) refresh_watcher();
  if (is_handing_over_ && std::ranges::none_of(draining_, &Edge::accepts)) {
    // An old instance may have been woken for a connection that it did not take.
    is_handing_over_ = false;
    edge_->broadcast(control::AcceptingEnded{});
  }
  std::erase_if(retired_, [this](const std::string& name) {
    return applications_.at(name).jobs_have_ended() && applications_.erase(name) > 0;
  });
  if (is_stopping_ && has_finished_serving()) cluster_.stop();
}

std::vector<Edge*> Server::edges() const {
  std::vector<Edge*> all;
  if (edge_) all.push_back(edge_.get());
  for (const auto& old : draining_) all.push_back(old.get());
  return all;
}

// Applications

std::vector<const Application*> Server::applications() const {
  std::vector<const Application*> all;
  if (!edge_) return all;
  for (const EdgeApplication& each : edge_->config().applications)
    all.push_back(&applications_.at(each.name));
  return all;
}

Application* Server::find(const std::string& name) {
  return edge_ && edge_->index_of(name) ? &applications_.at(name) : nullptr;
}

Application& Server::application_for(const std::shared_ptr<const ApplicationSettings>& settings) {
  retired_.erase(settings->name);
  return applications_.try_emplace(settings->name, services_, settings).first->second;
}

void Server::commit(Application& application, const std::shared_ptr<Release>& release, Edge& edge) {
  const EdgePlan& plan = edge.plan();
  const Time deadline =
      plan.limits_drains ? deadline_after(loop().now(), plan.stop.stop_timeout) : kNever;
  // First, so that the release's first answers show its jobs and its root.
  application.commit(release, deadline, edge.scoreboard().background());
  publish(application.name(), edge);
  edge.switch_to(release);
}

void Server::retire_unserved() {
  for (auto& [name, application] : applications_) {
    if ((!edge_ || !edge_->index_of(name)) && retired_.insert(name).second) application.retire();
  }
  on_change().schedule();
}

// Such as one whose root lies on a file system that was mounted late.
void Server::retry_failed() {
  for (const EdgeApplication& each : edge_->config().applications) {
    Application& application = applications_.at(each.name);
    if (application.release()) continue;

    const log::ApplicationScope scope{each.name};
    const auto release = plan(application.settings()).and_then([&](ApplicationPlan planned) {
      return application.make_candidate(std::move(planned));
    });
    if (release) {
      log::info("Serving {}, at last", (*release)->plan().release.paths.root);
      commit(application, *release, *edge_);
      continue;
    }
    if (release.error().message != application.deploy_error())
      log::error("{}", release.error().message);
    application.note_failure(application.settings(), release.error());
    if (retry_.deadline() == kNever) retry_.set_in(backoff_.next(loop().now()));
  }
}

// Plans

Result<Plan> Server::plan(Settings settings) {
  Serving serving;
  serving.identity_of = [this](const std::string& name) -> const Identity* {
    const Application* application = find(name);
    return application != nullptr && application->release()
               ? &application->release()->plan().identity()
               : nullptr;
  };
  if (edge_ && edge_->plan().https) serving.https = &*edge_->plan().https;
  Result<Plan> planned = make_plan(std::move(settings), serving);
  if (!planned) return planned;
  if (planned->acme) {
    if (auto opened = planned->acme->store.open_account(); !opened) return fail(opened.error());
  }

  if (!token_) {
    auto token = TokenKeeper::start(loop());
    if (!token) return fail(token.error());
    token_ = std::move(*token);
  }
  token_->complete(*planned);
  for (const std::string& warning : planned->edge.fit.warnings) log::warning("{}", warning);

  const bool needs_files = planned->settings.probe != ProbeUse::kOff && !may_measure_others();
  services_.children.collect_memory_files(needs_files ? &memory_files_ : nullptr);
  return planned;
}

Result<ApplicationPlan> Server::plan(const std::shared_ptr<const ApplicationSettings>& settings) {
  const log::ApplicationScope scope{context_.is_only ? "" : std::string_view{settings->name}};
  const std::shared_ptr<Release>& serving = applications_.at(settings->name).release();
  const auto user =
      choose_user(*settings, context_.allows_root, serving ? &serving->plan().identity() : nullptr);
  if (!user) return fail(user.error());

  // Instances run as all applications' user or as nobody's, and that cannot change under them.
  const EdgeConfig& config = edge_->config();
  if ((user->uid == config.identity.uid) == config.isolates) {
    return fail(
        "its user is now another, which takes new instances; run velocity reload without --app");
  }
  if (config.isolates && user->isolated_gid != 0 &&
      std::ranges::count(config.identity.groups, user->isolated_gid) == 0) {
    constexpr std::string_view kAdvice =
        "the instances are not in its group; run velocity reload without --app";
    if (serving) return fail("{}", kAdvice);
    log::warning("files that are closed to others get 403, since {}", kAdvice);
  }
  PlanContext context = context_;
  context.trusts_root_links &= context.is_only;
  Accounts accounts;
  return plan_application(settings, *user, context, accounts);
}

void Server::adopt_domains(const Plan& plan, const Edge& edge) {
  renewer_.adopt(plan.acme, edge.scoreboard().server().certificates);
}

void Server::adopt(const Plan& plan) {
  settings_ = plan.settings;
  context_ = plan.context;
  services_.may_ask_operator = false;
  log::use_json(context_.logs_json);
  cluster_.adopt(plan.cluster, edge_->scoreboard());
  token_->put_in_force(edge_->config().settings.token);
  if (watcher_->use() != settings_.probe) start_watcher(settings_.probe);
  refresh_watcher();
  if (!context_.is_only) retry_.set_in(Backoff::kDelayMin);
}

// Edges

Result<std::unique_ptr<Edge>> Server::start_edge(Plan& plan) {
  auto listeners =
      Listeners::open(plan.settings, plan.settings.origin_of("Q.webserver.admin.listen").place,
                      edge_ ? &edge_->listeners() : nullptr);
  if (!listeners) return fail(listeners.error());
  if (auto handed = hand_over_to_instances(plan.edge.config, plan.settings.pid_file); !handed)
    return fail(handed.error());

  // A failed application must not start on the old edge while the new one is built without it.
  retry_.cancel();
  services_.host_names = plan.host_names;
  return Edge::start(loop(), services_.children, std::move(plan.edge), std::move(*listeners),
                     edge_.get(), on_change());
}

Result<> Server::open_listeners(Edge& edge, const Plan& plan) {
  if (!watcher_) start_watcher(plan.settings.probe);
  edge.answer_asks_with(
      [this](Edge& asked, const control::Ask& ask) { return answer_ask(*this, asked, ask); });

  // Before it serves, so that its first answers have these figures.
  Observations& seen = edge.scoreboard().observations();
  seen.by_probe.set(watcher_->has_probe() ? 1 : 0);
  seen.reloads.set(reloads_);
  seen.started_at_ns.set(began_at_.time_since_epoch().count());
  return edge.open_listeners();
}

void Server::replace_edge(std::unique_ptr<Edge> edge, const Plan& plan) {
  for (std::size_t index = 0; const EdgeApplication& each : edge->config().applications) {
    const std::shared_ptr<Release>& release = applications_.at(each.name).release();
    if (edge->release(index++) != release) edge->switch_to(release);
    publish(each.name, *edge);
  }
  adopt_domains(plan, *edge);
  cluster_.adopt(plan.cluster, edge->scoreboard());
  edge->serve(renewer_.certificates());

  if (std::unique_ptr<Edge> old = std::exchange(edge_, std::move(edge))) {
    old->drain(Edge::Successor::kServes);
    draining_.push_back(std::move(old));
    if (draining_.size() > kDrainingEdgesMax) {
      draining_.front()->cut(
          fmt::format("their release is the oldest, and at most {} may drain", kDrainingEdgesMax));
    }
    is_handing_over_ = true;
  }
  retire_unserved();
  adopt(plan);
}

void Server::keep_edge() {
  retire_unserved();
  if (!edge_) return;
  services_.host_names.clear();
  for (const EdgeApplication& application : edge_->config().applications) {
    for (const Host& host : application.hosts)
      services_.host_names.insert(services_.host_names.end(), host.names.begin(), host.names.end());
  }
  if (auto handed = hand_over_to_instances(edge_->config(), settings_.pid_file); !handed)
    log::error("{}", handed.error().message);
  if (!context_.is_only && !is_stopping_) retry_.set_in(Backoff::kDelayMin);
}

void Server::take_back_writable() {
  if (!edge_) return;
  if (auto handed = hand_over_to_instances(edge_->config(), settings_.pid_file); !handed)
    log::error("{}", handed.error().message);
  for (const Application* application : applications()) application->take_back_writable();
}

// What it shows

void Server::announce() const {
  const std::vector<const Application*> all = applications();
  if (context_.is_only) {
    const Release& release = *all.front()->release();
    const ApplicationPlan& plan = release.plan();
    log::info("Velocity {} serves {}", VELOCITY_VERSION, plan.release.paths.root);
    if (release.php() == Release::Php::kAwake) {
      for (const std::string& line : release.describe()) log::info("{}", line);
    }
    log::info("Workers as: {}:{} ({})", plan.identity().user, plan.identity().group,
              plan.identity_origin);
  } else {
    const Identity& identity = edge_->config().identity;
    log::info("Velocity {} serves {} applications", VELOCITY_VERSION, all.size());
    log::info("Instances as: {}:{}", identity.user, identity.group);
  }

  const Listeners& listeners = edge_->listeners();
  log::info("Token: {}", token_->describe(settings_));
  if (!listeners.admin_address().empty())
    log::info("Admin routes on {}", listeners.admin_address());
  for (const std::string& other : listeners.other_addresses())
    log::info("Also listening on {}", other);
  if (const std::optional<HttpsPlan>& https = edge_->plan().https) {
    log::info("TLS: {}", describe_https(*https));
    log::info("Listening on {}", listeners.https_address());
  }
  log::info("Listening on {}", listeners.address());
}

void Server::publish(ServerState state, const std::string& reload_error) {
  if (!edge_) return;
  ServerRow& row = edge_->scoreboard().server();
  row.state.set(static_cast<std::uint64_t>(state));
  row.reload_error.set(reload_error);
  row.published_at_ns.set(Clock::now().time_since_epoch().count());

  // A new generation may fail, and a pool's share change, without a word from the release.
  if (loop().now() >= next_survey_) {
    services_.changed.insert(awake_.begin(), awake_.end());
    awake_.clear();
    next_survey_ = loop().now() + kSurveyInterval;
  }
  for (const std::string& name : std::exchange(services_.changed, {})) publish(name, *edge_);
}

void Server::publish(const std::string& application, const Edge& edge) {
  const std::optional<std::uint32_t> index = edge.index_of(application);
  if (!index) return;
  const ApplicationFacts facts = applications_.at(application).facts();
  edge.scoreboard().applications().publish(*index, facts);
  if (facts.state != ApplicationState::kAsleep) awake_.insert(application);
}

void Server::count_reload() { edge_->scoreboard().observations().reloads.set(++reloads_); }

void Server::start_watcher(ProbeUse use) {
  watcher_.emplace(loop(), use, memory_files_, [this] {
    Watcher::View view{.children = services_.children.pids()};
    for (const Edge* each : edges()) view.scoreboards.push_back(&each->scoreboard());
    return view;
  });
}

void Server::refresh_watcher() { watcher_->refresh(tcp_listeners_of(edges())); }

// Stopping

void Server::stop() {
  if (std::exchange(is_stopping_, true)) return;
  retry_.cancel();
  renewer_.stop();
  for (auto& [name, application] : applications_) application.stop_jobs();
  if (!edge_) return;

  edge_->drain(Edge::Successor::kNone);
  const Time end = deadline_after(loop().now() + settings_.stop_delay, settings_.stop_timeout);
  for (const auto& old : draining_) old->limit_drain(end);
}

bool Server::has_stopped() const { return has_finished_serving() && cluster_.has_stopped(); }

bool Server::has_finished_serving() const {
  const auto jobs_have_ended = [](const auto& entry) { return entry.second.jobs_have_ended(); };
  return draining_.empty() && (!edge_ || edge_->state() == Edge::State::kEnded) &&
         std::ranges::all_of(applications_, jobs_have_ended);
}

Duration Server::longest_grace() const {
  Duration longest{};
  for (const auto& [name, application] : applications_)
    longest = std::max(longest, application.longest_grace());
  return longest;
}

}  // namespace velocity
