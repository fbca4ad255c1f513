// Brings a server from what it runs to what the settings say. The first start is one too.
//
// Each application is deployed on its own, and one that fails goes on as before. If new instances
// are needed, they come first, together with the applications that cannot run on them as they are.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "instances/supervisor/edge/trial.h"
#include "instances/supervisor/lifecycle/server.h"

namespace velocity {

class Reload {
 public:
  // `before_serving` is the last step before new instances take over.
  static Result<std::unique_ptr<Reload>> of_server(Server& server, Settings settings,
                                                   std::function<Result<>()> before_serving);
  static Result<std::unique_ptr<Reload>> of_application(Server& server, Settings settings,
                                                        const std::string& name);

  explicit Reload(Server& server) : server_{server} {}

  // After any change. Once it returns an outcome, no request can meet the old code any more.
  std::optional<Result<>> advance();

  // The one that it is about to put in service, or null.
  [[nodiscard]] Edge* new_edge() const { return new_edge_.get(); }
  [[nodiscard]] bool deploys(const std::string& application) const;
  [[nodiscard]] Duration longest() const { return longest_; }
  // If it has failed: whether the whole server is as it was.
  [[nodiscard]] bool has_changed_nothing() const { return !has_changed_; }

 private:
  struct Deploy {
    Application& application;
    std::shared_ptr<Release> release;
    std::unique_ptr<ReleaseTrial> trial;  // Null if it needs none.

    [[nodiscard]] std::optional<Result<>> verdict() const {
      return trial ? trial->verdict() : Result<>{};
    }
  };

  Result<> begin_new_edge();
  std::optional<Result<>> advance_new_edge();
  [[nodiscard]] bool is_tied_to_edge(const PlannedApplication& planned) const;
  [[nodiscard]] bool needs_trial(const Application& application, const ApplicationPlan& plan) const;
  void begin_deploys();
  Result<> begin_deploy(Application& application, ApplicationPlan plan, Edge& edge, bool on_trial);
  void commit(const Deploy& deploy, Edge& edge);
  void give_up(Deploy& deploy);
  void note_failure(Application& application,
                    const std::shared_ptr<const ApplicationSettings>& settings, const Error& error);
  void conclude();
  [[nodiscard]] Result<> outcome() const;

  Server& server_;
  std::optional<Plan>
      plan_;  // Of the whole server. Each application leaves it as its deploy begins.
  std::function<Result<>()> before_serving_;
  std::unique_ptr<Edge> new_edge_;
  std::optional<Edge::Renewal> renewal_;  // If the edge stays.
  std::list<Deploy> deploys_;
  std::vector<std::pair<std::string, Error>> failures_;  // By application.
  std::optional<std::uint64_t> sync_;                    // Once all is done.
  Duration longest_{};
  bool is_first_start_ = server_.edge() == nullptr;
  bool has_changed_ = false;
  bool has_switched_in_service_ = false;
  bool has_announced_ = false;
};

}  // namespace velocity
