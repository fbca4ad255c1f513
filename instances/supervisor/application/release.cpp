#include "instances/supervisor/application/release.h"

#include "core/base/log.h"
#include "core/settings/presets.h"

namespace velocity {
namespace {

std::string counted(unsigned count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_mode(const ApplicationPlan& plan, const control::WarmState& warm) {
  const WarmupConfig& warmup = plan.zygote.warmup;
  const std::string mode{plan.mode()};
  if (!warmup) {
    const bool is_auto = plan.settings->warmup == "auto";
    return is_auto ? fmt::format("{} (automatic: no warm-up would gain anything)", mode) : mode;
  }
  return fmt::format("{}, warm-up {} ({}, {} class{}, {} ms){}", mode, warmup.name(),
                     counted(warm.files, "file"), warm.classes, warm.classes == 1 ? "" : "es",
                     warm.milliseconds,
                     warmup.notes == WarmupConfig::Notes::kSampled ? ", learning" : "");
}

}  // namespace

Release::Release(ReleaseServices& services, ApplicationPlan plan, const Release* predecessor)
    : services_{services},
      id_{++services.last_release},
      plan_{std::move(plan)},
      given_workers_{plan_.settings->workers},
      workers_{plan_.release.pool.settings.workers},
      drain_limit_{services.loop, [this] { cut("Q.webserver.stopTimeout has passed"); }} {
  if (predecessor != nullptr && predecessor->zygotes_ &&
      predecessor->plan_.settings->warmup == plan_.settings->warmup) {
    inherited_lessons_ = predecessor->zygotes_->lessons();
  }
}

Release::~Release() { services_.on_change.schedule(); }

const std::string& Release::failure() const {
  return failure_.empty() && zygotes_ ? zygotes_->failure() : failure_;
}

std::vector<std::string> Release::describe() const {
  const control::ZygoteReady& php = running_->facts;
  const std::string_view ini = php.ini_path.view();
  std::vector<std::string> lines{
      fmt::format("PHP {}, php.ini: {}", php.php_version.view(), ini.empty() ? "none" : ini),
      "Mode: " + describe_mode(plan_, php.warm)};
  for (const std::string_view line : report_lines(php.warm))
    lines.push_back(fmt::format("Warm-up: {}", line));
  if (const std::string offer = settings::offer_preset(*plan_.settings);
      plan_.context.is_only && !offer.empty()) {
    lines.push_back("Preset: " + offer);
  }

  const unsigned instances = plan_.context.resources.instances;
  const unsigned spare = plan_.release.pool.settings.spare_workers;
  const std::string& reason = running_->size_reason;
  lines.push_back(fmt::format("Pool: {} with {}{}{}{}{}", counted(instances, "instance"),
                              spare > 0 && spare < workers_ ? fmt::format("{} to ", spare) : "",
                              counted(workers_, "worker"), instances > 1 ? " each" : "",
                              plan_.context.is_pinned ? ", pinned" : "",
                              reason.empty() ? "" : fmt::format(" (automatic: {})", reason)));
  return lines;
}

// Stages

void Release::serve() {
  stage_ = Stage::kServing;
  if (!plan_.sleeps()) wake();
  keep_sessions();
  sleep_if_unused();
}

void Release::drain(Time deadline) {
  stage_ = Stage::kDraining;
  drain_began_at_ = services_.loop.now();
  drain_limit_.set(deadline);
  sessions_.reset();
  if (zygotes_) zygotes_->wind_down();
  sleep_if_unused();
}

std::optional<Release::DrainFigures> Release::drain_figures() const {
  std::optional<DrainFigures> sum;
  for (const auto& [instance, figures] : pools_) {
    if (!figures) continue;
    if (!sum) sum.emplace();
    sum->busy_workers += figures->busy_workers;
    sum->pending_requests += figures->pending_requests;
  }
  return sum;
}

void Release::cut(std::string_view cause) {
  if (const auto left = drain_figures()) {
    const log::ApplicationScope scope{plan_.label()};
    log::warning("cutting {} running scripts of an old release: {}", left->busy_workers, cause);
    if (left->pending_requests > 0)
      log::warning("{} requests that wait for a worker will not run", left->pending_requests);
  }
  // The pools of instances that drain themselves end with those.
  for (auto& [instance, figures] : pools_) {
    if (std::exchange(figures, std::nullopt))
      instance->send(control::Cut{id_, control::Text<256>{cause}});
  }
}

// PHP

void Release::wake() {
  if (zygotes_) return;
  const ApplicationSettings& settings = *plan_.settings;
  const ZygoteKeeper::Options options{
      .is_single_use = !settings.zygote,
      .lessons_name = name_application(
          settings.root, settings.warmup.empty() ? settings.preload : settings.warmup),
      .lessons = std::exchange(inherited_lessons_, {})};
  zygotes_ = std::make_unique<ZygoteKeeper>(services_.loop, services_.children, *plan_.php,
                                            plan_.zygote_among(services_.host_names), options,
                                            static_cast<Owner&>(*this));
  if (stage_ == Stage::kDraining) zygotes_->wind_down();
  php_ = Php::kStarting;
  services_.note_change(plan_.name());
}

void Release::sleep_if_unused(bool was_idle) {
  const bool stays_awake =
      stage_ == Stage::kCandidate || (stage_ == Stage::kServing && !plan_.sleeps());
  if (stays_awake || !pools_.empty() || !zygotes_) return;
  if (was_idle && stage_ == Stage::kServing && php_ == Php::kAwake) {
    const log::ApplicationScope scope{plan_.label()};
    log::info("Sleeping, after {} s without a PHP request", in_seconds(plan_.release.idle_timeout));
  }
  running_.reset();
  zygotes_.reset();
  php_ = Php::kAsleep;
  services_.note_change(plan_.name());
}

void Release::on_generation(const control::ZygoteReady& ready, pid_t zygote) {
  const bool is_first = !running_;
  if (is_first) running_ = std::make_unique<Running>();
  running_->facts = ready;
  running_->zygote = zygote;
  php_version_ = ready.php_version.view();

  if (is_first) {
    if (const Result<> sized = size_pool(); !sized) {
      if (stage_ == Stage::kCandidate) return on_zygote_failed(sized.error());
      log::warning("{}", sized.error().message);
    }
  }
  ++generations_;
  php_ = Php::kAwake;
  failure_.clear();
  services_.note_change(plan_.name());
  for (const auto& [instance, figures] : pools_) introduce(*instance);

  if (!is_first || stage_ != Stage::kServing) return;
  keep_sessions();
  for (const std::string& line : describe()) log::info("{}", line);
}

void Release::on_zygote_failed(const Error& error) {
  if (stage_ != Stage::kCandidate && php_ != Php::kFailing) {
    log::error("requests get 503 until PHP starts, which is tried again: {}", error.message);
  }
  php_ = Php::kFailing;
  failure_ = error.message;
  broadcast(control::Unavailable{.release = id_});
  services_.note_change(plan_.name());
}

Result<> Release::size_pool() {
  const Resources& resources = plan_.context.resources;
  const std::uint64_t zygote_bytes = resident_bytes(running_->zygote);
  if (!plan_.context.is_only && stage_ != Stage::kDraining) {
    const auto on_resize = [this] {
      workers_ = running_->share->workers();
      broadcast(control::Resize{id_, workers_});
    };
    workers_ = running_->share
                   .emplace(services_.memory, plan_.name(),
                            PoolDemand{given_workers_, zygote_bytes}, resources, on_resize)
                   .workers();
    if (given_workers_ == 0) running_->size_reason = "its share of the memory, among those awake";
  } else if (given_workers_ == 0) {
    AutomaticSize size = automatic_size({resources.memory_bytes, zygote_bytes}, resources.cores,
                                        resources.instances);
    workers_ = size.workers;
    running_->size_reason = std::move(size.reason);
  }

  // Counting a user's processes takes milliseconds, which the first visitor would wait.
  if (plan_.sleeps() && stage_ != Stage::kCandidate) return {};
  return check_pool(plan_.needs(workers_), read_machine(plan_.identity().uid), zygote_bytes,
                    services_.may_ask_operator && plan_.context.is_only);
}

Result<> Release::resize(unsigned workers, const TransportSettings& settings) {
  const std::uint64_t zygote_bytes = running_ ? resident_bytes(running_->zygote) : 0;
  const log::ApplicationScope scope{plan_.label()};
  Result<> fits = check_resize(plan_.needs(workers_), workers, settings,
                               read_machine(plan_.identity().uid), zygote_bytes);
  if (!fits) return fits;

  log::info("Resizing each pool from {} to {} workers until the next reload, as an operator asked",
            workers_, workers);
  given_workers_ = workers_ = workers;
  services_.note_change(plan_.name());
  if (running_ && running_->share) running_->share->fix(workers);
  broadcast(control::Resize{id_, workers});
  return {};
}

// It goes on while the application sleeps, since its sessions do.
void Release::keep_sessions() {
  if (!running_ || sessions_) return;
  sessions_ = std::make_unique<SessionKeeper>(services_.loop, services_.children, plan_.label());
  sessions_->start(running_->facts.sessions, plan_.identity());
}

// Pools

void Release::add_pool(ManagedProcess& instance) {
  if (!pools_.try_emplace(&instance).second) return;
  wake();
  if (php_ == Php::kAwake) introduce(instance);
  if (php_ == Php::kFailing) instance.send(control::Unavailable{.release = id_});
}

void Release::remove_pool(ManagedProcess& instance, bool was_idle) {
  if (pools_.erase(&instance) > 0) sleep_if_unused(was_idle);
}

void Release::introduce(ManagedProcess& instance) {
  const control::Attach attach{.release = id_,
                               .workers = has_one_worker_ ? 1 : workers_,
                               .post_bytes_max = running_->facts.post_bytes_max};
  const Result<> introduced = zygotes_->introduce(instance, attach);
  if (introduced) return;
  const log::ApplicationScope scope{plan_.label()};
  log::error("cannot join an instance to the zygote, so it restarts: {}",
             introduced.error().message);
  instance.send(control::Drain{});
}

void Release::broadcast(const control::Message& message) {
  for (const auto& [instance, figures] : pools_) instance->send(message);
}

void Release::hear(ManagedProcess& instance, const control::Draining& figures) {
  const auto pool = pools_.find(&instance);
  if (pool != pools_.end()) pool->second = {figures.busy_workers, figures.pending_requests};
}

void Release::hear(const control::Renew& request) {
  if (running_) zygotes_->renew(request);
}

void Release::hear(const control::Notes& notes) {
  if (running_) zygotes_->learn(notes);
}

}  // namespace velocity
