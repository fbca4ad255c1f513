// The requests that wait for the supervisor's answer.
#pragma once

#include <functional>
#include <list>

#include "instances/server/exchange/exchange.h"
#include "uring/loop_channel.h"

namespace velocity::admin {

class Asks {
 public:
  static constexpr std::size_t kWaitingMax = 16;
  static constexpr Duration kPatience = std::chrono::seconds{5};

  Asks(uring::Loop& loop, uring::LoopChannel& supervisor)
      : loop_{loop}, supervisor_{supervisor}, limit_{loop, [this] { give_up(); }} {}

  // Makes the JSON for an answer that says it is done.
  using Format = std::function<std::string(const control::Answer&)>;

  // It fills in the id.
  void ask(Exchange& exchange, control::Ask ask, Format format);
  void hear(const control::Answer& answer);

 private:
  // It stays until its answer comes, even without a client, so that the channel's queue is bounded.
  struct Waiting final : Responder {
    Waiting(Exchange& asking, std::uint32_t ask_id, Time limit, Format formatter)
        : exchange{&asking}, id{ask_id}, deadline{limit}, format{std::move(formatter)} {}
    void on_abort() override { exchange = nullptr; }

    Exchange* exchange;
    std::uint32_t id;
    Time deadline;
    Format format;
  };

  void give_up();

  uring::Loop& loop_;
  uring::LoopChannel& supervisor_;
  std::list<Waiting> waiting_;  // The oldest first.
  std::uint32_t last_id_ = 0;
  uring::Timer limit_;
};

}  // namespace velocity::admin
