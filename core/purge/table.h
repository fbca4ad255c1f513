// What has been purged from one application's cache, and when. It lies in memory that all instances
// and the supervisor share, and begins as zeros. A purge writes its time beside a hash of what it
// names, and a page looks that up before it is sent. So nothing is scanned, no message can be late,
// and two names with one hash cost a miss. There is no lock that a dead process could keep.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/purge/purge.h"

namespace velocity::cache {

using TagHash = std::uint64_t;

// Adds each tag of a list.
void hash_tags(std::string_view list, std::vector<TagHash>& hashes);

class PurgeTable {
 public:
  using Stamp = std::uint64_t;

  // A longer prefix purges all that shares this much of it.
  static constexpr std::size_t kPrefixBytesMax = 256;

  // It differs after each purge. Take it before a script begins to make a page.
  [[nodiscard]] Stamp now() const { return clock_.load(); }
  // When all was last purged, which has_purged() leaves to its caller.
  [[nodiscard]] Stamp all_purged_at() const { return all_purged_at_.load(); }
  [[nodiscard]] bool has_purged(std::string_view authority, std::string_view target,
                                std::span<const TagHash> tags, Stamp since) const;

  // It must be valid.
  void apply(const Purge& purge);

 private:
  // With the words before them, they fill 64 KB.
  static constexpr std::size_t kSlots = 8189;

  void mark(std::uint64_t hash, Stamp stamp);
  [[nodiscard]] bool is_marked(std::uint64_t hash, Stamp since) const;
  [[nodiscard]] bool has_purged_url(std::string_view host, std::string_view decoded_target,
                                    Stamp since) const;

  std::atomic<Stamp> clock_;
  std::atomic<Stamp> all_purged_at_;
  std::atomic<Stamp> prefix_purged_at_;
  std::array<std::atomic<Stamp>, kSlots> slots_;
};

}  // namespace velocity::cache
