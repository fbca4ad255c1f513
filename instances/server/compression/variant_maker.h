// Compresses bytes that will be kept: at once when they are few, else on a helper thread.
// It belongs to the instance's one thread, and must live until the process exits.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "core/base/log.h"
#include "instances/server/compression/variant_directory.h"
#include "uring/helper_threads.h"

namespace velocity {

class VariantMaker {
 public:
  static constexpr std::uint64_t kAtOnceBytesMax = 32 * kKiB;
  static constexpr std::size_t kErrandsMax = 64;  // Each may hold a descriptor.

  enum class Storage { kMemory, kDirectoryToo };
  // Null when compressing gains nothing.
  using OnMade = std::function<void(std::shared_ptr<const FileContent>)>;

  // `directory` may be empty.
  VariantMaker(uring::Loop& loop, const std::string& directory);

  // For few bytes, `on_made` runs within the call. False, and it never runs, when too much waits.
  bool make(PlainBytes plain, Coding coding, Storage storage, OnMade on_made);

 private:
  struct Errand;

  void run(std::shared_ptr<Errand> errand, OnMade on_made);

  uring::Loop& loop_;
  std::optional<VariantDirectory> directory_;
  uring::HelperThreads helpers_;  // Its own, so that no read waits behind it.
  std::list<std::shared_ptr<uring::HelperThreads::Callback>> errands_;
  log::ApplicationThrottles failure_lines_;
};

}  // namespace velocity
