// One worker, asked one question at a time by a caller who waits for the answer. It has the same
// link as a worker of a pool.
#pragma once

#include "instances/cli/trial/collector.h"
#include "instances/server/pool/worker_link.h"

namespace velocity::trial {

// Its process and that one's programs are killed when it is destroyed.
class Worker final : private WorkerLink::Owner, private PhpRequest::Owner {
 public:
  // What it does after a script.
  enum class Reset { kNone, kRewind, kExit };

  Worker(uring::Loop& loop, WorkerEnds::Near ends, Fd lifeline, Reset reset);

  Result<> await_ready(pid_t pid, Time deadline);

  // Returns after the rewind, if one follows. A failure or a retirement is the worker's end.
  Result<Answer> ask(const Question& question, Duration patience);

 private:
  void on_ready() override { on_finished(); }
  void on_finished() override;
  void on_leaving() override {}
  void on_lost() override;
  void on_replaced(ReplacementReason reason, std::string_view detail,
                   std::string_view request_id) override;
  void on_gone() override {}
  void take_back(PhpRequest& /*request*/, WorkerLink::Handover /*handover*/) override {}
  void on_notes(std::string_view list) override;
  void on_rewound(const RewindCost& cost) override;
  void tell_parent(const control::Kill& /*kill*/) override { lifeline_ = {}; }
  void on_client_left(PhpRequest& /*request*/) override {}
  void on_ended(PhpRequest& /*request*/) override {}

  Result<> await_answer(Duration patience);
  Result<> run_until(const std::function<bool()>& is_done, Time deadline, Error if_late);

  uring::Loop& loop_;
  Fd lifeline_;
  Reset reset_;
  std::optional<Collector> collector_;
  std::optional<PhpRequest> request_;
  WorkerLink link_;
  bool is_idle_ = false;
  std::optional<Error> end_;  // Why it answers no more.
};

}  // namespace velocity::trial
