// A row of figures for each job and each scheduled task, in shared memory that lasts as long as the
// server. Only the supervisor writes it, and any instance reads it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/settings/background_rows.h"
#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/figure.h"

namespace velocity {

enum class BackgroundKind { kNone, kJob, kTask };

struct BackgroundRow {
  Figure running;   // Processes.
  Figure failures;  // A job's unplanned exits, or a task's runs that did not exit with 0.

  // Of a job.
  Figure count;  // The processes that it should have.
  Figure restarts;

  // Of a task.
  Figure runs;
  Figure skipped;  // Because the one before was still running.
  Figure timeouts;
  Figure next_run_unix_ms;  // 0 for none.

  Figure last_exit_unix_ms;  // 0 before the first.
  Figure last_wait_status;
  Figure last_failure_unix_ms;

  void note_exit(int wait_status);
  // After note_exit(), if there was an exit.
  void note_failure();
};

// A copy of a row, for showing.
struct BackgroundFacts {
  struct Exit {
    std::uint64_t unix_ms;
    int code;    // As a shell has it: 128 and the signal, if there was one.
    int signal;  // 0 for none.
  };

  std::string name;
  std::uint64_t running, failures, count, restarts, runs, skipped, timeouts, next_run_unix_ms;
  std::optional<Exit> last_exit;
  std::uint64_t last_failure_unix_ms = 0;
};

class BackgroundBoard {
 public:
  static Result<std::shared_ptr<BackgroundBoard>> create();
  // These pass it to an instance, as for SharedMemory.
  void share(std::vector<int>& descriptors) const { memory_->share(descriptors); }
  static Result<std::shared_ptr<BackgroundBoard>> receive(std::deque<Fd>& descriptors);
  void close_descriptors() { memory_->close_descriptors(); }

  // The row is shown while anybody holds it. A name gets the row that it had before, with its
  // totals.
  std::shared_ptr<BackgroundRow> claim(BackgroundKind kind, std::string_view name);

  // By name.
  [[nodiscard]] std::vector<BackgroundFacts> read(BackgroundKind kind) const;

 private:
  // Room for all jobs and tasks, and for as many that a reload has removed and that still run.
  static constexpr std::size_t kRows = 4 * settings::kBackgroundEntriesMax;

  struct Place {
    Figure shown_as;  // A BackgroundKind.
    SharedText<settings::kBackgroundNameBytesMax> name;
    BackgroundRow row;
  };

  struct Table {
    Figure places_used;
    std::array<Place, kRows> places;
  };

  // The supervisor's own record, since an instance could write to the table.
  struct Tenant {
    BackgroundKind kind;
    std::string name;
    std::weak_ptr<BackgroundRow> row;
  };

  explicit BackgroundBoard(SharedMemory memory)
      : memory_{std::make_shared<SharedMemory>(std::move(memory))} {}

  [[nodiscard]] Table& table() const { return *reinterpret_cast<Table*>(memory_->data()); }
  std::optional<std::size_t> find_place(BackgroundKind kind, std::string_view name);

  std::shared_ptr<SharedMemory> memory_;
  std::vector<Tenant> tenants_;  // Of the place with the same index.
};

}  // namespace velocity
