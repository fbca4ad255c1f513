#include "instances/server/pusher/http_api.h"

#include <array>

#include "core/pusher/api_answers.h"
#include "instances/server/exchange/answers.h"

namespace velocity::pusher {
namespace {

void refuse_call(Exchange& exchange, const ApiRefusal& refusal) {
  std::vector<Field> fields;
  if (!refusal.allow.empty()) fields.push_back({"Allow", refusal.allow});
  if (refusal.status == 429) fields.push_back({"Retry-After", "1"});
  answer_status(exchange, refusal.status, refusal.cause, fields);
}

}  // namespace

void HttpApi::handle(const push::Request& request) {
  Exchange& exchange = request.exchange;
  auto call = parse_api_call({exchange.request().method, request.path, request.query, request.body},
                             request.settings.pusher, std::time(nullptr));
  if (!call) return refuse_call(exchange, call.error());
  if (const auto refusal = carry_out(*call)) return refuse_call(exchange, *refusal);

  if (call->query.form != Query::Form::kNothing) {
    channels_.hub().catch_up();
    if (!channels_.replica().is_informed()) {
      waiting_.emplace(*this, exchange, std::move(call->query));
      return;
    }
  }
  respond(exchange, call->query);
}

void HttpApi::on_informed() {
  waiting_.for_each([this](WaitingQuery& waiting) {
    waiting_.discard(waiting);
    respond(waiting.exchange, waiting.query);
  });
}

std::optional<ApiRefusal> HttpApi::carry_out(const ApiCall& call) {
  push::Hub& hub = channels_.hub();
  if (!call.terminated_user.empty()) {
    hub.append(push::Kind::kPusherState, space_, encode_state(Termination{call.terminated_user}));
  }
  std::size_t published = 0;
  for (const Trigger& trigger : call.triggers) {
    if (auto refusal = hub.publish(push::Kind::kPusherEvent, space_, trigger.message())) {
      if (published > 0) refusal->cause += fmt::format("; the first {} were published", published);
      return ApiRefusal{refusal->status, std::move(refusal->cause)};
    }
    ++published;
  }
  return std::nullopt;
}

void HttpApi::respond(Exchange& exchange, const Query& query) {
  const Time now = channels_.hub().loop().now();
  const auto find_cached = [this, now](std::string_view channel) -> std::optional<CachedData> {
    const EventCache::Event* event = channels_.cache().find(channel, now);
    if (event == nullptr) return std::nullopt;
    return CachedData{event->data,
                      std::chrono::ceil<std::chrono::seconds>(event->expires_at - now)};
  };
  constexpr std::array<Field, 2> kFields{
      {{"Content-Type", "application/json"}, {"Cache-Control", "no-store"}}};
  answer(exchange, 200, kFields, answer_query(query, channels_.replica().occupancy(), find_cached));
}

}  // namespace velocity::pusher
