// A worker of a pool: it tells the policy, the scoreboard and the log what happens on its link.
#pragma once

#include <memory>

#include "instances/server/pool/worker_link.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "uring/loop_channel.h"

namespace velocity {

class Pool;

class PhpWorker final : public PooledWorker,
                        public uring::Owned<PhpWorker>,
                        private WorkerLink::Owner {
 public:
  PhpWorker(Pool& pool, std::shared_ptr<uring::LoopChannel> zygote, WorkerEnds::Near ends);
  ~PhpWorker();

  [[nodiscard]] pid_t pid() const { return link_.life().pid(); }
  [[nodiscard]] uring::LoopChannel& zygote() const { return *zygote_; }
  [[nodiscard]] WorkerSlot& slot() const { return slot_; }
  [[nodiscard]] bool died() const { return link_.life().unexplained_exit().has_value(); }

  // What its parent says.
  void on_spawned(pid_t pid);
  void on_not_spawned() { link_.on_not_spawned(); }
  void on_exited(int wait_status);

  void serve(PhpRequest& request);
  void recycle();
  void dismiss(PoolPolicy::Dismissal why);
  void cut(std::string_view cause) { link_.cut(cause); }

 private:
  void on_ready() override;
  void on_finished() override;
  void on_leaving() override;
  void on_lost() override;
  void on_replaced(ReplacementReason reason, std::string_view detail,
                   std::string_view request_id) override;
  void on_gone() override;
  [[nodiscard]] std::string_view application() const override;
  void fill_batch() override;
  void send_ahead() override;
  void on_continued(const PhpRequest& request) override;
  void take_back(PhpRequest& request, WorkerLink::Handover handover) override;
  void on_notes(std::string_view list) override;
  void on_rewound(const RewindCost& cost) override;
  void on_counted(const ConnectionCounts& connections) override;
  void tell_parent(const control::Kill& kill) override;

  void take_waiting(unsigned most);
  void show_busy(const PhpRequest& request);
  void note_dismissal(PoolPolicy::Dismissal why);

  Pool& pool_;
  std::shared_ptr<uring::LoopChannel> zygote_;
  WorkerSlot& slot_;
  WorkerLink link_;
};

}  // namespace velocity
