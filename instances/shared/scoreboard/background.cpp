#include "instances/shared/scoreboard/background.h"

#include <sys/wait.h>

#include <span>

namespace velocity {
namespace {

std::optional<BackgroundFacts::Exit> last_exit_of(const BackgroundRow& row) {
  const std::uint64_t unix_ms = row.last_exit_unix_ms.get();
  if (unix_ms == 0) return std::nullopt;
  const auto status = static_cast<int>(row.last_wait_status.get());
  if (WIFSIGNALED(status)) return {{unix_ms, 128 + WTERMSIG(status), WTERMSIG(status)}};
  return {{unix_ms, WEXITSTATUS(status), 0}};
}

}  // namespace

void BackgroundRow::note_exit(int wait_status) {
  last_wait_status.set(wait_status);
  last_exit_unix_ms.set(unix_ms_now());
}

void BackgroundRow::note_failure() {
  failures.add();
  last_failure_unix_ms.set(unix_ms_now());
}

Result<std::shared_ptr<BackgroundBoard>> BackgroundBoard::create() {
  return SharedMemory::create("velocity-background", sizeof(Table)).map([](SharedMemory memory) {
    return std::make_shared<BackgroundBoard>(BackgroundBoard{std::move(memory)});
  });
}

Result<std::shared_ptr<BackgroundBoard>> BackgroundBoard::receive(std::deque<Fd>& descriptors) {
  return SharedMemory::receive(descriptors, sizeof(Table)).map([](SharedMemory memory) {
    return std::make_shared<BackgroundBoard>(BackgroundBoard{std::move(memory)});
  });
}

std::shared_ptr<BackgroundRow> BackgroundBoard::claim(BackgroundKind kind,
                                                      std::string_view application,
                                                      std::string_view name) {
  Tenant* tenant = find_place(Key{kind, application, name});
  if (tenant == nullptr) return std::make_shared<BackgroundRow>();
  if (auto held = tenant->row.lock()) return held;

  Place& place = table().places[tenant->place];
  place.application.set(application);
  place.name.set(name);
  place.shown_as.set(static_cast<std::uint64_t>(kind));
  table().places_used.set(tenants_.size());
  const auto hide = [&place, memory = memory_](BackgroundRow*) { place.shown_as.set(0); };
  std::shared_ptr<BackgroundRow> row{&place.row, hide};
  tenant->row = row;
  return row;
}

// The name's own place, else a new one, else one that was given up.
BackgroundBoard::Tenant* BackgroundBoard::find_place(const Key& key) {
  if (const auto own = tenants_.find(key); own != tenants_.end()) return &own->second;
  std::size_t place = tenants_.size();
  if (place == kRows) {
    const auto gone =
        std::ranges::find_if(tenants_, [](const auto& each) { return each.second.row.expired(); });
    if (gone == tenants_.end()) return nullptr;
    place = gone->second.place;
    tenants_.erase(gone);
    std::construct_at(&table().places[place].row);
  }
  return &tenants_.emplace(key, Tenant{place}).first->second;
}

std::vector<BackgroundFacts> BackgroundBoard::read(BackgroundKind kind) const {
  const std::size_t used = std::min<std::size_t>(table().places_used.get(), kRows);
  std::vector<BackgroundFacts> facts;
  for (const auto& [shown_as, application, name, row] : std::span{table().places}.first(used)) {
    if (shown_as.get() != static_cast<std::uint64_t>(kind)) continue;
    facts.push_back({.application = application.get(),
                     .name = name.get(),
                     .running = row.running.get(),
                     .failures = row.failures.get(),
                     .count = row.count.get(),
                     .restarts = row.restarts.get(),
                     .runs = row.runs.get(),
                     .skipped = row.skipped.get(),
                     .timeouts = row.timeouts.get(),
                     .next_run_unix_ms = row.next_run_unix_ms.get(),
                     .last_exit = last_exit_of(row),
                     .last_failure_unix_ms = row.last_failure_unix_ms.get()});
  }
  std::ranges::sort(facts, {}, [](const auto& row) { return std::tie(row.application, row.name); });
  return facts;
}

}  // namespace velocity
