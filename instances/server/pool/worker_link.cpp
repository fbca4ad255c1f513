#include "instances/server/pool/worker_link.h"

#include "core/base/log.h"
#include "core/codec/script_head.h"
#include "core/system/process.h"

namespace velocity {
namespace {

constexpr std::size_t kPacketBytesKept = 8 * kKiB;
constexpr std::size_t kLoggedTargetBytesMax = 200;
constexpr std::string_view kOutsideRing = "it named bytes outside its ring";

}  // namespace

WorkerLink::WorkerLink(uring::Loop& loop, Owner& owner, WorkerEnds::Near ends, Lifetime lifetime)
    : loop_{loop},
      owner_{owner},
      lifetime_{lifetime},
      ring_{std::move(ends.ring)},
      channel_{loop, std::move(ends.channel)},
      receive_{loop, [this](int result, std::string_view bytes) { on_received(result, bytes); }},
      send_{loop, [this](int result, std::string_view) { on_sent(result); }},
      clock_{loop, [this] { on_clock_expiry(); }},
      ending_{loop, [this] { kill(); }},
      batch_limit_{loop, [this] { on_batch_late(); }},
      send_ahead_{loop, [this] { send_ahead(); }} {
  receive_.receive(channel_.borrow());
}

// What its parent says

void WorkerLink::on_spawned(pid_t pid) {
  life_.on_spawned(pid);
  if (life_.is_ready()) owner_.on_ready();
}

void WorkerLink::on_not_spawned() {
  life_.forget();
  lose(Handover::kFailed);
}

// Packets that it sent before it died are still read, and then the channel ends, even if a child
// of the script holds its other end.
void WorkerLink::on_exited(int wait_status) {
  life_.on_exited(wait_status);
  ending_.cancel();
  if (!life_.has_hung_up()) ::shutdown(channel_.borrow(), SHUT_RD);
  settle();
}

// Sending requests

void WorkerLink::serve(PhpRequest& request) {
  if (!request.encode(sent_sequence_ + 1, packet_)) {
    request.refuse(431, "the request is too large to hand to PHP");
    return owner_.on_finished();
  }
  sequence_ = ++sent_sequence_;
  ring_.note_sent(sequence_);
  request.set_worker(this);
  begin(request, loop_.now());

  // A body's file closes with its exchange, so it cannot wait for the end of the turn.
  if (const int body = request.exchange().body().file; body >= 0) return send_now({&body, 1});
  if (last_script_time_ < Batch::kQuickScript) owner_.fill_batch();
  if (!batch_.empty()) {
    batch_limit_.set_in(Batch::kRecallDelay);
    return send_now({});
  }
  piece_ = {packet_.data(), packet_.size()};
  message_ = {.msg_iov = &piece_, .msg_iovlen = 1};
  send_.send(channel_.borrow(), message_);
}

bool WorkerLink::add_to_batch(PhpRequest& request) {
  if (!batch_.add(request, sent_sequence_ + 1, packet_)) return false;
  ++sent_sequence_;
  request.set_worker(this);
  return true;
}

void WorkerLink::begin(PhpRequest& request, Time began_at) {
  measure_rewind();
  progress_.begin();
  request_ = &request;
  began_at_ = std::max(std::min(began_at, loop_.now()), request.queued_at());
  on_head_ = request.on_head();
  clock_.start(request.time_limit());
  if (request.is_detached()) ring_.abort(sequence_);

  Exchange& exchange = request.exchange();
  RequestRecord& record = exchange.record();
  record.worker = life_.pid();
  record.queue_wait = began_at_ - request.queued_at();
  request_id_.swap(previous_request_id_);
  request_id_ = exchange.id();
  const RequestHead& head = exchange.request();
  request_line_.assign(head.method.substr(0, kLoggedTargetBytesMax)).append(" ");
  request_line_.append(head.target.substr(0, kLoggedTargetBytesMax));
}

void WorkerLink::send_now(std::span<const int> fds) {
  on_sent(send_packet(channel_.borrow(), packet_, fds, MSG_DONTWAIT) < 0 ? -errno : 0);
}

void WorkerLink::on_sent(int result) {
  if (packet_.capacity() > kPacketBytesKept) std::string{}.swap(packet_);
  if (result >= 0 || life_.has_hung_up()) return settle();
  if (result != -EPIPE && result != -ECONNRESET) {
    life_.explain_end();
    owner_.on_replaced(ReplacementReason::kFault,
                       fmt::format("a request did not reach it: {}", std::strerror(-result)),
                       request_id_);
  }
  lose(Handover::kFailed);
}

// Once for each script, so that a recalled request goes to another worker.
bool WorkerLink::can_send_ahead() const {
  return progress_.phase() == ScriptProgress::Phase::kAfterResponse &&
         sent_sequence_ == sequence_ && !send_.active() && ring_.borrowed_bytes() == 0;
}

// The worker then finds its next request waiting, and need not wake the instance to ask for it.
void WorkerLink::send_ahead() {
  if (life_.has_hung_up() || !can_send_ahead()) return;
  packet_.clear();
  owner_.send_ahead();
  if (batch_.empty()) return;
  if (send_packet(channel_.borrow(), packet_, {}, MSG_DONTWAIT) < 0) return recall_batch();
  ring_.note_sent(sent_sequence_);
  batch_limit_.set_in(Batch::kRecallDelay);
}

void WorkerLink::abort() {
  request_ = nullptr;
  ring_.abort(sequence_);
}

// A recall would take the current request with it, until the worker has had the CPU to take that.
void WorkerLink::on_batch_late() {
  if (batch_.empty()) return;
  if (ring_is_overwritten()) {
    // Only the reports now say how far the worker got, so they have time to arrive.
    if (std::exchange(doubted_sequence_, sequence_) == sequence_) {
      return on_fault("its ring was overwritten");
    }
    return batch_limit_.set_in(Batch::kRecallDelay);
  }
  if (!ring_.was_taken(sequence_)) return batch_limit_.set_in(Batch::kRecallDelay);
  recall_batch();
  if (has_request_behind_answer()) follow_worker();
}

// What the worker has taken already stays in the batch.
void WorkerLink::recall_batch() {
  batch_limit_.cancel();
  if (batch_.empty()) return;
  for (std::uint32_t left = ring_.recall(sent_sequence_); left > 0 && !batch_.empty(); --left) {
    owner_.take_back(batch_.take_back(), Handover::kRecalled);
  }
}

// Hearing reports

void WorkerLink::on_received(int result, std::string_view packet) {
  // Reported once, ahead of its last packets, when it left a request unread.
  if (result == -ECONNRESET) return receive_.receive(channel_.borrow());
  if (result <= 0) {
    if (has_request_behind_answer() && ring_.was_taken(sequence_ + 1)) follow_worker();
    const bool may_have_run = ring_.was_taken(sequence_) || ring_is_overwritten();
    return lose(may_have_run ? Handover::kMayHaveRun : Handover::kFailed);
  }

  const auto conclude = [this](const Result<>& heard) {
    heard ? settle() : on_fault(heard.error().message);
  };
  if (life_.channel() == WorkerLife::Channel::kAwaitingHello) return conclude(hear_hello(packet));
  const std::optional<Report> report = read_report(packet);
  report ? conclude(hear_report(*report, packet.substr(sizeof(Report)))) : on_garbage();
}

Result<> WorkerLink::hear_hello(std::string_view packet) {
  if (packet != bytes_of(control::Hello{})) return fail("it did not open with a hello");
  life_.on_hello();
  if (life_.is_ready()) owner_.on_ready();
  return {};
}

Result<> WorkerLink::hear_report(const Report& report, std::string_view text) {
  if (report.flags == Report::kNotes) {
    owner_.on_notes(text);
    return {};
  }
  owner_.on_counted(ring_.take_connection_counts());
  if (report.flags == Report::kCounts) return {};
  if (report.head_bytes > 0 && has_request_behind_answer()) follow_worker();
  if (progress_.is_inferred_end(report)) return {};
  if (auto admitted = progress_.admit(report); !admitted) return admitted;
  if (auto heard = hear_head(report); !heard) return heard;
  if (auto admitted = progress_.admit_body(report); !admitted) return admitted;
  if (auto passed = pass_body(report); !passed) return passed;
  if ((report.flags & Report::kResponseEnds) != 0) end_response(report);
  const bool ends_script = (report.flags & Report::kScriptEnds) != 0;
  if (ends_script) {
    if (auto ended = end_script(report); !ended) return ended;
  }
  if ((report.flags & Report::kRetires) != 0) on_retirement(text);
  if (ends_script && lifetime_ == Lifetime::kOneRequest) life_.explain_end();
  return {};
}

Result<> WorkerLink::hear_head(const Report& report) {
  // Kept only for their capacity.
  static std::string text;
  static std::vector<Field> fields;

  if (report.head_bytes == 0) return {};
  const auto shared = ring_.borrow(report.offset, report.head_bytes);
  if (!shared) return fail("{}", kOutsideRing);
  text = *shared;
  ring_.give_back(shared->size());

  const log::ApplicationScope scope{owner_.application()};
  auto head = parse_script_head(text, fields);
  if (head && head->status < 200) {
    if (request_ != nullptr && progress_.on_interim_head())
      request_->exchange().send_interim(*head);
    return {};
  }
  progress_.on_final_head();
  if (head) {
    if (on_head_) on_head_(*head);
    if (request_ != nullptr) pass_head(*head, report);
  } else if (request_ != nullptr) {
    // A script can cause this, so it costs the request but not the worker.
    log::error("502 for {}: {}{}", request_line_, head.error().message, request_tag(request_id_));
    release_request()->refuse(502, "the script sent a malformed head");
    ring_.abort(sequence_);
  }
  return {};
}

void WorkerLink::pass_head(ResponseHead& head, const Report& report) {
  if (request_->follow_internal_redirect(head)) {
    request_ = nullptr;
    return clock_.note_answered();
  }
  Exchange& exchange = request_->exchange();
  const bool is_head_request = exchange.request().method == "HEAD";
  if (!head.content_length && (report.flags & Report::kResponseEnds) != 0 &&
      status_allows_body(head.status) && !is_head_request) {
    head.content_length = report.body_bytes;
  }
  clock_.on_head(head, is_head_request);
  note_output(0);
  exchange.start(head);
}

Result<> WorkerLink::pass_body(const Report& report) {
  if (report.body_bytes == 0) return {};
  const auto body =
      ring_.borrow(std::uint64_t{report.offset} + report.head_bytes, report.body_bytes);
  if (!body) return fail("{}", kOutsideRing);
  if (report.is_copied()) {
    if (request_ != nullptr) request_->exchange().write(*body);
    ring_.give_back(body->size());
  } else {
    Loan loan{*this, *body};
    if (request_ != nullptr) request_->exchange().write(std::move(loan));
  }
  clock_.on_body();
  note_output(report.body_bytes);
  return {};
}

void WorkerLink::end_response(const Report& report) {
  if (!progress_.end_response()) return;
  if (PhpRequest* request = release_request()) {
    request->exchange().record().script_failed = (report.flags & Report::kFailed) != 0;
    request->finish();
  }
  clock_.on_response_end();
}

Result<> WorkerLink::end_script(const Report& report) {
  return progress_.end_script().map([&] {
    on_script_end();
    last_script_time_ = report.is_copied() ? loop_.now() - began_at_ : Duration::max();
  });
}

void WorkerLink::on_script_end() {
  clock_.stop();
  measure_rewind();
  rewinding_sequence_ = sequence_;
}

// It has taken the request behind the one that it has answered.
void WorkerLink::follow_worker() {
  if (ring_.borrowed_bytes() > 0) return;  // Then it has not: it waits for those.
  progress_.infer_script_end();
  on_script_end();
  last_script_time_ = Duration::max();
  go_on(ring_.taken_at());
}

void WorkerLink::on_retirement(std::string_view reason) {
  if (life_.explain_end()) {
    owner_.on_replaced(ReplacementReason::kRetired, reason.substr(0, kReportTextBytesMax),
                       last_taken_id());
  }
  if (!progress_.script_runs()) recall_batch();  // Else its exit does, and spares the current one.
  owner_.on_leaving();
}

// A worker that runs ahead overwrites some.
void WorkerLink::measure_rewind() {
  if (rewinding_sequence_ == 0) return;
  if (const auto cost = ring_.rewind_cost(rewinding_sequence_)) {
    rewinding_sequence_ = 0;
    owner_.on_rewound(*cost);
  }
}

void WorkerLink::note_output(std::uint64_t body_bytes) {
  if (request_ != nullptr && progress_.has_head()) clock_.note_output(body_bytes, has_client());
}

void WorkerLink::on_returned(std::size_t bytes) {
  ring_.give_back(bytes);
  clock_.resume();
  note_output(0);
  settle();
}

// Takes the step that had to wait for the packet and the ring to come back.
void WorkerLink::settle() {
  if (send_.active() || ring_.borrowed_bytes() > 0) return;
  if (life_.has_hung_up()) {
    channel_.close();
    if (life_.end()) report_gone();
    return;
  }
  if (can_send_ahead()) send_ahead_.schedule();
  if (progress_.phase() == ScriptProgress::Phase::kEnded) go_on(loop_.now());
}

void WorkerLink::go_on(Time next_began_at) {
  progress_.release();
  if (batch_.empty()) {
    batch_limit_.cancel();
    return owner_.on_finished();
  }
  ++sequence_;
  begin(batch_.pop_front(), next_began_at);
  owner_.on_continued(*request_);
}

// Ending

void WorkerLink::dismiss() {
  life_.explain_end();
  hang_up();
  settle();
}

void WorkerLink::cut(std::string_view cause) {
  life_.explain_end();
  hang_up();
  recall_batch();
  while (!batch_.empty()) batch_.take_back().refuse(503, cause);
  end_request(503, cause);
  owner_.on_lost();
  kill();
  settle();
}

// A worker that has gone on to later requests has run them, and may still give their answers.
void WorkerLink::on_garbage() {
  constexpr std::string_view kFault = "it sent a malformed report";
  recall_batch();
  if (batch_.empty()) return on_fault(kFault);
  note_fault(kFault);
  owner_.on_leaving();
}

void WorkerLink::on_fault(std::string_view fault) {
  note_fault(fault);
  lose(Handover::kMayHaveRun);
}

void WorkerLink::note_fault(std::string_view fault) {
  if (life_.on_fault()) owner_.on_replaced(ReplacementReason::kFault, fault, last_taken_id());
}

// The worker logs where its script is and kills itself. If it does not, the grace runs out.
void WorkerLink::on_clock_expiry() {
  const std::optional<TimeLimit> limit = clock_.check(ring_, sequence_, has_client());
  if (!limit) return;
  life_.explain_end();
  owner_.on_replaced(ReplacementReason::kTimeout,
                     fmt::format("{} ran for more than {} s ({})", request_line_,
                                 in_seconds(limit->span), limit->source),
                     request_id_);
  if (life_.may_be_alive()) owner_.tell_parent({life_.pid(), sequence_});
  end_request(504, "the script ran for too long");
  give_up(Handover::kMayHaveRun);
  settle();
}

void WorkerLink::lose(Handover handover) {
  give_up(handover);
  // One that retired is on its way out, and the programs that it left may run on.
  if (progress_.script_runs() || !life_.end_is_explained()) kill();
  settle();
}

// `handover` is that of the current request.
void WorkerLink::give_up(Handover handover) {
  owner_.on_lost();
  hang_up();
  recall_batch();
  while (!batch_.empty()) owner_.take_back(batch_.take_back(), Handover::kMayHaveRun);
  if (PhpRequest* request = release_request()) {
    progress_.has_head() ? request->cut() : owner_.take_back(*request, handover);
  }
}

void WorkerLink::end_request(int status, std::string_view cause) {
  if (PhpRequest* request = release_request()) {
    progress_.has_head() ? request->cut() : request->refuse(status, cause);
  }
}

PhpRequest* WorkerLink::release_request() {
  if (request_ != nullptr) request_->set_worker(nullptr);
  return std::exchange(request_, nullptr);
}

void WorkerLink::hang_up() {
  if (!life_.hang_up()) return;
  receive_.forget();
  clock_.stop();
  ending_.set_in(kExitGrace);
}

void WorkerLink::kill() {
  if (!life_.may_be_alive()) return;
  if (life_.pid() != 0) owner_.tell_parent({life_.pid()});
  life_.on_kill();
  ending_.set_in(kExitGrace);
  settle();
}

void WorkerLink::report_gone() {
  if (const std::optional<int> wait_status = life_.unexplained_exit()) {
    const bool was_serving = progress_.script_runs();
    owner_.on_replaced(ReplacementReason::kDied,
                       fmt::format("it {}{}", describe_exit(*wait_status),
                                   was_serving ? " during " + request_line_ : ""),
                       was_serving ? request_id_ : "");
  }
  owner_.on_gone();
}

// A worker that fails to rewind says so when its next request may be on the way.
std::string_view WorkerLink::last_taken_id() const {
  return ring_.was_taken(sequence_) ? request_id_ : previous_request_id_;
}

}  // namespace velocity
