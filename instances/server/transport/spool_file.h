// An unlinked file of the spool, with its share of the budget. It belongs to the instance's one
// thread, but helpers do all that can wait for a disk: they create it, write to it and close it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "instances/server/exchange/exchange.h"
#include "instances/server/transport/spool.h"

namespace velocity {

// Make it with std::make_shared. A file on a disk has its descriptor once a write has succeeded.
class SpoolFile final : public FileContent, public std::enable_shared_from_this<SpoolFile> {
 public:
  // Its caller owns it. One that is let go of is never reported, and skipped unless it has begun.
  struct Write {
    std::vector<std::string> pieces;
    std::uint64_t bytes = 0;
    std::function<void(const Result<>&)> on_done;

    void add(std::string piece) { bytes += pieces.emplace_back(std::move(piece)).size(); }
  };

  SpoolFile(Spool& spool, Spool::Medium medium) : spool_{spool}, medium_{medium} {}
  SpoolFile(const SpoolFile&) = delete;
  SpoolFile& operator=(const SpoolFile&) = delete;
  ~SpoolFile();

  [[nodiscard]] bool is_in_memory() const { return medium_ == Spool::Medium::kMemory; }
  // With the writes that are under way.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // A write has failed.
  [[nodiscard]] bool is_broken() const { return is_broken_; }

  // Fails when the spool is full.
  Result<> append_in_memory(std::string_view more);
  // Likewise, and then nothing is reported. The first write to a file may bring the content of a
  // `predecessor` in memory, which comes before its own bytes.
  Result<> append_on_disk(const std::shared_ptr<Write>& write,
                          std::shared_ptr<SpoolFile> predecessor = nullptr);

 private:
  struct Errand;

  Result<> create_once();

  Spool& spool_;
  const Spool::Medium medium_;
  Spool::Charge total_{spool_.total()};
  Spool::Charge memory_{spool_.memory()};
  std::mutex creation_;  // The streams of a connection write at the same time.
  std::uint64_t size_ = 0;
  bool is_broken_ = false;
};

}  // namespace velocity
