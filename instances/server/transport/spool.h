// An instance's budget for bytes that wait on a client: large request bodies, and responses that
// are read slowly. They go to memory first, then to unlinked files. It belongs to the instance's
// one thread, and must outlive what its helpers have to do.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/result.h"
#include "core/settings/server.h"
#include "core/system/fd.h"
#include "uring/helper_threads.h"

namespace velocity {

class Spool {
 public:
  enum class Medium { kMemory, kFile };

  struct Budget {
    std::uint64_t bytes_max;
    std::uint64_t bytes = 0;

    [[nodiscard]] std::uint64_t room() const { return bytes_max - std::min(bytes, bytes_max); }
  };

  // A share of a budget, given back on destruction.
  class Charge {
   public:
    explicit Charge(Budget& budget) : budget_{budget} {}
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge() { set(0); }

    // False, and no change, when the budget has no room.
    [[nodiscard]] bool add(std::uint64_t bytes);
    // For bytes that exist already, and so count whether or not there is room.
    void set(std::uint64_t bytes);
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

   private:
    Budget& budget_;
    std::uint64_t bytes_ = 0;
  };

  Spool(const SpoolSettings& settings, uring::HelperThreads& helpers);

  // It never has a name, so that PHP, which runs as the same user, cannot find it.
  // Any thread may call this.
  [[nodiscard]] Result<Fd> create_file(Medium medium) const;
  [[nodiscard]] static Result<Fd> create_file_in(const std::string& directory);

  // What is stored, wherever that is.
  Budget& total() { return total_; }
  // What is stored in memory, and the buffers on their way to a file or a socket.
  Budget& memory() { return memory_; }
  [[nodiscard]] std::uint64_t memory_room() const { return memory_.room(); }
  // Whether so much can be stored in memory, and still leave the buffers their part of it.
  [[nodiscard]] bool has_memory_for(std::uint64_t bytes) const;
  [[nodiscard]] bool has_files() const { return total_.bytes_max > memory_.bytes_max; }

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] uring::HelperThreads& helpers() const { return helpers_; }

 private:
  const std::string directory_;
  uring::HelperThreads& helpers_;
  Budget total_;
  Budget memory_;
};

}  // namespace velocity
