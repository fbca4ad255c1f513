#include "instances/shared/scoreboard/scoreboard.h"

#include <unistd.h>

#include <bitset>
#include <cassert>

#include "instances/shared/scoreboard/access_table.h"
#include "instances/shared/scoreboard/background.h"
#include "instances/shared/scoreboard/cluster_board.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/shared/scoreboard/push_board.h"
#include "instances/shared/scoreboard/rate_table.h"
#include "instances/shared/scoreboard/server_row.h"

namespace velocity {
namespace {

// Beyond this, the counts of applications that have been removed are forgotten.
constexpr std::size_t kEndedNamesMax = 20'000;

void add_gauges(ApplicationFigures& figures, const ApplicationCell::Gauges& gauges, bool drains) {
  (drains ? figures.draining_workers : figures.busy_workers) += gauges.busy_workers.get();
  (drains ? figures.draining_workers : figures.idle_workers) += gauges.idle_workers.get();
  figures.draining_workers += gauges.draining_workers.get();
  figures.pending_requests += gauges.pending_requests.get();
  figures.subscribers += gauges.subscribers.get();
  if (drains) return;
  figures.starting_workers += gauges.starting_workers.get();
  figures.cache_pages += gauges.cache_pages.get();
}

// `figures_of` yields those for an index of `scoreboard`, or null.
void add_worker_memory(const Scoreboard& scoreboard, auto figures_of) {
  for (unsigned instance = 0; instance < scoreboard.instances(); ++instance) {
    const std::span<const WorkerSlot> slots = scoreboard.slots(instance);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const std::uint64_t pid = slots[i].pid.get();
      const std::uint64_t index = slots[i].application.get();
      if (pid == 0 || index >= scoreboard.applications().size()) continue;
      const WorkerMemory& memory = scoreboard.memory(instance)[i];
      ApplicationFigures* figures = figures_of(index);
      if (figures == nullptr || memory.pid.get() != pid) continue;
      figures->workers_pss_kb += memory.pss_kb.get();
      figures->workers_private_kb += memory.private_kb.get();
    }
  }
}

}  // namespace

struct Scoreboard::History {
  static constexpr std::size_t kRows = 2 * std::size_t{kInstancesMax};

  struct Shared {
    Figure rows_used;
    ServerRow server;
    AccessTable access;
    PurgeCounts purge_counts;
    RateTable rates;
    std::array<Counters, kRows> rows;
  };

  static Result<std::shared_ptr<History>> create() {
    auto memory = SharedMemory::create("velocity-counters", sizeof(Shared));
    if (!memory) return fail(memory.error());
    auto background = BackgroundBoard::create();
    if (!background) return fail(background.error());
    auto cluster = ClusterBoard::create();
    if (!cluster) return fail(cluster.error());
    auto history = std::make_shared<History>(std::move(*memory), *background, *cluster);
    auto& secret = history->shared().access.secret;
    if (::getentropy(secret.data(), secret.size()) != 0) return fail_errno("cannot make a secret");
    if (auto seeded = history->shared().rates.seed(); !seeded) return fail(seeded.error());
    return history;
  }

  History(SharedMemory mapped, std::shared_ptr<BackgroundBoard> jobs,
          std::shared_ptr<ClusterBoard> others)
      : memory{std::move(mapped)}, background{std::move(jobs)}, cluster{std::move(others)} {}

  [[nodiscard]] Shared& shared() const { return *reinterpret_cast<Shared*>(memory.data()); }

  SharedMemory memory;
  std::shared_ptr<BackgroundBoard> background;
  std::shared_ptr<ClusterBoard> cluster;
  std::bitset<kRows> leased;  // The supervisor's own record, since an instance could write there.

  // By application, from scoreboards that have gone. An instance keeps this as it was at its start,
  // and the scoreboards of that time, so that it never sees a count on its way between the two.
  std::map<std::string, ApplicationCounts> ended;
};

struct Scoreboard::Lease {
  Lease(std::shared_ptr<History> of, SharedMemory mapped, ApplicationBoard board)
      : history{std::move(of)}, memory{std::move(mapped)}, applications{std::move(board)} {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (!is_owner) return;
    for (const std::size_t row : rows) history->leased[row] = false;
    sections().front().has_ended.set(1);  // For later instances, which have it mapped.
    for_each_cell([this](std::size_t index, const ApplicationCell& cell) {
      history->ended[applications.name(index)].add(cell);
    });
  }

