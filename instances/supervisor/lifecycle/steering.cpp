#include "instances/supervisor/lifecycle/steering.h"

#include <nlohmann/json.hpp>

#include "core/base/log.h"

namespace velocity {
namespace {

struct Reply {
  std::uint32_t status;
  std::string json;
};

Reply refusal(std::uint32_t status, std::string_view reason) {
  return {status, nlohmann::json{{"error", reason}}.dump(-1, ' ', false,
                                                         nlohmann::json::error_handler_t::replace)};
}

Reply resize(const Edge& edge, unsigned workers) {
  const std::shared_ptr<Release>& release = edge.release(0);
  if (!release) return refusal(503, "the application has not started");
  TransportSettings settings = edge.config().settings;
  settings.max_connections = edge.plan().fit.max_connections;
  if (const Result<> resized = release->resize(workers, settings); !resized)
    return refusal(400, resized.error().message);
  return {
      200,
      nlohmann::json{{"workers", workers}, {"instances", edge.config().settings.instances}}.dump()};
}

Reply recycle(Edge& edge, std::uint32_t pid) {
  const auto worker = edge.scoreboard().find_process(static_cast<pid_t>(pid));
  if (!worker || !edge.send(worker->instance, control::Recycle{worker->pid})) {
    return refusal(410, fmt::format("no worker in service has the pid {}", pid));
  }
  return {200, nlohmann::json{{"recycling", worker->index}, {"pid", worker->pid}}.dump()};
}

Reply carry_out(Edge& edge, Watcher& watcher, const control::Ask& ask) {
  using Kind = control::Ask::Kind;
  if (ask.kind == Kind::kConnections) return {200, watcher.connections().json()};
  if (!edge.in_service()) return refusal(503, "the server is reloading or stopping");
  if (ask.kind == Kind::kResize) return resize(edge, ask.number);
  if (ask.kind == Kind::kRecycle) return recycle(edge, ask.number);
  if (ask.kind != Kind::kRecycleAll) return refusal(400, "the request is unknown");

  log::info("Recycling all workers, as an operator asked");
  edge.broadcast(control::Recycle{0});
  return {200, R"({"recycling":"all"})"};
}

}  // namespace

control::Answer answer_ask(Edge& edge, Watcher& watcher, const control::Ask& ask) {
  const auto [status, json] = carry_out(edge, watcher, ask);
  return {ask.id, status, decltype(control::Answer::json){json}};
}

}  // namespace velocity
