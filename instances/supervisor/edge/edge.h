// A set of instances with their listeners, keys and scoreboard, and the release that each
// application has there. A reload starts a second one beside it only when its settings or the
// program change.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/base/backoff.h"
#include "instances/shared/config/host_table.h"
#include "instances/supervisor/edge/access_logs.h"
#include "instances/supervisor/edge/edge_plan.h"
#include "instances/supervisor/edge/installed_releases.h"
#include "instances/supervisor/edge/listeners.h"
#include "instances/supervisor/keys/key_keeper.h"

namespace velocity {

class Edge {
 public:
  // kStopping lasts for stopDelay.
  enum class State { kStarting, kReady, kFailed, kServing, kStopping, kDraining, kEnded };
  // An instance that has left the supervisor without an answer for this long is replaced.
  static constexpr Duration kStuckAfter = std::chrono::seconds{20};
  // Answers what an operator has asked of one of its instances.
  using OnAsk = std::function<control::Answer(Edge& edge, const control::Ask& ask)>;

  // `on_change` is scheduled whenever its state, a verdict or has_synced() may have changed.
  // Without `listeners`, it can only try releases.
  static Result<std::unique_ptr<Edge>> start(uring::Loop& loop, Children& children, EdgePlan plan,
                                             std::optional<Listeners> listeners,
                                             const Edge* predecessor, uring::Task& on_change);

  Edge(uring::Loop& loop, Children& children, EdgePlan plan, Scoreboard scoreboard,
       uring::Task& on_change);
  Edge(const Edge&) = delete;
  Edge& operator=(const Edge&) = delete;
  ~Edge();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool in_service() const {
    return state_ == State::kServing || state_ == State::kStopping;
  }
  [[nodiscard]] const Error& failure() const { return failure_; }
  [[nodiscard]] const EdgePlan& plan() const { return plan_; }
  [[nodiscard]] const EdgeConfig& config() const { return plan_.config; }
  [[nodiscard]] const Scoreboard& scoreboard() const { return scoreboard_; }
  [[nodiscard]] const Listeners& listeners() const { return *listeners_; }
  [[nodiscard]] const HostTable& hosts() const;

  void answer_asks_with(OnAsk on_ask) { on_ask_ = std::move(on_ask); }
  // The last step that can fail, before serve().
  Result<> open_listeners();
  // `issued` must outlive it.
  void serve(const IssuedCertificates& issued);
  // For the instances' next connections.
  void hand_new_keys();

  // Whether its instances can go on under that plan.
  [[nodiscard]] bool can_adopt(const EdgePlan& plan) const;
  // What adopt() needs, and may fail to be had.
  struct Renewal {
    std::unique_ptr<KeyKeeper> keys;  // Null without HTTPS.
    AccessLogs access_logs;
  };
  Result<Renewal> prepare(const EdgePlan& plan, const Edge* predecessor);
  void adopt(EdgePlan plan, Renewal renewal);
  void set_fit(Fit fit);
  void reopen_access_logs();

  void broadcast(const control::Message& message);
  // False if that instance does not run.
  bool send(unsigned instance, const control::Message& message);

  // In releases.cpp.

  // As in the config. Nothing for an application that it does not have.
  [[nodiscard]] std::optional<std::uint32_t> index_of(const std::string& application) const;
  // Null if the application has none.
  [[nodiscard]] const std::shared_ptr<Release>& release(std::size_t application) const {
    return releases_[application];
  }
  // Its application's requests go to it from now on.
  void switch_to(const std::shared_ptr<Release>& release);
  // Has each instance start a pool for it, and perhaps check its health.
  void begin_trial(const std::shared_ptr<Release>& release, bool checks_health);
  // Nothing while an instance has yet to tell.
  [[nodiscard]] std::optional<Result<>> verdict_on(const Release& release) const;
  // Does nothing after switch_to().
  void abandon_trial(const Release& release);
  // Returns a number for has_synced(), which says that the instances have acted on all so far.
  std::uint64_t sync();
  [[nodiscard]] bool has_synced(std::uint64_t number) const;

