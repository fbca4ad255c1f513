#include "instances/supervisor/cluster/cluster_keeper.h"

#include <fcntl.h>

#include "core/base/log.h"
#include "core/settings/redis_url.h"
#include "core/system/files.h"
#include "instances/shared/config/encoding.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/shared/scoreboard/push_board.h"

namespace velocity {
namespace {

constexpr Duration kRelayStuckAfter = std::chrono::seconds{15};
// It gives up by itself a little sooner.
constexpr Duration kRelayLeavingLimit = std::chrono::seconds{3};

Fd copy_descriptor(int descriptor) { return Fd{::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)}; }

}  // namespace

ClusterKeeper::ClusterKeeper(uring::Loop& loop, Children& children, uring::Task& on_end)
    : loop_{loop},
      children_{children},
      on_end_{on_end},
      start_{loop, [this] { start(); }},
      check_{loop, [this] { check_process(); }} {}

void ClusterKeeper::adopt(const std::optional<ClusterPlan>& plan, const Scoreboard& scoreboard) {
  const bool is_same_edge =
      scoreboard_ && &scoreboard_->applications() == &scoreboard.applications();
  const bool keeps_process = can_keep_process(plan);
  scoreboard_ = scoreboard;
  if (keeps_process && is_same_edge) return;
  if (!keeps_process) dismiss();

  // An instance that was idle may not have noticed an outage, and now never would.
  if (plan_ && !plan) {
    for (std::size_t index = 0; index < scoreboard.applications().size(); ++index)
      scoreboard.purges().discard_pages(index);
  }
  plan_ = plan;
  show_plan();
  note_positions();
  if (state_ == State::kVacant) return start_.set_in(Duration::zero());
  if (state_ != State::kRunning) return;
  if (const Result<> told = configure(); !told) {
    log::error("{}", told.error().message);
    process_->kill();
  }
}

void ClusterKeeper::stop() {
  plan_.reset();
  dismiss();
}

bool ClusterKeeper::can_keep_process(const std::optional<ClusterPlan>& plan) const {
  if (!plan || !plan_) return !plan && !plan_;
  return plan->config.access == plan_->config.access && plan->program == plan_->program &&
         plan->config.identity.uid == plan_->config.identity.uid;
}

void ClusterKeeper::show_plan() {
  ClusterRow& row = scoreboard_->cluster().row();
  if (plan_) {
    row.redis.set(RedisUrl::parse(plan_->config.access.redis).value().shown());
    row.name.set(plan_->config.access.name);
  }
  row.is_on = plan_.has_value();
}

// So the next process sends what is published while there is none, and nothing twice.
void ClusterKeeper::note_positions() {
  if (!plan_) return;
  for (std::size_t index = 0; ClusterApplication & application : plan_->config.applications) {
    if (const push::Logs* logs = scoreboard_->push().logs(index++))
      std::ranges::transform(logs->all(), application.positions.begin(), &push::Log::end);
  }
}

void ClusterKeeper::start() {
  if (!plan_ || state_ != State::kVacant) return;
  ClusterRow& row = scoreboard_->cluster().row();
  if (backoff_.failures() == 0) row.note_outage("it has yet to connect");
  row.alive_at_ns.set(loop_.now().time_since_epoch().count());

  auto process =
      ManagedProcess::start(loop_, children_, {*plan_->program},
                            {.on_message = [](const control::Message&, PacketFds&) {},
                             .on_end = [this](const std::string& why) { on_process_end(why); }});
  if (!process) return on_process_end(process.error().message);
  process_ = std::move(*process);
  state_ = State::kRunning;
  check_.set_in(kRelayStuckAfter);
  if (const Result<> told = configure(); !told) {
    process_.reset();
    on_process_end(told.error().message);
  }
}

Result<> ClusterKeeper::configure() {
  std::vector<int> shared;
  ClusterConfig config = plan_->config;
  config.earlier_processes = processes_ended_;
  config.scoreboard = scoreboard_->share(shared);
  auto file = make_memory_file(encode_config(config));
  if (!file) return fail("cannot configure velocity-cluster: {}", file.error().message);
  for (const int descriptor : shared)
    process_->send(control::Inherit{}, {copy_descriptor(descriptor)});
  process_->send(control::Configure{},
                 {std::move(*file), copy_descriptor(scoreboard_->cluster().reading_end())});
  return {};
}

void ClusterKeeper::dismiss() {
  if (state_ != State::kRunning) return;
  state_ = State::kLeaving;
  scoreboard_->cluster().row().note_outage("it is leaving the cluster");
  process_->send(control::Drain{});
  check_.set_in(kRelayLeavingLimit);
}

void ClusterKeeper::check_process() {
  const Time alive_at{Duration{scoreboard_->cluster().row().alive_at_ns.get()}};
  if (state_ == State::kRunning && alive_at > loop_.now() - kRelayStuckAfter)
    return check_.set(std::min(alive_at, loop_.now()) + kRelayStuckAfter);
  log::error("velocity-cluster is stuck, and is killed");
  process_->kill();
}

void ClusterKeeper::on_process_end(const std::string& why) {
  const bool was_dismissed = std::exchange(state_, State::kVacant) == State::kLeaving;
  ++processes_ended_;
  check_.cancel();
  on_end_.schedule();
  note_positions();

  ClusterRow& row = scoreboard_->cluster().row();
  row.note_outage("velocity-cluster has gone: " + why);
  row.queued_bytes.set(0);
  // Nobody is left to notice if one of them dies. Those that live announce themselves again.
  for (Figure& server : std::span{row.other_servers}.first(row.count_other_servers())) {
    scoreboard_->push().tell_all(push::Kind::kOriginGone,
                                 {server.get(), push::Origin::kWholeServer});
    server.set(0);
  }

  if (was_dismissed) {
    backoff_.reset();
    return start_.set_in(Duration::zero());
  }
  log::error("velocity-cluster has gone, and a new one starts: {}", why);
  start_.set_in(backoff_.next(loop_.now()));
}

}  // namespace velocity
