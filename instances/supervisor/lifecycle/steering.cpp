// The part of a release that acts on what operators ask of its instances.
#include <nlohmann/json.hpp>

#include "core/base/log.h"
#include "instances/supervisor/lifecycle/release.h"
#include "instances/supervisor/sizing/sizing.h"

namespace velocity {
namespace {

std::string error_json(std::string_view reason) {
  return nlohmann::json{{"error", reason}}.dump(-1, ' ', false,
                                                nlohmann::json::error_handler_t::replace);
}

}  // namespace

void Release::answer_ask(Seat& seat, const control::Ask& ask) {
  const auto [status, json] = carry_out(ask);
  seat.process->send(control::Answer{ask.id, status, decltype(control::Answer::json){json}});
}

Release::Reply Release::carry_out(const control::Ask& ask) {
  using Kind = control::Ask::Kind;
  if (ask.kind == Kind::kConnections) {
    if (!describe_connections_) return {503, error_json("connections are not watched")};
    return {200, describe_connections_()};
  }
  if (!in_service()) return {503, error_json("the server is reloading or stopping")};
  if (ask.kind == Kind::kResize) return resize(ask.number);
  if (ask.kind == Kind::kRecycle) return recycle(ask.number);
  if (ask.kind != Kind::kRecycleAll) return {400, error_json("the request is unknown")};
  log::info("Recycling all workers, as an operator asked");
  broadcast(control::Recycle{0});
  return {200, R"({"recycling":"all"})"};
}

// The plan takes the size, so that an instance that restarts has it too.
Release::Reply Release::resize(unsigned workers) {
  const auto fits = check_resize(settings(), workers, read_machine(plan_.instance.identity.uid),
                                 resident_bytes(zygote_pid_));
  if (!fits) return {400, error_json(fits.error().message)};
  log::info("Resizing each pool from {} to {} workers until the next reload, as an operator asked",
            settings().workers, workers);
  plan_.instance.settings.workers = workers;
  broadcast(control::Resize{workers});
  return {200, nlohmann::json{{"workers", workers}, {"instances", settings().instances}}.dump()};
}

Release::Reply Release::recycle(std::uint32_t pid) {
  const auto worker = scoreboard_.find_process(static_cast<pid_t>(pid));
  if (!worker || !seats_[worker->instance].running()) {
    return {410, error_json(fmt::format("no worker in service has the pid {}", pid))};
  }
  seats_[worker->instance].process->send(control::Recycle{worker->pid});
  return {200, nlohmann::json{{"recycling", worker->index}, {"pid", worker->pid}}.dump()};
}

}  // namespace velocity
