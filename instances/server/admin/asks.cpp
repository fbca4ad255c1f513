#include "instances/server/admin/asks.h"

#include "instances/server/admin/json_answers.h"

namespace velocity::admin {
namespace {

void pass_on(Exchange& exchange, const control::Answer& answer, const Asks::Format& format) {
  using enum control::Answer::Outcome;
  switch (answer.outcome) {
    case kDone: return answer_json(exchange, 200, format(answer));
    case kRefused: return answer_error(exchange, 400, answer.reason.view());
    case kGone: return answer_error(exchange, 410, answer.reason.view());
    case kUnavailable: return answer_error(exchange, 503, answer.reason.view());
  }
}

}  // namespace

void Asks::ask(Exchange& exchange, control::Ask ask, Format format) {
  if (waiting_.size() >= kWaitingMax) {
    return answer_error(exchange, 503,
                        fmt::format("{} requests wait for the supervisor already", kWaitingMax),
                        {{"Retry-After", "1"}});
  }
  Waiting& waiting =
      waiting_.emplace_back(exchange, ++last_id_, loop_.now() + kPatience, std::move(format));
  exchange.set_responder(waiting);
  limit_.set(std::min(limit_.deadline(), waiting.deadline));
  ask.id = waiting.id;
  supervisor_.send(ask);
}

void Asks::hear(const control::Answer& answer) {
  const auto found = std::ranges::find(waiting_, answer.id, &Waiting::id);
  if (found == waiting_.end()) return;
  if (found->exchange != nullptr) pass_on(*found->exchange, answer, found->format);
  waiting_.erase(found);
}

void Asks::give_up() {
  for (Waiting& waiting : waiting_) {
    if (waiting.deadline > loop_.now()) return limit_.set(waiting.deadline);
    if (waiting.exchange == nullptr) continue;
    answer_error(*std::exchange(waiting.exchange, nullptr), 504,
                 fmt::format("the supervisor has not answered in {} s, and may still act",
                             in_seconds(kPatience)));
  }
}

}  // namespace velocity::admin
