// The compressed variants of static files, kept from one opening of a file to the next for as long
// as it stays the same. The least recently opened leave first. For the instance's one thread.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <list>
#include <map>

#include "instances/server/compression/compressed_variants.h"

namespace velocity {

// What the file system says of one version of a file.
struct FileStamp {
  using WallTime = std::chrono::system_clock::time_point;

  FileStamp() = default;
  explicit FileStamp(const struct stat& status);
  bool operator==(const FileStamp&) const = default;

  // Whether a further change would be sure to give another stamp.
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] bool is_as_new_as(const FileStamp& other) const;

  std::pair<dev_t, ino_t> identity;
  off_t size = 0;
  WallTime modified_at;
  WallTime changed_at;  // No program can set this one back.
};

class FileVariants {
 public:
  static constexpr std::size_t kBytesMax = 64 * kMiB;
  static constexpr std::uint64_t kFileBytesMax = 256 * kMiB;
  // A request for a larger file gets the plain bytes until the variant is ready.
  static constexpr std::uint64_t kAwaitedBytesMax = 4 * kMiB;

  explicit FileVariants(VariantMaker& maker) : maker_{maker} {}

  // For a file that was opened within the last half second. Null when it is not to be compressed.
  std::shared_ptr<CompressedVariants> of(const PlainBytes& file, const FileStamp& stamp);

 private:
  struct Entry {
    FileStamp stamp;
    std::shared_ptr<const FileContent> small_content;  // Compared in place of the stamp.
    std::shared_ptr<CompressedVariants> variants;

    [[nodiscard]] bool holds(const FileContent& content, const FileStamp& current) const;
    [[nodiscard]] std::size_t bytes() const;
  };
  using Position = std::list<Entry>::iterator;

  void grow(std::size_t bytes);
  void drop(Position entry);

  VariantMaker& maker_;
  std::list<Entry> entries_;  // The next to leave is first.
  std::map<std::pair<dev_t, ino_t>, Position> by_identity_;
  std::size_t bytes_ = 0;
};

}  // namespace velocity
