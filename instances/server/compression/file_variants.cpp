#include "instances/server/compression/file_variants.h"

namespace velocity {
namespace {

constexpr std::size_t kEntryOverheadBytes = 512;

FileStamp::WallTime to_wall_time(const timespec& time) {
  return FileStamp::WallTime{std::chrono::seconds{time.tv_sec} +
                             std::chrono::nanoseconds{time.tv_nsec}};
}

FileStamp::WallTime whole_seconds(FileStamp::WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time);
}

}  // namespace

FileStamp::FileStamp(const struct stat& status)
    : identity{status.st_dev, status.st_ino},
      size{status.st_size},
      modified_at{to_wall_time(status.st_mtim)},
      changed_at{to_wall_time(status.st_ctim)} {}

// The kernel's file clock moves in ticks of some milliseconds, and some file systems' in seconds.
bool FileStamp::is_settled() const {
  const std::chrono::milliseconds tick{changed_at == whole_seconds(changed_at) ? 2000 : 50};
  return std::chrono::abs(std::chrono::system_clock::now() - changed_at) > tick;
}

bool FileStamp::is_as_new_as(const FileStamp& other) const {
  // brotli copies a file's time without its fraction.
  const bool has_its_time = modified_at == whole_seconds(other.modified_at);
  return modified_at >= other.modified_at || (has_its_time && changed_at >= other.modified_at);
}

bool FileVariants::Entry::holds(const FileContent& content, const FileStamp& current) const {
  return small_content ? !content.file && content.bytes == small_content->bytes : stamp == current;
}

std::size_t FileVariants::Entry::bytes() const {
  return kEntryOverheadBytes + (small_content ? small_content->bytes.size() : 0) +
         variants->bytes();
}

std::shared_ptr<CompressedVariants> FileVariants::of(const PlainBytes& file,
                                                     const FileStamp& stamp) {
  if (const auto known = by_identity_.find(stamp.identity); known != by_identity_.end()) {
    const Position entry = known->second;
    if (entry->holds(*file.content, stamp)) {
      entries_.splice(entries_.end(), entries_, entry);
      return entry->variants;
    }
    drop(entry);
  }
  if (file.size > kFileBytesMax) return nullptr;

  const bool is_small = !file.content->file;
  const bool can_be_kept = is_small || stamp.is_settled();
  if (!can_be_kept && file.size > kAwaitedBytesMax) return nullptr;
  auto variants =
      std::make_shared<CompressedVariants>(maker_, VariantMaker::Storage::kDirectoryToo);
  if (!can_be_kept) return variants;

  variants->on_growth([this](std::size_t bytes) { grow(bytes); });
  entries_.push_back({stamp, is_small ? file.content : nullptr, variants});
  by_identity_.emplace(stamp.identity, std::prev(entries_.end()));
  grow(entries_.back().bytes());
  return variants;
}

void FileVariants::grow(std::size_t bytes) {
  bytes_ += bytes;
  while (bytes_ > kBytesMax) drop(entries_.begin());
}

void FileVariants::drop(Position entry) {
  entry->variants->on_growth(nullptr);
  bytes_ -= entry->bytes();
  by_identity_.erase(entry->stamp.identity);
  entries_.erase(entry);
}

}  // namespace velocity
