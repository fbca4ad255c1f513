// One deploy of an application: its settings, its resolved root and, while it is awake, its PHP.
// It lives for as long as its application, an edge or an instance has a use for it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "instances/shared/scoreboard/scoreboard.h"
#include "instances/supervisor/application/application_plan.h"
#include "instances/supervisor/application/session_keeper.h"
#include "instances/supervisor/sizing/memory_budget.h"
#include "instances/supervisor/zygote/zygote_keeper.h"

namespace velocity {

// What all releases of a server share. It must outlive them.
struct ReleaseServices {
  uring::Loop& loop;
  Children& children;
  uring::Task& on_change;  // Scheduled when a release's PHP starts, fails or ends.
  MemoryBudget memory;
  std::vector<std::string> host_names;  // Of the whole server.
  bool may_ask_operator = false;        // About a pool that looks too large.
  std::uint32_t last_release = 0;
  std::set<std::string> changed;  // Applications whose facts have yet to be published.

  void note_change(const std::string& application) {
    changed.insert(application);
    on_change.schedule();
  }
};

class Release final : private ZygoteKeeper::Owner {
 public:
  using Stage = ReleaseStage;
  using Php = ApplicationState;

  struct DrainFigures {
    std::uint64_t busy_workers = 0;
    std::uint64_t pending_requests = 0;
  };

  Release(ReleaseServices& services, ApplicationPlan plan, const Release* predecessor);
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;
  ~Release();

  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] const ApplicationPlan& plan() const { return plan_; }
  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] Php php() const { return php_; }
  // Why PHP does not start, or no new generation of it does. Empty if all is well.
  [[nodiscard]] const std::string& failure() const;
  // How many have served.
  [[nodiscard]] std::uint64_t generations() const { return generations_; }
  // From the last of them. Null while it sleeps.
  [[nodiscard]] const control::ZygoteReady* zygote_facts() const {
    return running_ ? &running_->facts : nullptr;
  }
  // Empty until its PHP has first run.
  [[nodiscard]] const std::string& php_version() const { return php_version_; }
  // For each instance. While it sleeps, the most that it may get.
  [[nodiscard]] unsigned workers() const { return workers_; }
  // Lines for the log about its PHP, which must be awake.
  [[nodiscard]] std::vector<std::string> describe() const;

  // Starts PHP now, where otherwise the first pool would.
  void wake();
  void serve();
  // Its pools may still finish their requests, until `deadline`.
  void drain(Time deadline);
  [[nodiscard]] Time drain_began_at() const { return drain_began_at_; }
  // Nothing once no instance that goes on serving has a pool for it.
  [[nodiscard]] std::optional<DrainFigures> drain_figures() const;
  // `cause` is for the log.
  void cut(std::string_view cause);

  // PHP runs while any instance has a pool for it. That instance must stay until it is removed.
  void add_pool(ManagedProcess& instance);
  void remove_pool(ManagedProcess& instance, bool was_idle = false);
  void hear(ManagedProcess& instance, const control::Draining& figures);
  void hear(const control::Renew& request);
  void hear(const control::Notes& notes);

  // For a trial that only shows whether it would serve. Its full size is still checked.
  void limit_to_one_worker() { has_one_worker_ = true; }
  // Until the next deploy. The settings' max_connections is the one in force.
  Result<> resize(unsigned workers, const TransportSettings& settings);

 private:
  // What is known once a zygote has been ready.
  struct Running {
    control::ZygoteReady facts;
    pid_t zygote = 0;
    std::string size_reason;  // Empty unless the size is automatic.
    std::optional<MemoryBudget::Share> share;
  };

  void on_generation(const control::ZygoteReady& ready, pid_t zygote) override;
  void on_zygote_failed(const Error& error) override;
  Result<> size_pool();
  void introduce(ManagedProcess& instance);
  void broadcast(const control::Message& message);
  void keep_sessions();
  void sleep_if_unused(bool was_idle = false);

  ReleaseServices& services_;
  std::uint32_t id_;
  ApplicationPlan plan_;
  Stage stage_ = Stage::kCandidate;
  Php php_ = Php::kAsleep;
  std::string failure_;
  std::string php_version_;
  std::uint64_t generations_ = 0;
  unsigned given_workers_;  // By the settings or an operator; 0 for an automatic size.
  unsigned workers_;
  bool has_one_worker_ = false;
  std::optional<Lessons> inherited_lessons_;
  std::map<ManagedProcess*, std::optional<DrainFigures>> pools_;
  std::unique_ptr<ZygoteKeeper> zygotes_;
  std::unique_ptr<Running> running_;
  std::unique_ptr<SessionKeeper> sessions_;
  Time drain_began_at_;
  uring::Timer drain_limit_;
};

}  // namespace velocity