  void for_each_cell(auto visit) const {
    for (std::size_t i = 0; i < sections().size(); ++i) applications.for_each_cell(i, visit);
  }

  Layout::Size share(std::vector<int>& descriptors) const {
    memory.share(descriptors);
    applications.share(descriptors);
    return {sections().size(), applications.size()};
  }

  // The lowest that are free, so that few are ever given memory.
  void take_rows() {
    is_owner = true;
    for (std::size_t row = 0; rows.size() < sections().size(); ++row) {
      if (history->leased[row]) continue;
      history->leased[row] = true;
      rows.push_back(row);
    }
    Figure& rows_used = history->shared().rows_used;
    rows_used.set(std::max<std::uint64_t>(rows_used.get(), rows.back() + 1));
  }

  [[nodiscard]] PurgeBoard::Surroundings purge_surroundings() const {
    return {&history->shared().purge_counts, history->cluster.get(), &applications};
  }

  [[nodiscard]] std::span<Section> sections() const {
    return {reinterpret_cast<Section*>(memory.data()), memory.size() / sizeof(Section)};
  }

  std::shared_ptr<History> history;
  SharedMemory memory;
  ApplicationBoard applications;
  std::optional<PurgeBoard> purges;  // An instance has none for earlier scoreboards.
  PushBoard push;                    // Likewise.
  std::vector<std::size_t> rows;     // Of counters, one for each instance.
  std::vector<std::weak_ptr<Lease>> earlier;
  std::vector<std::shared_ptr<Lease>> received;  // In an instance, nothing else holds those.
  bool is_owner = false;
};

Scoreboard::Scoreboard(std::shared_ptr<Lease> lease)
    : lease_{std::move(lease)}, sections_{lease_->sections()} {}

Result<Scoreboard> Scoreboard::create(unsigned instances, const Scoreboard* predecessor,
                                      const std::vector<std::string>& applications,
                                      const std::vector<bool>& have_push) {
  auto sections = SharedMemory::create("velocity-scoreboard", instances * sizeof(Section));
  if (!sections) return fail(sections.error());
  auto board = ApplicationBoard::create(applications, instances);
  if (!board) return fail(board.error());
  const auto history = predecessor != nullptr ? predecessor->lease_->history : History::create();
  if (!history) return fail(history.error());
  if (const std::size_t running = (*history)->leased.count();
      running + instances > History::kRows) {
    return fail(
        "{} instances still run, and there can be {} at most; reload when some have drained",
        running, History::kRows);
  }
  if ((*history)->ended.size() > kEndedNamesMax) {
    std::erase_if((*history)->ended, [&](const auto& entry) { return !board->find(entry.first); });
  }
  auto lease = std::make_shared<Lease>(*history, std::move(*sections), std::move(*board));
  lease->take_rows();
  if (predecessor != nullptr) {
    for (const Scoreboard& old : predecessor->draining()) lease->earlier.push_back(old.lease_);
    lease->earlier.push_back(predecessor->lease_);
  }

  std::vector<const PurgeBoard*> in_use;
  for (const std::weak_ptr<Lease>& old : lease->earlier) in_use.push_back(&*old.lock()->purges);
  auto purges = PurgeBoard::create(applications, in_use, lease->purge_surroundings());
  if (!purges) return fail(purges.error());
  lease->purges = std::move(*purges);

  std::vector<const PushBoard*> hubs_in_use;
  for (const std::weak_ptr<Lease>& old : lease->earlier) hubs_in_use.push_back(&old.lock()->push);
  auto push = PushBoard::create(applications, have_push, hubs_in_use);
  if (!push) return fail(push.error());
  lease->push = std::move(*push);
  return Scoreboard{std::move(lease)};
}

Result<Scoreboard> Scoreboard::create_private() {
  return create(1, nullptr).map([](Scoreboard board) {
    board.lease_->memory.close_descriptors();
    board.applications().close_descriptors();
    board.lease_->purges->close_descriptors();
    board.lease_->history->memory.close_descriptors();
    board.background().close_descriptors();
    board.lease_->history->cluster->close_descriptors();
    return board;
  });
}

Scoreboard::Layout Scoreboard::share(std::vector<int>& descriptors) const {
  lease_->history->memory.share(descriptors);
  background().share(descriptors);
  cluster().share(descriptors);
  Layout layout{lease_->rows, lease_->share(descriptors), {}, lease_->history->ended};
  for (const Scoreboard& old : draining()) layout.earlier.push_back(old.lease_->share(descriptors));
  layout.purge_blocks = purges().share(descriptors);
  layout.purge_tables = purges().table_numbers();
  layout.push = push().share(descriptors);
  return layout;
}

