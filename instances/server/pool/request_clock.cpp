#include "instances/server/pool/request_clock.h"

#include "core/base/text.h"

namespace velocity {
namespace {

bool is_event_stream(const ResponseHead& head) {
  return std::ranges::any_of(head.fields, [](const Field& field) {
    return equals_ignoring_case(field.name, "Content-Type") &&
           starts_with_ignoring_case(field.value, "text/event-stream");
  });
}

}  // namespace

void RequestClock::start(const TimeLimit& limit) {
  limit_ = limit;
  activity_ = {.active_at = loop_.now()};
  allowance_ = {};
  is_event_stream_ = false;
  restart();
}

void RequestClock::restart() {
  left_ = Duration::zero();
  timer_.set(deadline_after(loop_.now(), limit_.span));
}

void RequestClock::stop() {
  left_ = Duration::zero();
  timer_.cancel();
}

void RequestClock::pause() {
  if (timer_.deadline() == kNever) return;
  left_ = std::max(timer_.deadline() - loop_.now(), Duration{1});
  timer_.cancel();
}

void RequestClock::resume() {
  if (left_ != Duration::zero()) timer_.set_in(std::exchange(left_, Duration::zero()));
}

void RequestClock::on_head(const ResponseHead& head, bool is_head_request) {
  is_event_stream_ = is_event_stream(head);
  allowance_ = {head, is_head_request};
}

void RequestClock::on_response_end() {
  restart();
  note_answered();
}

void RequestClock::note_output(std::uint64_t body_bytes, bool has_client) {
  if (activity_.has_answered) return;
  if (has_client) activity_.active_at = loop_.now();
  allowance_.take(body_bytes);
  if (allowance_.is_used_up()) note_answered();
}

void RequestClock::note_answered() {
  if (!std::exchange(activity_.has_answered, true)) activity_.active_at = loop_.now();
}

std::optional<TimeLimit> RequestClock::check(const RingReader& ring, std::uint32_t sequence,
                                             bool has_client) {
  if (limit_.binds) return limit_;

  activity_.own_limit = ring.own_time_limit(sequence);
  if (has_client && !activity_.has_answered) activity_.wrote_at = ring.wrote_at();
  const Time now = Clock::now();  // The worker's times may be later than the loop's.
  const Expiry expiry = expiry_of(limit_, activity_, now);
  if (expiry.at <= now) return expiry.limit;
  // The script may lower its own limit again.
  timer_.set(std::min(expiry.at, now + limit_.span));
  return std::nullopt;
}

}  // namespace velocity
