// A row of figures for each job and each scheduled task, in shared memory that lasts as long as the
// server. Only the supervisor writes it, and any instance reads it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/settings/background_rows.h"
#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/applications.h"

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

  std::string application;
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
  std::shared_ptr<BackgroundRow> claim(BackgroundKind kind, std::string_view application,
                                       std::string_view name);

  // By application, and then by name.
  [[nodiscard]] std::vector<BackgroundFacts> read(BackgroundKind kind) const;

 private:
  // Three for each of the most applications. Any beyond these run all the same, unseen.
  static constexpr std::size_t kRows = 32768;

  struct Place {
    Figure shown_as;  // A BackgroundKind.
    SharedText<kApplicationNameBytesMax> application;
    SharedText<settings::kBackgroundNameBytesMax> name;
    BackgroundRow row;
  };

  struct Table {
    Figure places_used;
    std::array<Place, kRows> places;
  };

  using Key =
      std::tuple<BackgroundKind, std::string, std::string>;  // The application comes second.

  // The supervisor's own record, since an instance could write to the table.
  struct Tenant {
    std::size_t place;
    std::weak_ptr<BackgroundRow> row;
  };

  explicit BackgroundBoard(SharedMemory memory)
      : memory_{std::make_shared<SharedMemory>(std::move(memory))} {}

  [[nodiscard]] Table& table() const { return *reinterpret_cast<Table*>(memory_->data()); }
  Tenant* find_place(const Key& key);

  std::shared_ptr<SharedMemory> memory_;
  std::map<Key, Tenant> tenants_;
};

}  // namespace velocity
