// The near end of one worker: its channel, its ring and the request that it serves. WorkerLife and
// ScriptProgress hold the states, and this does the I/O that goes with their transitions.
// Nothing that the worker says is trusted.
#pragma once

#include <string>

#include "core/protocol/control.h"
#include "instances/server/pool/batch.h"
#include "instances/server/pool/request_clock.h"
#include "instances/server/pool/script_progress.h"
#include "instances/server/pool/worker_ends.h"
#include "instances/server/pool/worker_life.h"
#include "instances/shared/scoreboard/counters.h"

namespace velocity {

class WorkerLink final : private Lender {
 public:
  // A worker that is hung up on, or has timed out, has this long to exit. Then it is killed, and
  // again at this interval.
  static constexpr Duration kExitGrace = std::chrono::seconds{1};

  // The exit of a worker that serves only one is no news.
  enum class Lifetime : std::uint8_t { kManyRequests, kOneRequest };
  // How far a request got that a worker will not answer.
  enum class Handover : std::uint8_t { kRecalled, kFailed, kMayHaveRun };

  // None of these may destroy the link.
  class Owner {
   public:
    // After each of these two, it can serve a request.
    virtual void on_ready() = 0;
    virtual void on_finished() = 0;
    // It takes no request after its current one.
    virtual void on_leaving() = 0;
    // It answers nothing more, and was not dismissed.
    virtual void on_lost() = 0;
    // Why it ends, unless that was meant.
    virtual void on_replaced(ReplacementReason reason, std::string_view detail,
                             std::string_view request_id) = 0;
    // Its process has gone, and the link has nothing out on loan or in flight.
    virtual void on_gone() = 0;

    // For the log. Empty if it need not be named.
    [[nodiscard]] virtual std::string_view application() const { return {}; }

    // These two may call add_to_batch(). The second does so at most once, behind a script that
    // has answered.
    virtual void fill_batch() {}
    virtual void send_ahead() {}
    // It has gone on to the next request of its batch.
    virtual void on_continued(const PhpRequest& /*request*/) {}
    // No client has seen any of its response.
    virtual void take_back(PhpRequest& request, Handover handover) = 0;

    virtual void on_notes(std::string_view list) = 0;
    virtual void on_rewound(const RewindCost& cost) = 0;
    virtual void on_counted(const ConnectionCounts& /*connections*/) {}
    // The worker may run as another user, so only its parent can signal it.
    virtual void tell_parent(const control::Kill& kill) = 0;

   protected:
    ~Owner() = default;
  };

  WorkerLink(uring::Loop& loop, Owner& owner, WorkerEnds::Near ends, Lifetime lifetime);

  [[nodiscard]] const WorkerLife& life() const { return life_; }

  // What its parent says.
  void on_spawned(pid_t pid);
  void on_not_spawned();
  void on_exited(int wait_status);

  void serve(PhpRequest& request);
  // False if it does not fit.
  [[nodiscard]] bool add_to_batch(PhpRequest& request);
  [[nodiscard]] bool serves(const PhpRequest& request) const { return &request == request_; }
  // That request has gone with its client. The script is told, and may run on.
  void abort();
  // A rewind follows the last report and wakes nobody, so the next request picks up its cost in
  // passing. This is for an owner that wants it sooner.
  void measure_rewind();

  // Lets an idle worker exit.
  void dismiss();
  // Kills it, and ends its requests: with 503 and `cause`, where that is not too late.
  void cut(std::string_view cause);

 private:
  void begin(PhpRequest& request, Time began_at);
  void send_now(std::span<const int> fds);
  void on_sent(int result);
  void send_ahead();
  void on_batch_late();
  void recall_batch();

  void on_received(int result, std::string_view packet);
  Result<> hear_hello(std::string_view packet);
  Result<> hear_report(const Report& report, std::string_view text);
  Result<> hear_head(const Report& report);
  void pass_head(ResponseHead& head, const Report& report);
  Result<> pass_body(const Report& report);
  void end_response(const Report& report);
  Result<> end_script(const Report& report);
  void on_script_end();
  void follow_worker();
  void on_retirement(std::string_view reason);
  void note_output(std::uint64_t body_bytes);
  void on_returned(std::size_t bytes) override;
  void on_held() override { clock_.pause(); }
  void settle();
  void go_on(Time next_began_at);

  void on_garbage();
  void on_fault(std::string_view fault);
  void note_fault(std::string_view fault);
  void on_clock_expiry();
  void lose(Handover handover);
  void give_up(Handover handover);
  void end_request(int status, std::string_view cause);
  PhpRequest* release_request();
  void hang_up();
  void kill();
  void report_gone();

  [[nodiscard]] bool has_client() const { return request_ != nullptr && !request_->is_detached(); }
  [[nodiscard]] bool can_send_ahead() const;
  [[nodiscard]] bool has_request_behind_answer() const {
    return progress_.phase() == ScriptProgress::Phase::kAfterResponse && !batch_.empty();
  }
  [[nodiscard]] bool ring_is_overwritten() const {
    return ring_.is_overwritten(sequence_, sent_sequence_);
  }
  [[nodiscard]] std::string_view last_taken_id() const;

  uring::Loop& loop_;
  Owner& owner_;
  const Lifetime lifetime_;
  WorkerLife life_;
  ScriptProgress progress_;

  RingReader ring_;
  uring::Descriptor channel_;
  uring::Operation receive_;
  uring::Operation send_;
  std::string packet_;
  iovec piece_{};
  msghdr message_{};
  RequestClock clock_;
  uring::Timer ending_;
  uring::Timer batch_limit_;
  uring::Task send_ahead_;

  PhpRequest* request_ = nullptr;
  Batch batch_;
  // These outlast the request, which goes with its client.
  OnHead on_head_;
  std::string request_line_;
  std::string request_id_;
  std::string previous_request_id_;
  Time began_at_;
  // What the last script took, if its response was small enough to be copied.
  Duration last_script_time_ = Duration::max();

  std::uint32_t sequence_ = 0;            // Of the current request.
  std::uint32_t sent_sequence_ = 0;       // Of the last that was sent.
  std::uint32_t rewinding_sequence_ = 0;  // Of the last that ended, until its rewind is counted.
  std::uint32_t doubted_sequence_ = 0;    // Of the last during which the ring was seen overwritten.
};

}  // namespace velocity
