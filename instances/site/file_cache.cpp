#include "instances/site/file_cache.h"

#include <utility>

namespace velocity {

std::size_t FileCache::Entry::bytes() const {
  return path.size() + (found.file.content ? found.file.content->bytes.size() : 0);
}

unsigned FileCache::Entry::descriptors() const {
  return found.file.content && found.file.content->file ? 1 : 0;
}

FileKind FileCache::kind_of(std::string_view path) {
  drop_expired();
  if (const auto hit = by_path_.find(path); hit != by_path_.end()) return hit->second->kind;

  FoundFile found = root_.open(path);
  const FileKind kind = found.kind;
  if (kind != FileKind::kFile && kind != FileKind::kDirectory) return kind;

  entries_.push_back({std::string{path}, now_ + kLifetime, std::move(found)});
  const Entry& entry = entries_.back();
  by_path_.emplace(entry.path, &entry.found);
  bytes_ += entry.bytes();
  descriptors_ += entry.descriptors();
  while (entries_.size() > kEntriesMax || bytes_ > kBytesMax || descriptors_ > kDescriptorsMax) {
    drop_oldest();
  }
  return kind;
}

const StaticFile& FileCache::file(std::string_view path) const { return by_path_.at(path)->file; }

void FileCache::drop_expired() {
  while (!entries_.empty() && entries_.front().expires_at <= now_) drop_oldest();
}

void FileCache::drop_oldest() {
  const Entry& entry = entries_.front();
  bytes_ -= entry.bytes();
  descriptors_ -= entry.descriptors();
  by_path_.erase(entry.path);
  entries_.pop_front();
}

}  // namespace velocity
