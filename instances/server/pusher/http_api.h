// Carries out the calls below /apps/ID/. Queries wait while the instance learns who is there.
#pragma once

#include "core/pusher/api.h"
#include "instances/server/pusher/channels.h"
#include "uring/owning_list.h"

namespace velocity::pusher {

class HttpApi {
 public:
  HttpApi(Channels& channels, std::uint64_t space) : channels_{channels}, space_{space} {}

  void handle(const push::Request& request);
  void on_informed();

 private:
  struct WaitingQuery final : uring::Owned<WaitingQuery>, Responder {
    WaitingQuery(HttpApi& owner, Exchange& client, Query asked)
        : api{owner}, exchange{client}, query{std::move(asked)} {
      exchange.set_responder(*this);
    }
    void on_abort() override { api.waiting_.discard(*this); }

    HttpApi& api;
    Exchange& exchange;
    Query query;
  };

  [[nodiscard]] std::optional<ApiRefusal> carry_out(const ApiCall& call);
  void respond(Exchange& exchange, const Query& query);

  Channels& channels_;
  std::uint64_t space_;
  uring::OwningList<WaitingQuery> waiting_{channels_.hub().loop()};
};

}  // namespace velocity::pusher
