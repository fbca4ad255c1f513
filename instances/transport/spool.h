// An instance's budget for bytes that wait on a client: large request bodies, and responses that
// are read slowly. They go to memory first, then to unlinked files.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/system/fd.h"

namespace velocity {

class Spool {
 public:
  enum class Medium { kMemory, kFile };

  // A share of the budget, given back on destruction.
  class Charge {
   public:
    Charge(Spool& spool, Medium medium) : spool_{&spool}, medium_{medium} {}
    Charge(Charge&& other) noexcept
        : spool_{other.spool_}, medium_{other.medium_}, bytes_{std::exchange(other.bytes_, 0)} {}
    Charge& operator=(Charge&&) = delete;
    ~Charge();

    // False, and no change, when the budget has no room.
    [[nodiscard]] bool add(std::uint64_t bytes);
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
    [[nodiscard]] Medium medium() const { return medium_; }

   private:
    Spool* spool_;
    Medium medium_;
    std::uint64_t bytes_ = 0;
  };

  explicit Spool(const Settings& settings);

  // It never has a name, so that PHP, which runs as the same user, cannot find it.
  [[nodiscard]] Result<Fd> create_file(Medium medium) const;

  [[nodiscard]] std::uint64_t bytes_max() const { return bytes_max_; }
  [[nodiscard]] std::uint64_t memory_room() const { return memory_bytes_max_ - memory_bytes_; }
  [[nodiscard]] const std::string& directory() const { return directory_; }

 private:
  std::string directory_;
  std::uint64_t bytes_max_;
  std::uint64_t memory_bytes_max_;
  std::uint64_t bytes_ = 0;
  std::uint64_t memory_bytes_ = 0;
};

}  // namespace velocity
