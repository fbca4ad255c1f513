#include "php/slow_log/watchdog.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "php/slow_log/entry.h"
#include "php/zend/api.h"

namespace velocity {
namespace {

// Running code answers at once, if it has a CPU. Code that is blocked has left an exact line.
constexpr Duration kAnswerWait = std::chrono::milliseconds{250};

}  // namespace

Result<Watchdog*> Watchdog::start(Duration limit, const std::atomic<bool>& may_interrupt) {
  void* memory =
      ::mmap(nullptr, sizeof(Watchdog), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot map memory for Q.webserver.slowLog");
  auto* watchdog = new (memory) Watchdog{limit, may_interrupt};
  const auto started =
      start_bare_thread([](void* self) -> int { static_cast<Watchdog*>(self)->watch(); }, watchdog);
  if (!started) return fail("{} (Q.webserver.slowLog)", started.error().message);
  return watchdog;
}

void Watchdog::begin(const ScriptRequest& request) {
  request_ = &request;
  question_.store(Question::kNone, std::memory_order_relaxed);
  due_at_.store(Clock::now() + limit_, std::memory_order_relaxed);
  if (state_.exchange(State::kRunning) == State::kParked) state_.wake();
}

void Watchdog::end() {
  while (!state_.change(State::kRunning, State::kIdle) && state_ != State::kParked) {
    if (question_ != Question::kAnswered) question_.store(Question::kTooLate);
    question_.wake();
    state_.wait_while(State::kHeld);
  }
}

void Watchdog::on_interrupt() {
  if (!question_.change(Question::kAsked, Question::kAnswered)) return;
  SlowEntry{"slow", *request_}.write();
  question_.wake();
}

void Watchdog::watch() {
  ::syscall(SYS_prctl, PR_SET_NAME, "slow-log");
  for (;;) {
    // No later request can be due sooner, so nobody needs to end this sleep.
    Futex<State> alone{State::kIdle};
    while (Clock::now() < due_at_.load()) alone.wait_while(State::kIdle, due_at_);

    if (state_.change(State::kRunning, State::kHeld)) {
      const bool is_due = Clock::now() >= due_at_.load();  // It may have begun just now.
      if (is_due) log_request();
      state_.store(is_due ? State::kParked : State::kRunning);
      state_.wake();
    }
    state_.change(State::kIdle, State::kParked);
    state_.wait_while(State::kParked);
  }
}

void Watchdog::log_request() {
  SlowEntry entry{"slow", *request_};
  const bool is_exact =
      request_->by_cgi || (entry.innermost() == Innermost::kBuiltIn && entry.still_holds());
  if (is_exact || !may_interrupt_) return entry.write();
  if (has_script_log_itself()) return;
  // A script that did not answer has come to rest, or to its end.
  SlowEntry later{"slow", *request_};
  (later.innermost() == Innermost::kNothing ? entry : later).write();
}

bool Watchdog::has_script_log_itself() {
  if (!question_.change(Question::kNone, Question::kAsked)) return false;
  zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
  question_.wait_while(Question::kAsked, Clock::now() + kAnswerWait);
  question_.change(Question::kAsked, Question::kTooLate);
  return question_ == Question::kAnswered;
}

}  // namespace velocity