Result<Scoreboard> Scoreboard::receive(const Layout& layout, std::deque<Fd>& descriptors) {
  auto memory = SharedMemory::receive(descriptors, sizeof(History::Shared));
  if (!memory) return fail(memory.error());
  const auto background = BackgroundBoard::receive(descriptors);
  if (!background) return fail(background.error());
  const auto cluster = ClusterBoard::receive(descriptors);
  if (!cluster) return fail(cluster.error());
  const auto history = std::make_shared<History>(std::move(*memory), *background, *cluster);

  history->ended = layout.ended;

  const auto receive_lease = [&](Layout::Size size) -> Result<std::shared_ptr<Lease>> {
    auto sections = SharedMemory::receive(descriptors, size.instances * sizeof(Section));
    if (!sections) return fail(sections.error());
    auto board = ApplicationBoard::receive(descriptors, size.applications, size.instances);
    if (!board) return fail(board.error());
    return std::make_shared<Lease>(history, std::move(*sections), std::move(*board));
  };
  const auto lease = receive_lease(layout.size);
  if (!lease) return fail(lease.error());
  (*lease)->rows = layout.rows;
  for (const Layout::Size size : layout.earlier) {
    const auto old = receive_lease(size);
    if (!old) return fail(old.error());
    (*lease)->earlier.push_back((*lease)->received.emplace_back(*old));
  }
  auto purges = PurgeBoard::receive(descriptors, layout.purge_blocks, layout.purge_tables,
                                    (*lease)->purge_surroundings());
  if (!purges) return fail(purges.error());
  (*lease)->purges = std::move(*purges);
  auto push = PushBoard::receive(layout.push, descriptors);
  if (!push) return fail(push.error());
  (*lease)->push = std::move(*push);
  return Scoreboard{*lease};
}

Scoreboard::Writer Scoreboard::open_section(unsigned instance) {
  Section& own = section(instance);
  std::destroy_at(&own.gauges);
  std::construct_at(&own.gauges);
  History::Shared& shared = lease_->history->shared();
  return {
      shared.rows[lease_->rows[instance]], shared.rates, own, applications(), purges(), instance};
}

std::vector<Scoreboard> Scoreboard::draining() const {
  std::vector<Scoreboard> boards;
  for (const std::weak_ptr<Lease>& earlier : lease_->earlier) {
    auto lease = earlier.lock();
    if (!lease || lease->sections().front().has_ended.get() != 0) continue;
    boards.push_back(Scoreboard{std::move(lease)});
  }
  return boards;
}

std::vector<std::reference_wrapper<const Counters>> Scoreboard::counters() const {
  const History::Shared& read = lease_->history->shared();
  const std::size_t used = std::min<std::size_t>(read.rows_used.get(), History::kRows);
  return {read.rows.begin(), read.rows.begin() + used};
}

ApplicationBoard& Scoreboard::applications() const { return lease_->applications; }

const PurgeBoard& Scoreboard::purges() const { return *lease_->purges; }
const PushBoard& Scoreboard::push() const { return lease_->push; }

std::vector<ApplicationFigures> Scoreboard::application_figures() const {
  std::vector<ApplicationFigures> all(applications().size());
  const auto named = [&](const std::string& name) {
    const std::optional<std::uint32_t> index = applications().find(name);
    return index ? &all[*index] : nullptr;
  };
  for (const auto& [name, counts] : lease_->history->ended) {
    if (ApplicationCounts* found = named(name)) *found = counts;
  }

  lease_->for_each_cell([&](std::size_t index, const ApplicationCell& cell) {
    all[index].add(cell);
    add_gauges(all[index], cell.gauges, /*drains=*/false);
  });
  add_worker_memory(*this, [&](std::size_t index) { return &all[index]; });
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (const push::Logs* logs = push().logs(index))
      all[index].push_published =
          logs->mercure.messages_admitted() + logs->pusher.messages_admitted();
  }

  for (const std::weak_ptr<Lease>& earlier : lease_->earlier) {
    const std::shared_ptr<Lease> old = earlier.lock();
    if (!old) continue;
    const bool drains = old->sections().front().has_ended.get() == 0;
    const auto figures_of = [&](std::size_t index) { return named(old->applications.name(index)); };
    old->for_each_cell([&](std::size_t index, const ApplicationCell& cell) {
      ApplicationFigures* figures = figures_of(index);
      if (figures == nullptr) return;
      figures->add(cell);
      if (drains) add_gauges(*figures, cell.gauges, drains);
    });
    if (drains) add_worker_memory(Scoreboard{old}, figures_of);
  }
  return all;
}

