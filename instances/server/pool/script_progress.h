// How far a worker has got with its current request, and so which reports it may send next.
// It has no socket, ring or clock. An error says what the worker did wrong.
//
//   kIdle -begin-> kHead -on_final_head-> kBody -end_response-> kAfterResponse
//     ^                                                                |
//     '------------------- release -------- kEnded <-end_script--------'
#pragma once

#include <optional>
#include <string_view>

#include "core/base/result.h"
#include "core/protocol/worker_messages.h"

namespace velocity {

// Nothing for a packet that no worker would send, whatever its state.
std::optional<Report> read_report(std::string_view packet);

class ScriptProgress {
 public:
  static constexpr unsigned kInterimHeadsMax = 16;

  enum class Phase : std::uint8_t {
    kIdle,
    kHead,           // The request is sent, and its final head has not come.
    kBody,           // The client may have seen some of the response.
    kAfterResponse,  // The response is whole, and the script works on.
    kEnded,          // The script has ended, but the client may still borrow from the ring.
  };

  void begin();
  // A report passes this first. Then its parts make the transitions below, in their order.
  [[nodiscard]] Result<> admit(const Report& report) const;
  // False for one too many. They are copied, so no back-pressure bounds them.
  [[nodiscard]] bool on_interim_head() { return ++interim_heads_ <= kInterimHeadsMax; }
  void on_final_head();
  [[nodiscard]] Result<> admit_body(const Report& report) const;
  // False if it had ended already.
  [[nodiscard]] bool end_response();
  [[nodiscard]] Result<> end_script();
  // The worker has taken its next request. Its report of this end may still come, or never.
  void infer_script_end();
  // Whether it is that report, which then means nothing. Every report passes this before admit().
  [[nodiscard]] bool is_inferred_end(const Report& report);
  void release();

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool script_runs() const {
    return phase_ != Phase::kIdle && phase_ != Phase::kEnded;
  }
  [[nodiscard]] bool has_head() const { return phase_ > Phase::kHead; }

 private:
  Phase phase_ = Phase::kIdle;
  unsigned interim_heads_ = 0;
  bool has_inferred_end_ = false;  // Since the last report.
};

}  // namespace velocity
