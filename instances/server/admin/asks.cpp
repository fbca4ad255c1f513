#include "instances/server/admin/asks.h"

#include "instances/server/admin/json_answers.h"

namespace velocity::admin {

void Asks::ask(Exchange& exchange, control::Ask::Kind kind, std::uint32_t number) {
  if (waiting_.size() >= kWaitingMax) {
    return answer_error(exchange, 503,
                        fmt::format("{} requests wait for the supervisor already", kWaitingMax),
                        {{"Retry-After", "1"}});
  }
  Waiting& waiting = waiting_.emplace_back(exchange, ++last_id_, loop_.now() + kPatience);
  exchange.set_responder(waiting);
  limit_.set(std::min(limit_.deadline(), waiting.deadline));
  supervisor_.send(control::Ask{waiting.id, kind, number});
}

void Asks::hear(const control::Answer& answer) {
  const auto found = std::ranges::find(waiting_, answer.id, &Waiting::id);
  if (found == waiting_.end()) return;
  if (found->exchange != nullptr) {
    answer_json(*found->exchange, static_cast<int>(answer.status), answer.json.view());
  }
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
