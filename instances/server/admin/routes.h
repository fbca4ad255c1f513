// Every route below /Q/: who may use it, with which method, and what answers.
#pragma once

#include <functional>

#include "instances/server/admin/asks.h"
#include "instances/server/admin/guesses.h"
#include "instances/server/admin/logins.h"
#include "instances/shared/config/edge_config.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity::admin {

class Routes final : public OwnRoutes {
 public:
  // The settings must hold a token.
  Routes(uring::Loop& loop, const EdgeConfig& config, const Scoreboard& scoreboard,
         uring::LoopChannel& supervisor, std::function<bool()> is_healthy)
      : loop_{loop},
        config_{config},
        scoreboard_{scoreboard},
        is_healthy_{std::move(is_healthy)},
        asks_{loop, supervisor},
        logins_{scoreboard.access(), config.settings.token},
        guesses_{scoreboard.access()} {}

  void answer_own(Exchange& exchange, std::string_view path) override;
  void hear(const control::Answer& answer) { asks_.hear(answer); }

 private:
  // Load balancers check health with all sorts of methods.
  enum class Method { kAny, kGet, kPost };
  enum class Audience { kAnyone, kScraper, kOperator };
  enum class Proof { kNone, kTooManyGuesses, kMetricsToken, kCookie, kToken };

  struct Route {
    std::string_view path;
    Method method;
    Audience audience;
    void (Routes::*answer)(Exchange&);
  };

  static const Route* find(std::string_view path);
  // Otherwise it has answered.
  bool admits(const Route& route, Exchange& exchange);
  Proof proof_of(Exchange& exchange);
  Proof judge_token(std::string_view given, Exchange& exchange);
  // Its index, or nothing if there is no name.
  [[nodiscard]] Result<std::optional<std::uint32_t>> find_application(
      std::optional<std::string> name) const;
  // For a change that concerns one. The only one need not be named.
  [[nodiscard]] Result<std::uint32_t> choose_application(std::optional<std::string> name) const;

  void answer_health(Exchange& exchange);
  void answer_live(Exchange& exchange);
  void answer_applications(Exchange& exchange);
  void answer_cache(Exchange& exchange);
  void answer_connections(Exchange& exchange);
  void answer_metrics(Exchange& exchange);
  void answer_overview(Exchange& exchange);
  void answer_workers(Exchange& exchange);
  void answer_panel(Exchange& exchange);
  void log_in(Exchange& exchange);
  void log_out(Exchange& exchange);
  void purge(Exchange& exchange);
  void run_task(Exchange& exchange);
  void resize(Exchange& exchange);
  void recycle(Exchange& exchange);
  void recycle_worker(Exchange& exchange, std::uint32_t pid);

  uring::Loop& loop_;
  const EdgeConfig& config_;
  const Scoreboard& scoreboard_;
  std::function<bool()> is_healthy_;
  Asks asks_;
  Logins logins_;
  Guesses guesses_;
};

}  // namespace velocity::admin