  // In draining.cpp.

  // With none, it first goes on serving for stopDelay. With one, only a stopTimeout that the user
  // has set limits the drain.
  enum class Successor { kServes, kNone };
  void drain(Successor successor);
  // Whether a new connection can reach it, which is so for a moment after drain().
  [[nodiscard]] bool accepts() const;
  [[nodiscard]] Time drain_began_at() const { return drain_began_at_; }
  // For the stop, if it drains already.
  void limit_drain(Time deadline);
  // Ends its drain now. `cause` is for the log.
  void cut(std::string_view cause);

 private:
  // The place of one instance, which a new process takes when that dies.
  struct InstanceSlot {
    enum class State { kVacant, kStarting, kReady, kAccepting, kDraining };

    InstanceSlot(Edge& edge, unsigned slot_index);

    unsigned index;
    State state = State::kVacant;
    bool is_cut = false;
    pid_t pid = 0;  // Until the hubs have been told of its end.
    std::unique_ptr<ManagedProcess> process;
    std::optional<InstalledReleases> releases;  // From when it is ready.
    std::optional<LogBuffer> access_lines;
    std::uint64_t synced = 0;
    uring::Timer start;
    uring::Timer sync_limit;
    uring::Timer drain_limit;
    Backoff backoff;

    [[nodiscard]] bool running() const { return state != State::kVacant; }
    [[nodiscard]] bool accepts() const { return state == State::kAccepting; }
  };

  struct Trial {
    std::shared_ptr<Release> release;
    control::Install::Start start;
    std::set<unsigned> passed;  // Instances.
    std::string failure;
  };

  void start_instance(InstanceSlot& slot);
  Result<> launch(InstanceSlot& slot);
  void hear(InstanceSlot& slot, const control::Message& message);
  void on_instance_ready(InstanceSlot& slot, const control::InstanceReady& ready);
  void on_instance_end(InstanceSlot& slot, const std::string& why);
  void kill_stuck(InstanceSlot& slot);
  void rescue_access_lines(InstanceSlot& slot);
  void tell_hubs_of_end(InstanceSlot& slot);
  void hand_listeners(InstanceSlot& slot);
  void enter(State state);

  void install_all(InstanceSlot& slot);
  void install_serving(InstanceSlot& slot, std::uint32_t application);
  void install_trial(InstanceSlot& slot, Trial& trial);
  void on_trial_ended(const InstanceSlot& slot, const control::TrialEnded& ended);
  void on_synced(InstanceSlot& slot, std::uint64_t number);

  void begin_drain();
  void on_accepting_ended(InstanceSlot& slot);
  void on_drain_limit(InstanceSlot& slot);
  void cut(InstanceSlot& slot, std::string_view cause);
  void end_if_drained();

  uring::Loop& loop_;
  Children& children_;
  EdgePlan plan_;
  std::string encoded_config_;
  mutable std::optional<HostTable> hosts_;  // From when it is first needed.
  Scoreboard scoreboard_;
  uring::Task& on_change_;
  OnAsk on_ask_;
  std::optional<Listeners> listeners_;
  std::unique_ptr<KeyKeeper> keys_;
  const IssuedCertificates* issued_ = nullptr;  // From serve() on.
  AccessLogs access_logs_;

  std::unordered_map<std::string, std::uint32_t> indexes_;
  std::vector<std::shared_ptr<Release>> releases_;  // For each application.
  std::map<std::uint32_t, Trial> trials_;           // By release.
  std::uint64_t syncs_ = 0;

  std::deque<InstanceSlot> slots_;
  uring::Timer stop_delay_;
  Time drain_began_at_;
  bool drains_without_limit_ = false;
  bool epoll_was_reported_ = false;
  State state_ = State::kStarting;
  Error failure_;
};

}  // namespace velocity
