// One set of settings and code in service: its zygote, its instances and their scoreboard.
// A reload starts a second one beside it.
#pragma once

#include <deque>

#include "instances/shared/logs/log_buffer.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "instances/supervisor/keys/key_keeper.h"
#include "instances/supervisor/lifecycle/listener_group.h"
#include "instances/supervisor/lifecycle/plan.h"
#include "instances/supervisor/lifecycle/session_keeper.h"
#include "instances/supervisor/lifecycle/token_keeper.h"
#include "instances/supervisor/lifecycle/zygote_keeper.h"

namespace velocity {

class Release final : private ZygoteKeeper::Owner {
 public:
  // kStopping lasts for stopDelay.
  enum class State { kStarting, kReady, kFailed, kServing, kStopping, kDraining, kEnded };

  // `on_change` is scheduled when it becomes ready, fails, stops accepting or ends.
  static Result<std::unique_ptr<Release>> start(uring::Loop& loop, Children& children, Plan plan,
                                                const Release* predecessor, uring::Task& on_change);
  // One that only shows whether it would become ready: a single worker, and no listeners.
  static Result<std::unique_ptr<Release>> start_trial(uring::Loop& loop, Children& children,
                                                      Plan plan, uring::Task& on_change);
  Release(uring::Loop& loop, Children& children, Plan plan, Scoreboard scoreboard,
          const Release* predecessor, uring::Task& on_change);
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;
  ~Release();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const Error& failure() const { return failure_; }
  [[nodiscard]] const Scoreboard& scoreboard() const { return scoreboard_; }
  // Such as "http://127.0.0.1:8080" or "unix:/run/site.sock".
  [[nodiscard]] const std::string& address() const { return address_; }
  // Empty without HTTPS.
  [[nodiscard]] const std::string& https_address() const { return https_address_; }
  // Whether a new connection can reach it, which is so for a moment after drain().
  [[nodiscard]] bool accepts() const;
  [[nodiscard]] Time drain_began_at() const { return drain_began_at_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Settings& settings() const { return plan_.instance.settings; }

  [[nodiscard]] const ZygoteKeeper& zygotes() const { return zygotes_; }
  // `describe` gives the body of /Q/api/connections, which must fit a control::Answer.
  void describe_connections_with(std::function<std::string()> describe) {
    describe_connections_ = std::move(describe);
  }

  // The last step that can fail, before serve().
  Result<> open_listeners();
  void serve();
  // With none, it first goes on serving for stopDelay. With one, only a stopTimeout that the user
  // has set limits the drain.
  enum class Successor { kServes, kNone };
  void drain(Successor successor);
  // For the stop, if it drains already.
  void limit_drain(Time deadline);
  // Ends its drain now. `cause` is for the log.
  void cut(std::string_view cause);
  void broadcast(const control::Message& message);
  // If that fails, the old file stays in use.
  void reopen_access_log();

 private:
  // The place of one instance, which a new process takes when that dies.
  struct Seat {
    Seat(Release& release, unsigned seat_index);

    unsigned index;
    std::unique_ptr<ManagedProcess> process;
    bool ready = false;
    bool accepts = false;
    bool is_cut = false;
    std::optional<LogBuffer> access_lines;
    uring::Timer start;
    uring::Timer drain_limit;
    Backoff backoff;

    [[nodiscard]] bool running() const { return process && process->running(); }
  };

  struct Reply {
    std::uint32_t status;
    std::string json;
  };

  static Result<std::unique_ptr<Release>> create(uring::Loop& loop, Children& children, Plan plan,
                                                 const Release* predecessor,
                                                 uring::Task& on_change);

  void on_generation(const control::ZygoteReady& ready, pid_t zygote) override;
  void on_zygote_failed(const Error& error) override { fail_start(error); }

  [[nodiscard]] bool in_service() const {
    return state_ == State::kServing || state_ == State::kStopping;
  }
  void start_instance(Seat& seat);
  void introduce_to_zygote(Seat& seat);
  void hear(Seat& seat, const control::Message& message);
  void on_instance_ready(Seat& seat, const control::InstanceReady& ready);
  void on_instance_end(Seat& seat, const std::string& why);
  Result<> open_https(const Release* predecessor);
  Result<> open_admin(const Release* predecessor);
  void hand_access_log(Seat& seat) const;
  void rescue_access_lines(Seat& seat) const;
  void hand_listeners(Seat& seat);
  void hand_group(Seat& seat, const ListenerGroup& group) const;
  void hand_new_keys();
  void announce() const;
  void fail_start(const Error& error);
  void enter(State state);

  // In draining.cpp.
  void begin_drain();
  void on_accepting_ended(Seat& seat);
  void on_drain_limit(Seat& seat);
  void cut(Seat& seat, std::string_view cause);
  void end_if_drained();

  // In steering.cpp.
  void answer_ask(Seat& seat, const control::Ask& ask);
  Reply carry_out(const control::Ask& ask);
  Reply resize(unsigned workers);
  Reply recycle(std::uint32_t pid);

  uring::Loop& loop_;
  Children& children_;
  Plan plan_;
  std::shared_ptr<ListenerGroup> listeners_;
  std::string address_;
  std::shared_ptr<ListenerGroup> https_listeners_;  // Null without HTTPS, as is keys_.
  std::string https_address_;
  std::unique_ptr<KeyKeeper> keys_;
  std::shared_ptr<ListenerGroup> admin_listener_;  // Null without admin.listen.
  std::shared_ptr<TokenKeeper> token_;
  Fd access_log_;  // None if it is off.
  std::function<std::string()> describe_connections_;
  Scoreboard scoreboard_;
  uring::Task& on_change_;
  ZygoteKeeper zygotes_;
  control::ZygoteReady php_{};
  SessionKeeper sessions_{loop_, children_};
  pid_t zygote_pid_ = 0;
  std::deque<Seat> seats_;
  uring::Timer stop_delay_;
  Time drain_began_at_;
  bool is_reload_;
  bool is_trial_ = false;
  bool drains_without_limit_ = false;
  bool epoll_was_reported_;
  State state_ = State::kStarting;
  Error failure_;
};

}  // namespace velocity
