#include "instances/supervisor/lifecycle/steering.h"

#include "core/base/log.h"

namespace velocity {
namespace {

using Outcome = control::Answer::Outcome;

control::Answer refusal(Outcome outcome, std::string_view reason) {
  return {.outcome = outcome, .reason = decltype(control::Answer::reason){reason}};
}

control::Answer resize(const Edge& edge, Release& release, unsigned workers) {
  TransportSettings settings = edge.config().settings;
  settings.max_connections = edge.plan().fit.max_connections;
  const Result<> resized = release.resize(workers, settings);
  return resized ? control::Answer{} : refusal(Outcome::kRefused, resized.error().message);
}

control::Answer recycle(Edge& edge, std::uint32_t pid) {
  const auto worker = edge.scoreboard().find_process(static_cast<pid_t>(pid));
  if (!worker || !edge.send(worker->instance, control::Recycle{worker->pid})) {
    return refusal(Outcome::kGone, fmt::format("no worker in service has the pid {}", pid));
  }
  return {.worker_index = worker->index};
}

// Without a release, those of all applications.
control::Answer recycle_all(Edge& edge, const Release* release) {
  const log::ApplicationScope scope{release != nullptr ? release->plan().label()
                                                       : std::string_view{}};
  log::info("Recycling all workers, as an operator asked");
  edge.broadcast(control::Recycle{0, release != nullptr ? release->id() : 0});
  return {};
}

control::Answer run_task(Application* application, std::string_view task) {
  if (application == nullptr) return refusal(Outcome::kRefused, "the application is unknown");
  const Result<> begun = application->run_task(std::string{task});
  return begun ? control::Answer{} : refusal(Outcome::kRefused, begun.error().message);
}

control::Answer carry_out(Server& server, Edge& edge, const control::Ask& ask) {
  using enum control::Ask::Kind;
  if (ask.kind == kConnections) return {.connections = server.watcher()->connections()};
  if (!edge.in_service())
    return refusal(Outcome::kUnavailable, "the server is reloading or stopping");
  if (ask.kind == kRecycle) return recycle(edge, ask.number);
  if (ask.kind == kRecycleAll && ask.application == control::Ask::kAllApplications) {
    return recycle_all(edge, nullptr);
  }

  if (ask.application >= edge.config().applications.size()) {
    return refusal(Outcome::kRefused, "the application is unknown");
  }
  const std::shared_ptr<Release>& release = edge.release(ask.application);
  if (!release) return refusal(Outcome::kUnavailable, "the application has not started");
  if (ask.kind == kResize) return resize(edge, *release, ask.number);
  if (ask.kind == kRecycleAll) return recycle_all(edge, release.get());
  if (ask.kind == kRunTask) return run_task(server.find(release->plan().name()), ask.task.view());
  return refusal(Outcome::kRefused, "the request is unknown");
}

}  // namespace

control::Answer answer_ask(Server& server, Edge& edge, const control::Ask& ask) {
  control::Answer answer = carry_out(server, edge, ask);
  answer.id = ask.id;
  return answer;
}

}  // namespace velocity
