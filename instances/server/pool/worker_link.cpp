#include "instances/server/pool/worker_link.h"

#include "core/base/log.h"
#include "core/codec/script_head.h"
#include "core/protocol/timeout_signal.h"
#include "core/system/process.h"
#include "instances/server/pool/pool.h"

namespace velocity {
namespace {

// A dismissed worker has this long to close its connections. It is also how often a kill is
// repeated, since the parent that was asked may be stuck or dying.
constexpr Duration kExitGrace = std::chrono::seconds{1};
constexpr unsigned kKillsMax = 10;
constexpr unsigned kInterimHeadsMax = 16;
constexpr std::size_t kPacketBytesKept = 8 * kKiB;
constexpr std::size_t kLoggedTargetBytesMax = 200;

bool is_event_stream(const ResponseHead& head) {
  return std::ranges::any_of(head.fields, [](const Field& field) {
    return equals_ignoring_case(field.name, "Content-Type") &&
           starts_with_ignoring_case(field.value, "text/event-stream");
  });
}

// Nothing for a packet that no worker would send, whatever its state.
std::optional<Report> read_report(std::string_view packet) {
  Report report;
  if (packet.size() < sizeof report) return std::nullopt;
  packet.copy(reinterpret_cast<char*>(&report), sizeof report);
  if (report.flags == Report::kNotes) return report;
  constexpr std::uint32_t kFlags =
      Report::kResponseEnds | Report::kScriptEnds | Report::kRetires | Report::kFailed;
  const std::uint64_t bytes = std::uint64_t{report.head_bytes} + report.body_bytes;
  const bool has_stray_text =
      packet.size() > sizeof report && (report.flags & Report::kRetires) == 0;
  if ((report.flags & ~kFlags) != 0 || (report.flags == 0 && bytes == 0) || has_stray_text ||
      report.offset + bytes > kRingDataBytes) {
    return std::nullopt;
  }
  return report;
}

}  // namespace

WorkerLink::WorkerLink(Pool& pool, std::shared_ptr<uring::LoopChannel> zygote, Fd channel,
                       SharedMapping ring)
    : pool_{pool},
      zygote_{std::move(zygote)},
      slot_{pool.scoreboard().claim_slot()},
      ring_{std::move(ring)},
      channel_{pool.loop(), std::move(channel)},
      receive_{pool.loop(),
               [this](int result, std::string_view bytes) { on_received(result, bytes); }},
      send_{pool.loop(), [this](int result, std::string_view) { on_sent(result); }},
      clock_{pool.loop(), [this] { on_clock_expiry(); }},
      ending_{pool.loop(), [this] { kill(); }},
      batch_limit_{pool.loop(), [this] { on_batch_late(); }} {
  receive_.receive(channel_.borrow());
}

WorkerLink::~WorkerLink() { pool_.scoreboard().free_slot(slot_); }

// Starting

void WorkerLink::on_spawned(pid_t pid) {
  pid_ = pid;
  slot_.pid.set(pid);
  settle();
}

void WorkerLink::on_not_spawned() {
  forgotten_ = true;
  lose(false);
}

Result<> WorkerLink::hear_hello(std::string_view packet) {
  if (packet != bytes_of(control::Hello{})) return fail("it did not open with a hello");
  greeted_ = true;
  return {};
}

// Serving

void WorkerLink::serve(PhpRequest& php_request) {
  if (!php_request.encode(sent_sequence_ + 1, packet_)) {
    php_request.refuse(431, "the request is too large to hand to PHP");
    return settle();
  }
  sequence_ = ++sent_sequence_;
  php_request.set_worker(this);
  begin(php_request);

  // A body's file closes with its exchange, so it cannot wait for the end of the turn.
  if (const int body = php_request.exchange().body().file; body >= 0) return send_now({&body, 1});
  if (is_quick_ && pool_.policy().batch_share(*this) > 0) {
    batch_.fill(packet_, sequence_, *this, pool_);
    sent_sequence_ += static_cast<std::uint32_t>(batch_.size());
    batch_limit_.set_in(Batch::kRecallDelay);
    return send_now({});
  }
  piece_ = {packet_.data(), packet_.size()};
  message_ = {.msg_iov = &piece_, .msg_iovlen = 1};
  send_.send(channel_.borrow(), message_);
}

void WorkerLink::send_now(std::span<const int> fds) {
  on_sent(send_packet(channel_.borrow(), packet_, fds, MSG_DONTWAIT) < 0 ? -errno : 0);
}

void WorkerLink::begin(PhpRequest& php_request) {
  measure_rewind();
  const Time now = pool_.loop().now();
  request_ = &php_request;
  request_id_.swap(previous_request_id_);
  RequestRecord& record = php_request.exchange().record();
  record.worker = pid_;
  record.queue_wait = now - php_request.queued_at();
  request_id_ = php_request.exchange().id();
  const RequestHead& head = php_request.exchange().request();
  request_line_.assign(head.method.substr(0, kLoggedTargetBytesMax)).append(" ");
  request_line_.append(head.target.substr(0, kLoggedTargetBytesMax));
  if (php_request.is_detached()) ring_.abort(sequence_);

  progress_ = {.began_at = now,
               .time_limit = php_request.time_limit(),
               .activity = {.active_at = now},
               .on_head = php_request.on_head(),
               .script_runs = true};
  clock_.start(php_request.time_limit().span);
  slot_.uri.set(head.target);
  slot_.requests.set(requests());
  slot_.busy_since_ns.set(now.time_since_epoch().count());
}

void WorkerLink::continue_batch() {
  ++sequence_;
  pool_.policy().on_continued(*this);
  begin(batch_.pop_front());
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
  ring_.was_taken(sequence_) ? recall_batch() : batch_limit_.set_in(Batch::kRecallDelay);
}

// What the worker has taken already stays in the batch.
void WorkerLink::recall_batch() {
  batch_limit_.cancel();
  if (batch_.empty()) return;
  for (std::uint32_t left = ring_.recall(sent_sequence_); left > 0 && !batch_.empty(); --left) {
    PhpRequest& php_request = batch_.pop_back();
    php_request.set_worker(nullptr);
    pool_.policy().put_back(php_request);
  }
}

void WorkerLink::on_sent(int result) {
  if (packet_.capacity() > kPacketBytesKept) std::string{}.swap(packet_);
  if (result >= 0 || hung_up_) return settle();
  if (result != -EPIPE && result != -ECONNRESET) {
    pool_.note_replacement(*this, ReplacementReason::kFault,
                           fmt::format("a request did not reach it: {}", std::strerror(-result)),
                           request_id_);
    end_is_explained_ = true;
  }
  lose(false);
}

void WorkerLink::abort() {
  request_ = nullptr;
  ring_.abort(sequence_);
}

void WorkerLink::on_received(int result, std::string_view packet) {
  // Reported once, ahead of its last packets, when it left a request unread.
  if (result == -ECONNRESET) return receive_.receive(channel_.borrow());
  if (result <= 0) return lose(ring_.was_taken(sequence_) || ring_is_overwritten());

  const auto go_on = [this](const Result<>& heard) {
    heard ? settle() : on_fault(heard.error().message);
  };
  if (!greeted_) return go_on(hear_hello(packet));
  const std::optional<Report> report = read_report(packet);
  report ? go_on(hear_report(*report, packet.substr(sizeof(Report)))) : on_garbage();
}

// A worker that has gone on to later requests has run them, and may still give their answers.
void WorkerLink::on_garbage() {
  constexpr std::string_view kFault = "it sent a malformed report";
  recall_batch();
  if (batch_.empty()) return on_fault(kFault);
  note_fault(kFault);
  pool_.policy().outdate(*this);
}

void WorkerLink::on_fault(std::string_view fault) {
  note_fault(fault);
  lose(true);
}

void WorkerLink::note_fault(std::string_view fault) {
  if (std::exchange(is_faulty_, true)) return;
  pool_.note_replacement(*this, ReplacementReason::kFault, fault, last_taken_id());
  end_is_explained_ = true;
}

Result<> WorkerLink::hear_report(const Report& report, std::string_view text) {
  if (report.flags == Report::kNotes) {
    pool_.pass_notes(*this, text);
    return {};
  }
  const bool ends_response = (report.flags & Report::kResponseEnds) != 0;
  const bool ends_script = (report.flags & Report::kScriptEnds) != 0;
  const bool has_output = report.head_bytes > 0 || report.body_bytes > 0;
  if ((has_output || ends_response || ends_script) && !progress_.script_runs) {
    return fail("it answered when it had no request");
  }
  if (has_output && progress_.response_ended) return fail("it wrote after its response had ended");

  if (report.head_bytes > 0) {
    if (auto passed = pass_head(report); !passed) return passed;
  }
  if ((report.body_bytes > 0 || ends_response) && !progress_.head_seen) {
    return fail("it answered without a head");
  }
  if (report.body_bytes > 0) {
    const auto body =
        ring_.borrow(std::uint64_t{report.offset} + report.head_bytes, report.body_bytes);
    if (!body) return fail("it named bytes outside its ring");
    if (report.is_copied()) {
      if (request_ != nullptr) request_->exchange().write(*body);
      ring_.give_back(body->size());
    } else {
      Loan loan{*this, *body};
      if (request_ != nullptr) request_->exchange().write(std::move(loan));
    }
    if (progress_.is_event_stream) clock_.restart();
    note_output(report.body_bytes);
  }
  if (ends_response && !std::exchange(progress_.response_ended, true)) {
    if (PhpRequest* php_request = release_request()) {
      php_request->exchange().record().script_failed = (report.flags & Report::kFailed) != 0;
      php_request->finish();
    }
    clock_.restart();
    note_answered();
  }
  if (ends_script) {
    if (!progress_.response_ended) return fail("its script ended before its response");
    progress_.script_runs = false;
    clock_.stop();
    measure_rewind();
    rewinding_sequence_ = sequence_;
    is_quick_ = report.is_copied() && pool_.loop().now() - progress_.began_at < Batch::kQuickScript;
  }
  if ((report.flags & Report::kRetires) != 0) note_retirement(text);
  if (ends_script && pool_.forks_per_request()) end_is_explained_ = true;
  return {};
}

Result<> WorkerLink::pass_head(const Report& report) {
  const auto shared = ring_.borrow(report.offset, report.head_bytes);
  if (!shared) return fail("it named bytes outside its ring");
  Pool::HeadScratch& scratch = pool_.head_scratch();
  scratch.text = *shared;
  ring_.give_back(shared->size());
  if (progress_.head_seen) return fail("it sent a second head");
  if (shared->size() > kScriptHeadBytesMax) return fail("it sent too large a head");

  auto head = parse_script_head(scratch.text, scratch.fields);
  progress_.head_seen = !head || head->status >= 200;
  if (head && progress_.head_seen && progress_.on_head) progress_.on_head(*head);
  if (request_ == nullptr) return {};
  // A script can cause this, so it costs the request but not the worker.
  if (!head) {
    log::error("502 for {}: {}{}", request_line_, head.error().message, request_tag(request_id_));
    release_request()->refuse(502, "the script sent a malformed head");
    ring_.abort(sequence_);
    return {};
  }

  Exchange& exchange = request_->exchange();
  if (!progress_.head_seen) {
    // They are copied, so no back-pressure bounds them.
    if (++progress_.interim_heads <= kInterimHeadsMax) exchange.send_interim(*head);
    return {};
  }
  if (request_->follow_internal_redirect(*head)) {
    request_ = nullptr;
    note_answered();
    return {};
  }
  if (!head->content_length && (report.flags & Report::kResponseEnds) != 0 &&
      status_allows_body(head->status) && exchange.request().method != "HEAD") {
    head->content_length = report.body_bytes;
  }
  progress_.is_event_stream = is_event_stream(*head);
  progress_.allowance = {*head, exchange.request().method == "HEAD"};
  note_output(0);
  exchange.start(*head);
  return {};
}

void WorkerLink::note_retirement(std::string_view reason) {
  if (!std::exchange(end_is_explained_, true)) {
    pool_.note_replacement(*this, ReplacementReason::kRetired,
                           reason.substr(0, kReportTextBytesMax), last_taken_id());
  }
  if (!progress_.script_runs) recall_batch();  // Else its exit does, and spares the current one.
  pool_.policy().outdate(*this);
}

// A rewind follows the last report, so its cost is picked up in passing. A worker that runs ahead
// overwrites some.
void WorkerLink::measure_rewind() {
  if (rewinding_sequence_ == 0) return;
  if (const auto cost = ring_.rewind_cost(rewinding_sequence_)) {
    pool_.scoreboard().counters().reset_time.observe(cost->time);
    rewinding_sequence_ = 0;
  }
}

void WorkerLink::on_returned(std::size_t bytes) {
  ring_.give_back(bytes);
  clock_.resume();
  note_output(0);
  settle();
}

// Takes whichever step the worker's state now allows.
void WorkerLink::settle() {
  if (send_.active() || ring_.borrowed_bytes() > 0) return;
  const Time now = pool_.loop().now();
  if (hung_up_) {
    channel_.close();
    if (wait_status_ || forgotten_) pool_.discard(*this);
  } else if (state() == State::kStarting && greeted_ && pid_ != 0) {
    slot_.in_service.set(1);
    pool_.policy().on_ready(*this, now);
  } else if (state() == State::kBusy && !progress_.script_runs) {
    if (!batch_.empty()) return continue_batch();
    batch_limit_.cancel();
    slot_.busy_since_ns.set(0);
    pool_.policy().on_finished(*this, now);
  }
}

// Timing

// Output that reaches nobody is no sign of life, or an endless script would never be ended.
void WorkerLink::note_output(std::uint64_t body_bytes) {
  if (request_ == nullptr || !progress_.head_seen || progress_.activity.has_answered) return;
  if (has_client()) progress_.activity.active_at = pool_.loop().now();
  progress_.allowance.take(body_bytes);
  if (progress_.allowance.is_used_up()) note_answered();
}

void WorkerLink::note_answered() {
  if (std::exchange(progress_.activity.has_answered, true)) return;
  progress_.activity.active_at = pool_.loop().now();
}

void WorkerLink::on_clock_expiry() {
  const TimeLimit& limit = progress_.time_limit;
  if (limit.binds) return on_timeout(limit);

  ScriptActivity& activity = progress_.activity;
  activity.own_limit = ring_.own_time_limit(sequence_);
  if (has_client() && !activity.has_answered) activity.wrote_at = ring_.wrote_at();
  const Time now = Clock::now();  // The worker's times may be later than the loop's.
  const Expiry expiry = expiry_of(limit, activity, now);
  if (expiry.at <= now) return on_timeout(expiry.limit);
  // The script may lower its own limit again.
  clock_.postpone(std::min(expiry.at, now + limit.span));
}

// Ending

void WorkerLink::dismiss() {
  end_is_explained_ = true;
  hang_up();
  settle();
}

void WorkerLink::on_timeout(const TimeLimit& limit) {
  pool_.note_replacement(*this, ReplacementReason::kTimeout,
                         fmt::format("{} ran for more than {} s ({})", request_line_,
                                     in_seconds(limit.span), limit.source),
                         request_id_);
  end_is_explained_ = true;
  kills_itself_ = !wait_status_ && send_timeout_signal(pid_, sequence_);
  pool_.policy().on_timed_out(*this);
  if (PhpRequest* php_request = release_request()) {
    progress_.head_seen ? php_request->cut()
                        : php_request->refuse(504, "the script ran for too long");
  }
  lose(true);
}

// Packets that it sent before it died are still read, and then the channel ends, even if a child
// of the script holds its other end.
void WorkerLink::on_exited(int wait_status) {
  wait_status_ = wait_status;
  slot_.pid.set(0);
  ending_.cancel();
  if (!hung_up_) ::shutdown(channel_.borrow(), SHUT_RD);
  settle();
}

void WorkerLink::lose(bool may_have_run) {
  pool_.policy().on_lost(*this, pool_.loop().now());
  recall_batch();
  while (!batch_.empty()) {
    PhpRequest& taken = batch_.pop_back();
    taken.set_worker(nullptr);
    pool_.policy().retry(taken, true);
  }
  if (PhpRequest* php_request = release_request()) {
    progress_.head_seen ? php_request->cut() : pool_.policy().retry(*php_request, may_have_run);
  }
  hang_up();
  // One that retired is on its way out, and the programs that it left may run on.
  if (!kills_itself_ && (progress_.script_runs || !end_is_explained_)) kill();
  settle();
}

PhpRequest* WorkerLink::release_request() {
  if (request_ != nullptr) request_->set_worker(nullptr);
  return std::exchange(request_, nullptr);
}

void WorkerLink::hang_up() {
  if (std::exchange(hung_up_, true)) return;
  slot_.in_service.set(0);
  receive_.forget();
  clock_.stop();
  ending_.set_in(kExitGrace);
}

void WorkerLink::kill() {
  if (wait_status_ || forgotten_) return;
  if (pid_ != 0) pool_.parent_of(*this).send(control::Kill{pid_});
  ending_.set_in(kExitGrace);
  forgotten_ = ++kills_ == kKillsMax;
  settle();
}

void WorkerLink::log_unexplained_end() const {
  if (end_is_explained_ || !wait_status_) return;
  const bool was_serving = progress_.script_runs;
  pool_.note_replacement(*this, ReplacementReason::kDied,
                         fmt::format("it {}{}", describe_exit(*wait_status_),
                                     was_serving ? " during " + request_line_ : ""),
                         was_serving ? request_id_ : "");
}

// A worker that fails to rewind says so when its next request may be on the way.
std::string_view WorkerLink::last_taken_id() const {
  return ring_.was_taken(sequence_) ? request_id_ : previous_request_id_;
}

}  // namespace velocity
