// Keeps a connection from reading a part of a file that is not in the page cache, which would stop
// the whole loop for the disk. A helper thread waits for that part instead.
#pragma once

#include <vector>

#include "instances/server/transport/output_queue.h"
#include "uring/helper_threads.h"

namespace velocity {

class FileGate {
 public:
  // A fast client lets the others have their turn after this much.
  static constexpr std::uint64_t kWindowBytes = 2 * kMiB;

  FileGate(uring::Loop& loop, uring::HelperThreads& helpers, uring::Task& on_open)
      : loop_{loop}, helpers_{helpers}, on_open_{on_open} {}

  // How much of the range's start can be read at once. After 0, `on_open` is scheduled in time.
  [[nodiscard]] std::uint64_t admit(const OutputQueue::FileRange& range);

 private:
  struct Window {
    OutputQueue::FileRange range;
    Time trusted_until;
  };

  void trust(const OutputQueue::FileRange& window);
  void fetch(const OutputQueue::FileRange& window);

  uring::Loop& loop_;
  uring::HelperThreads& helpers_;
  uring::Task& on_open_;
  std::vector<Window> windows_;  // Several, since HTTP/2 interleaves files. The oldest first.
  std::shared_ptr<uring::HelperThreads::Callback> fetching_;
};

}  // namespace velocity
