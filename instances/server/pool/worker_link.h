// The instance's end of one worker: its channel, its ring and the request that it serves.
// Nothing that the worker says is trusted.
#pragma once

#include <list>
#include <memory>
#include <string>

#include "core/http/body_allowance.h"
#include "core/protocol/ring.h"
#include "core/protocol/worker_messages.h"
#include "instances/server/pool/batch.h"
#include "instances/server/pool/php_request.h"
#include "instances/server/pool/request_clock.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "uring/loop_channel.h"

namespace velocity {

class WorkerLink final : public PooledWorker, private Lender {
 public:
  WorkerLink(Pool& pool, std::shared_ptr<uring::LoopChannel> zygote, Fd channel,
             SharedMapping ring);
  ~WorkerLink();

  [[nodiscard]] pid_t pid() const { return pid_; }

  // What its parent says.
  void on_spawned(pid_t pid);
  void on_not_spawned();
  void on_exited(int wait_status);

  void serve(PhpRequest& php_request);
  [[nodiscard]] bool serves(const PhpRequest& request) const { return &request == request_; }
  // That request has gone with its client. The script is told, and may run on.
  void abort();
  // Lets an idle worker exit.
  void dismiss();

 private:
  friend class Pool;

  // What is known about the current request.
  struct Progress {
    Time began_at;
    TimeLimit time_limit;
    ScriptActivity activity;
    BodyAllowance allowance;
    OnHead on_head;  // Outlasts the request, which goes with its client.
    unsigned interim_heads = 0;
    bool script_runs = false;
    bool head_seen = false;
    bool response_ended = false;
    bool is_event_stream = false;
  };

  void on_returned(std::size_t bytes) override;
  void on_held() override { clock_.pause(); }

  void begin(PhpRequest& php_request);
  void continue_batch();
  void on_batch_late();
  void recall_batch();
  void send_now(std::span<const int> fds);
  void on_sent(int result);
  void on_received(int result, std::string_view packet);
  void on_garbage();
  void on_fault(std::string_view fault);
  void note_fault(std::string_view fault);
  Result<> hear_hello(std::string_view packet);
  Result<> hear_report(const Report& report, std::string_view text);
  Result<> pass_head(const Report& report);
  void note_retirement(std::string_view reason);
  void measure_rewind();
  void settle();

  [[nodiscard]] bool has_client() const { return request_ != nullptr && !request_->is_detached(); }
  void note_output(std::uint64_t body_bytes);
  void note_answered();
  void on_clock_expiry();
  void on_timeout(const TimeLimit& limit);
  void lose(bool may_have_run);
  PhpRequest* release_request();
  void hang_up();
  void kill();
  void log_unexplained_end() const;
  [[nodiscard]] bool ring_is_overwritten() const {
    return ring_.is_overwritten(sequence_, sent_sequence_);
  }
  [[nodiscard]] std::string_view last_taken_id() const;

  Pool& pool_;
  std::shared_ptr<uring::LoopChannel> zygote_;
  WorkerSlot& slot_;
  RingReader ring_;
  uring::Descriptor channel_;
  uring::Operation receive_;
  uring::Operation send_;
  RequestClock clock_;
  uring::Timer ending_;
  uring::Timer batch_limit_;
  std::string packet_;
  iovec piece_{};
  msghdr message_{};
  std::string request_line_;  // For the log, which may need it when the client has gone.
  std::string request_id_;
  std::string previous_request_id_;
  PhpRequest* request_ = nullptr;
  Batch batch_;
  Progress progress_;
  std::uint32_t sequence_ = 0;            // Of the current request.
  std::uint32_t sent_sequence_ = 0;       // Of the last that was sent.
  std::uint32_t rewinding_sequence_ = 0;  // Of the last that ended, until its rewind is counted.
  std::uint32_t doubted_sequence_ = 0;    // Of the last during which the ring was seen overwritten.
  pid_t pid_ = 0;
  std::optional<int> wait_status_;
  unsigned kills_ = 0;
  bool is_quick_ = false;
  bool is_faulty_ = false;
  bool greeted_ = false;
  bool hung_up_ = false;
  bool end_is_explained_ = false;
  bool kills_itself_ = false;  // Once it has logged its backtrace.
  bool forgotten_ = false;     // No word of its exit is to be expected.

  std::list<WorkerLink>::iterator position_;  // The pool's.
};

}  // namespace velocity
