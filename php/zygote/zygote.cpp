#include "php/zygote/zygote.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "core/base/log.h"
#include "core/protocol/memory_file.h"
#include "core/protocol/timeout_signal.h"
#include "core/system/process.h"
#include "php/process/signals.h"
#include "php/warmup/state/warm_state.h"
#include "php/worker/worker.h"
#include "php/zygote/inherited_data.h"

namespace velocity {
namespace {

// So that one instance filling a large pool keeps neither the others nor the reaping waiting.
constexpr int kMessagesPerTurnMax = 64;
// Moving what workers inherit takes a few MB and a few ms, which a small pool would not win back.
constexpr std::uint64_t kForksBeforeMovingData = 16;
// The zygote writes to some of it again, so a growing pool needs the move repeated.
constexpr std::size_t kWorkersPerMove = 256;

// Passes waiting messages to `handle`. False when the channel has ended.
template <class Handler>
bool hear(Channel& channel, std::string_view peer, Handler handle) {
  channel.flush();
  for (int i = 0; i < kMessagesPerTurnMax; ++i) {
    auto received = channel.receive();
    if (!received) {
      const Error& error = received.error();
      if (error.code != EPIPE) log::error("the zygote lost {}: {}", peer, error.message);
      return false;
    }
    std::optional<Channel::Received>& next = *received;
    if (!next) break;
    handle(next->message, std::move(next->fds));
  }
  return true;
}

pollfd events_of(const Channel& channel) {
  return {channel.fd(), static_cast<short>(channel.has_unsent() ? POLLIN | POLLOUT : POLLIN), 0};
}

void kill_with_group(pid_t worker) {
  ::kill(-worker, SIGKILL);
  ::kill(worker, SIGKILL);  // A script can leave the group.
}

}  // namespace

Zygote::Zygote(Channel supervisor, Fd signals)
    : supervisor_{std::move(supervisor)}, signals_{std::move(signals)} {
  if (has_warm_state()) change_monitor_.emplace();
}

void Zygote::run() {
  while (supervisor_ || !instances_.empty() || !workers_.empty()) {
    wait_for_events();
    if (watched_.front().revents != 0) reap();
    hear_supervisor();
    for (auto entry = instances_.begin(); entry != instances_.end();) {
      if (hear_instance(entry->first, entry->second)) {
        ++entry;
      } else {
        kill_workers(entry->first);
        entry = instances_.erase(entry);
      }
    }
  }
}

void Zygote::wait_for_events() {
  std::chrono::milliseconds timeout{-1};
  if (change_monitor_ && supervisor_) {
    timeout = std::chrono::ceil<std::chrono::milliseconds>(change_monitor_->check(*supervisor_));
  }
  watched_.assign(1, {signals_.borrow(), POLLIN, 0});
  if (supervisor_) watched_.push_back(events_of(*supervisor_));
  for (const auto& [instance, channel] : instances_) watched_.push_back(events_of(channel));
  ::poll(watched_.data(), watched_.size(), static_cast<int>(timeout.count()));
}

void Zygote::hear_supervisor() {
  const auto handle = [this](const control::Message& message, PacketFds fds) {
    if (std::holds_alternative<control::MemoryFile>(message)) {
      sends_memory_files_ = true;
      return supervisor_->send(message, {open_own_memory_file()});
    }
    if (!std::holds_alternative<control::Attach>(message)) return;
    if (!fds[0]) return log::error("the zygote has no descriptor left for an instance");
    instances_.try_emplace(next_instance_++, std::move(fds[0]));
  };
  if (supervisor_ && !hear(*supervisor_, "the supervisor", handle)) supervisor_.reset();
}

bool Zygote::hear_instance(InstanceId instance, Channel& channel) {
  return hear(channel, "an instance", [&](const control::Message& message, PacketFds fds) {
    if (const auto* order = std::get_if<control::Spawn>(&message)) {
      channel.send(spawn(instance, *order, std::move(fds)));
    } else if (const auto* victim = std::get_if<control::Kill>(&message)) {
      kill_worker(instance, *victim);
    }
  });
}

control::Spawned Zygote::spawn(InstanceId instance, control::Spawn order, PacketFds fds) {
  // The kernel leaves out the descriptors that this process has no room for.
  if (!std::ranges::all_of(fds, &Fd::operator bool)) return {order.worker, 0, EMFILE};

  keep_forks_cheap();
  const pid_t pid = ::fork();
  if (pid < 0) return {order.worker, 0, errno};
  // On both sides, so that the group exists whichever runs first.
  ::setpgid(pid, 0);
  if (pid == 0) {
    claim_stack(this + 1);
    if (sends_memory_files_ && supervisor_) send_own_memory_file(supervisor_->fd());
    close_own_descriptors();
    unblock_signals();
    run_on(order.cpus);
    run_worker({std::move(fds[0]), std::move(fds[1]), std::move(fds[2])});
  }
  workers_.emplace(pid, instance);
  return {order.worker, pid, 0};
}

void Zygote::keep_forks_cheap() {
  const bool has_grown = workers_.size() >= workers_at_last_move_ + kWorkersPerMove;
  if (forks_++ != kForksBeforeMovingData && !has_grown) return;
  workers_at_last_move_ = workers_.size();
  move_inherited_data_to_files();
}

// A worker never destroys its copy of the zygote, which would make private copies of those pages.
void Zygote::close_own_descriptors() const {
  ::close(signals_.borrow());
  if (supervisor_) ::close(supervisor_->fd());
  for (const auto& [instance, channel] : instances_) ::close(channel.fd());
}

void Zygote::kill_worker(InstanceId instance, const control::Kill& order) const {
  const auto worker = workers_.find(order.pid);
  if (worker == workers_.end() || worker->second != instance) return;
  const bool kills_itself =
      order.timed_out_sequence != 0 && send_timeout_signal(order.pid, order.timed_out_sequence);
  if (!kills_itself) kill_with_group(order.pid);
}

void Zygote::kill_workers(InstanceId instance) const {
  for (const auto& [pid, owner] : workers_) {
    if (owner == instance) kill_with_group(pid);
  }
}

void Zygote::reap() {
  discard_signals(signals_.borrow());
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto worker = workers_.extract(pid);
    if (!worker) continue;
    const auto owner = instances_.find(worker.mapped());
    if (owner != instances_.end()) owner->second.send(control::Exited{pid, status});
  }
}

}  // namespace velocity
