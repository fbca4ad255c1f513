#include "instances/supervisor/watch/watcher.h"

#include "core/base/log.h"
#include "core/system/files.h"

namespace velocity {
namespace {

constexpr Duration kTickInterval = std::chrono::seconds{1};

std::unique_ptr<bpf::Probe> load_probe(ProbeUse use) {
  if (use != ProbeUse::kAuto) return nullptr;
  auto probe = bpf::Probe::load();
  if (probe) return std::move(*probe);
  log::info("The eBPF probe is not loaded, so figures come from /proc and sock_diag: {}",
            probe.error().message);
  return nullptr;
}

// Calls `visit` with the pid, the slot and the place for the memory of each worker.
template <class Visit>
void for_each_worker(const Watcher::View& view, Visit visit) {
  for (const Scoreboard* scoreboard : view.scoreboards) {
    for (unsigned instance = 0; instance < scoreboard->instances(); ++instance) {
      const std::span<const WorkerSlot> slots = scoreboard->slots(instance);
      const std::span<WorkerMemory> memory = scoreboard->memory(instance);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const auto pid = static_cast<pid_t>(slots[i].pid.get());
        if (pid > 0) visit(pid, slots[i], memory[i]);
      }
    }
  }
}

}  // namespace

Watcher::Watcher(uring::Loop& loop, ProbeUse use, MemoryFiles& files, std::function<View()> view)
    : use_{use},
      files_{files},
      view_{std::move(view)},
      probe_{load_probe(use)},
      sockets_{probe_.get(), [this] { return processes(); }},
      memory_{loop, probe_.get(), files, [this] { publish_memory(); }},
      tick_{loop, [this] { tick(); }} {}

void Watcher::refresh(std::vector<TcpEndpoint> listeners) {
  sockets_.follow(std::move(listeners));
  tick();
}

void Watcher::tick() {
  tick_.set_in(kTickInterval);
  const View view = view_();
  for (const Scoreboard* scoreboard : view.scoreboards) {
    scoreboard->observations().by_probe.set(has_probe() ? 1 : 0);
  }
  if (use_ == ProbeUse::kOff) return;
  close_wait();
  sockets_.log_lingering();
  const std::vector<MemoryWatch::Subject> all = subjects();
  files_.prune(all.size() - 1);  // The supervisor needs none.
  memory_.begin_round(all);
}

std::optional<CloseWaitFigures> Watcher::close_wait() {
  const std::optional<CloseWaitFigures> figures = sockets_.look();
  if (!figures || use_ == ProbeUse::kOff) return figures;
  for (const Scoreboard* scoreboard : view_().scoreboards) {
    Observations& seen = scoreboard->observations();
    seen.close_wait.set(figures->count);
    seen.close_wait_total.set(figures->total);
    seen.close_wait_oldest_ms.set(figures->oldest / std::chrono::milliseconds{1});
  }
  return figures;
}

control::Connections Watcher::connections() {
  control::Connections report{.source = control::Text<8>{source()}};
  for (const Scoreboard* scoreboard : view_().scoreboards) {
    for (unsigned i = 0; i < scoreboard->instances(); ++i)
      report.open += scoreboard->gauges(i).connections.get();
  }
  if (const auto figures = close_wait())
    report.close_wait = static_cast<std::int64_t>(figures->count);
  const std::vector<SocketHolder> holders = sockets_.holders();
  for (std::size_t i = 0; i < std::min(holders.size(), report.holders.size()); ++i) {
    report.holders[i] = {holders[i].pid, holders[i].count, control::Text<16>{holders[i].role}};
  }
  return report;
}

void Watcher::publish_memory() {
  const View view = view_();
  totals_ = {};
  for_each_worker(view, [this](pid_t pid, const WorkerSlot&, WorkerMemory& published) {
    const MemoryWatch::Measured* measured = memory_.find(pid);
    if (measured == nullptr) return;
    const MemoryReading& reading = measured->reading;
    published.pss_kb.set(reading.pss_kb);
    published.private_kb.set(reading.private_kb);
    published.page_tables_kb.set(reading.page_tables_kb);
    published.measured_at_ns.set(measured->at.time_since_epoch().count());
    std::atomic_thread_fence(std::memory_order_release);
    published.pid.set(pid);
    ++totals_.workers_measured;
    totals_.workers.pss_kb += reading.pss_kb;
    totals_.workers.private_kb += reading.private_kb;
    totals_.workers.page_tables_kb += reading.page_tables_kb;
  });
  const auto add_to_server = [this](pid_t pid) {
    if (const auto* measured = memory_.find(pid)) totals_.server_pss_kb += measured->reading.pss_kb;
  };
  add_to_server(::getpid());
  std::ranges::for_each(view.children, add_to_server);

  for (const Scoreboard* scoreboard : view.scoreboards) {
    Observations& seen = scoreboard->observations();
    seen.workers_pss_kb.set(totals_.workers.pss_kb);
    seen.workers_private_kb.set(totals_.workers.private_kb);
    seen.workers_page_tables_kb.set(totals_.workers.page_tables_kb);
    seen.server_pss_kb.set(totals_.server_pss_kb);
  }
}

std::vector<MemoryWatch::Subject> Watcher::subjects() const {
  const View view = view_();
  std::vector<MemoryWatch::Subject> subjects{{::getpid()}};
  for (const pid_t pid : view.children) subjects.push_back({pid});
  for_each_worker(view, [&](pid_t pid, const WorkerSlot& slot, WorkerMemory&) {
    subjects.push_back({pid, true, slot.busy_since_ns.get() != 0, slot.requests.get()});
  });
  return subjects;
}

// Instances come first, as the likely holders. They bear this process's name.
std::vector<ServerProcess> Watcher::processes() const {
  const auto name_of = [](pid_t pid) {
    return read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
  };
  const View view = view_();
  const std::string own_name = name_of(::getpid());
  std::vector<ServerProcess> processes;
  for (const pid_t pid : view.children) {
    processes.push_back({pid, name_of(pid) == own_name ? "instance" : "zygote"});
  }
  std::ranges::sort(processes, {}, &ServerProcess::role);
  for_each_worker(view, [&](pid_t pid, const WorkerSlot&, WorkerMemory&) {
    processes.push_back({pid, "worker"});
  });
  return processes;
}

}  // namespace velocity
