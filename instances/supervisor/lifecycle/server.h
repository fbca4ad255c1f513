// What runs under the supervisor: the edge that serves, those that drain, and the applications.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "instances/shared/scoreboard/server_row.h"
#include "instances/supervisor/application/application.h"
#include "instances/supervisor/certificates/renewer.h"
#include "instances/supervisor/cluster/cluster_keeper.h"
#include "instances/supervisor/edge/edge.h"
#include "instances/supervisor/lifecycle/plan.h"
#include "instances/supervisor/lifecycle/token_keeper.h"
#include "instances/supervisor/watch/watcher.h"

namespace velocity {

class Server {
 public:
  // Each holds processes, and rows of the scoreboard.
  static constexpr std::size_t kDrainingEdgesMax = 16;

  // `on_change` is scheduled whenever advance() has something to do.
  Server(uring::Loop& loop, Children& children, uring::Task& on_change);

  void advance();

  [[nodiscard]] uring::Loop& loop() const { return services_.loop; }
  [[nodiscard]] uring::Task& on_change() const { return services_.on_change; }
  // Null until the first one serves.
  [[nodiscard]] Edge* edge() const { return edge_.get(); }
  [[nodiscard]] const std::list<std::unique_ptr<Edge>>& draining() const { return draining_; }
  // Those that have clients.
  [[nodiscard]] std::vector<Edge*> edges() const;
  // An old instance still accepts.
  [[nodiscard]] bool is_handing_over() const { return is_handing_over_; }
  [[nodiscard]] const PlanContext& context() const { return context_; }
  [[nodiscard]] Watcher* watcher() { return watcher_ ? &*watcher_ : nullptr; }
  [[nodiscard]] Time began_at() const { return began_at_; }

  // In the order of the edge's.
  [[nodiscard]] std::vector<const Application*> applications() const;
  [[nodiscard]] Application* find(const std::string& name);
  // Adds it if it is new.
  Application& application_for(const std::shared_ptr<const ApplicationSettings>& settings);

  // As make_plan(), and fills in the token.
  Result<Plan> plan(Settings settings);
  // For one application, on the edge that serves.
  Result<ApplicationPlan> plan(const std::shared_ptr<const ApplicationSettings>& settings);

  // It takes the plan's edge. The new one serves only after replace_edge().
  Result<std::unique_ptr<Edge>> start_edge(Plan& plan);
  // The last steps that can fail.
  Result<> open_listeners(Edge& edge, const Plan& plan);
  void replace_edge(std::unique_ptr<Edge> edge, const Plan& plan);
  // After a new edge has come to nothing.
  void keep_edge();
  // Before an edge hands its keys to its instances under that plan.
  void adopt_domains(const Plan& plan, const Edge& edge);
  // Takes over what a plan says besides its edge, its domains and its applications.
  void adopt(const Plan& plan);
  // `edge` is the one that serves, or is about to.
  void commit(Application& application, const std::shared_ptr<Release>& release, Edge& edge);
  // Logs what runs. The address comes last, for whoever waits for it and then reads the rest.
  void announce() const;

  // Gives the writable directories back to those who serve.
  void take_back_writable();
  // Writes to the scoreboard what instances show of the server.
  void publish(ServerState state, const std::string& reload_error);
  void count_reload();
  [[nodiscard]] std::uint64_t reloads() const { return reloads_; }

  void stop();
  [[nodiscard]] bool has_stopped() const;
  [[nodiscard]] Duration longest_grace() const;

 private:
  [[nodiscard]] bool has_finished_serving() const;
  void retire_unserved();
  void retry_failed();
  void start_watcher(ProbeUse use);
  void refresh_watcher();
  void publish(const std::string& application, const Edge& edge);

  ReleaseServices services_;
  MemoryFiles memory_files_;
  std::unique_ptr<TokenKeeper> token_;
  ServerSettings settings_;
  PlanContext context_;
  // With those that the settings no longer name, until their jobs have ended.
  std::map<std::string, Application> applications_;
  std::set<std::string> retired_;
  std::set<std::string> awake_;  // Or starting or failing, when they were last published.
  Time next_survey_;
  std::unique_ptr<Edge> edge_;
  std::list<std::unique_ptr<Edge>> draining_;  // The oldest first.
  Renewer renewer_;                 // After the edges, since it writes to their scoreboard.
  std::optional<Watcher> watcher_;  // From when the first edge is ready.
  ClusterKeeper cluster_;
  bool is_handing_over_ = false;
  bool is_stopping_ = false;
  std::uint64_t reloads_ = 0;
  Time began_at_ = Clock::now();
  uring::Timer retry_;  // For applications without a release.
  Backoff backoff_;
};

}  // namespace velocity