BackgroundBoard& Scoreboard::background() const { return *lease_->history->background; }
const ClusterBoard& Scoreboard::cluster() const { return *lease_->history->cluster; }
ServerRow& Scoreboard::server() const { return lease_->history->shared().server; }
AccessTable& Scoreboard::access() const { return lease_->history->shared().access; }

// The supervisor trusts no length that an instance wrote.
std::span<const WorkerSlot> Scoreboard::slots(unsigned instance) const {
  const Section& read = section(instance);
  return std::span{read.slots}.first(std::min<std::size_t>(read.gauges.slots_used.get(), kSlots));
}

std::optional<WorkerAddress> Scoreboard::find_worker(std::uint64_t index) const {
  const auto instance = static_cast<unsigned>(index % instances());
  const std::span<const WorkerSlot> own = slots(instance);
  if (index / instances() >= own.size()) return std::nullopt;
  const WorkerSlot& slot = own[index / instances()];
  const auto pid = static_cast<pid_t>(slot.pid.get());
  if (pid <= 0 || slot.in_service.get() == 0 || !slot.is_at(ReleaseStage::kServing)) {
    return std::nullopt;
  }
  return WorkerAddress{instance, pid, index};
}

std::optional<WorkerAddress> Scoreboard::find_process(pid_t pid) const {
  for (unsigned instance = 0; instance < instances(); ++instance) {
    for (std::size_t slot = 0; slot < slots(instance).size(); ++slot) {
      const auto worker = find_worker(worker_index(instance, slot));
      if (worker && worker->pid == pid) return worker;
    }
  }
  return std::nullopt;
}

// It goes on with the cells of a dead instance.
Scoreboard::Writer::Writer(Counters& counters, RateTable& rates, Section& section,
                           const ApplicationBoard& applications, const PurgeBoard& purges,
                           unsigned instance)
    : counters_{counters},
      rates_{rates},
      section_{section},
      applications_{applications},
      purges_{purges},
      instance_{instance},
      cells_(applications.size()) {
  applications.for_each_cell(instance, [this](std::size_t index, ApplicationCell& cell) {
    std::destroy_at(&cell.gauges);
    std::construct_at(&cell.gauges);
    cells_[index] = &cell;
    ++cells_taken_;
  });
}

ApplicationCell& Scoreboard::Writer::claim_cell(std::uint32_t application) {
  // Only a dead instance that wrote nonsense can have left none.
  ApplicationCell& cell =
      applications_.cells(instance_)[std::min(cells_taken_++, cells_.size() - 1)];
  cell.application.set(application + 1);
  cells_[application] = &cell;
  return cell;
}

void Scoreboard::Writer::count_request(const RequestRecord& record, Time now) {
  counters_.count_request(record, now);
  if (record.application == kNoApplication) return;
  ApplicationCell& cell = application(record.application);
  cell.responses[status_class(record.status)].add();
  cell.latency_sum_ns.add((now - record.began_at).count());
}

WorkerSlot& Scoreboard::Writer::claim_slot(std::uint32_t application) {
  if (free_slots_.empty()) {
    assert(gauges().slots_used.get() < kSlots);
    free_slots_.push_back(&section_.slots[gauges().slots_used.get()]);
    gauges().slots_used.add();
  }
  WorkerSlot& slot = *free_slots_.back();
  free_slots_.pop_back();
  slot.pid.set(0);
  slot.in_service.set(0);
  slot.is_recycled.set(0);
  slot.requests.set(0);
  slot.busy_since_ns.set(0);
  slot.application.set(application);
  slot.show(ReleaseStage::kServing);
  return slot;
}

void Scoreboard::Writer::free_slot(WorkerSlot& slot) {
  slot.pid.set(0);
  free_slots_.push_back(&slot);
}

void Scoreboard::Writer::note_replacement(ReplacementReason reason, pid_t pid,
                                          std::uint64_t requests, std::string_view detail,
                                          std::uint32_t application) {
  this->application(application).replacements.add();
  Replacement& entry = counters_.count_replacement(reason);
  entry.pid.set(pid);
  entry.instance.set(instance_);
  entry.requests.set(requests);
  entry.application.set(applications_.name(application));
  entry.detail.set(detail);
  entry.unix_ms.set(unix_ms_now());
}

}  // namespace velocity
