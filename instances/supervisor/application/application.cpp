#include "instances/supervisor/application/application.h"

#include "core/base/log.h"
#include "instances/supervisor/files/writable.h"

namespace velocity {
namespace {

Result<> hand_over(const ApplicationPlan& plan) {
  const log::ApplicationScope scope{plan.label()};
  return hand_over_writable(writable_directories(*plan.settings), plan.identity(),
                            plan.context.pid_file, *plan.context.users);
}

std::string_view pool_mode(const PoolSettings& settings) {
  if (settings.fork_per_request) return "fork-per-request";
  return settings.spare_workers > 0 ? "dynamic" : "static";
}

}  // namespace

std::vector<std::shared_ptr<Release>> Application::draining() const {
  std::vector<std::shared_ptr<Release>> releases;
  for (const std::weak_ptr<Release>& old : draining_) {
    if (auto release = old.lock(); release && release->drain_figures())
      releases.push_back(std::move(release));
  }
  return releases;
}

std::uint64_t Application::generation() const {
  return earlier_generations_ + (release_ ? release_->generations() : 0);
}

Result<std::shared_ptr<Release>> Application::make_candidate(ApplicationPlan plan) {
  if (auto handed = hand_over(plan); !handed) {
    take_back_writable();
    return fail(handed.error());
  }
  return std::make_shared<Release>(services_, std::move(plan), release_.get());
}

void Application::commit(std::shared_ptr<Release> release, Time deadline, BackgroundBoard& board) {
  if (release_) {
    if (const auto old = draining(); old.size() >= kDrainingReleasesMax) {
      old.front()->cut(fmt::format("their release is the oldest, and at most {} may drain",
                                   kDrainingReleasesMax));
    }
    earlier_generations_ = generation();
    ++deploys_;
    release_->drain(deadline);
    draining_.remove_if(std::mem_fn(&std::weak_ptr<Release>::expired));
    draining_.push_back(release_);
  }

  release_ = std::move(release);
  settings_ = release_->plan().settings;
  deploy_error_.clear();
  services_.note_change(name());
  release_->serve();

  const BackgroundPlan& work = release_->plan().background;
  if (!background_ && (!work.jobs.empty() || !work.tasks.empty())) {
    background_ = std::make_unique<Background>(name(), services_.loop, services_.children,
                                               services_.on_change);
  }
  if (background_) background_->run(work, board);
}

void Application::note_failure(std::shared_ptr<const ApplicationSettings> settings,
                               const Error& error) {
  if (!release_) settings_ = std::move(settings);
  deploy_error_ = error.message;
  services_.note_change(name());
}

ApplicationFacts Application::facts() const {
  ApplicationFacts facts{.name = name(),
                         .state = ApplicationState::kFailing,
                         .root = settings_->root,
                         .last_error = deploy_error_,
                         .php_fails = !deploy_error_.empty(),
                         .generation = generation(),
                         .deploys = deploys_};
  if (!release_) return facts;

  const ApplicationPlan& plan = release_->plan();
  facts.state = release_->php();
  facts.root = plan.release.paths.root;
  facts.user = plan.identity().user;
  facts.php_version =
      release_->php_version().empty() ? settings_->php_version : release_->php_version();
  facts.mode = plan.mode();
  facts.pool_mode = pool_mode(plan.release.pool.settings);
  facts.php_fails = !release_->failure().empty();
  if (facts.php_fails) facts.last_error = release_->failure();
  facts.pool_size = release_->workers();
  facts.max_requests = plan.release.pool.settings.max_requests;
  return facts;
}

void Application::take_back_writable() const {
  if (!release_) return;
  const log::ApplicationScope scope{release_->plan().label()};
  if (auto handed = hand_over(release_->plan()); !handed) log::error("{}", handed.error().message);
}

void Application::stop_jobs() {
  if (background_) background_->stop();
}

void Application::retire() {
  stop_jobs();
  if (release_) std::exchange(release_, nullptr)->drain(kNever);
}

}  // namespace velocity
