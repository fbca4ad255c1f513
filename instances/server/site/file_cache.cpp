#include "instances/server/site/file_cache.h"

#include <utility>

#include "core/compression/policy.h"

namespace velocity {

std::size_t FileCache::Entry::bytes() const {
  const auto of = [](const auto& file) { return file.content ? file.content->bytes.size() : 0; };
  const StaticFile& file = found.file;
  return path.size() + of(file) + of(file.siblings[Coding::kBrotli]) +
         of(file.siblings[Coding::kGzip]);
}

unsigned FileCache::Entry::descriptors() const {
  const auto of = [](const auto& file) { return file.content && file.content->file ? 1U : 0U; };
  const StaticFile& file = found.file;
  return of(file) + of(file.siblings[Coding::kBrotli]) + of(file.siblings[Coding::kGzip]);
}

FileKind FileCache::kind_of(std::string_view path) {
  drop_expired();
  if (const auto hit = by_path_.find(path); hit != by_path_.end()) return hit->second->found.kind;

  FoundFile found = root_.open(path);
  const FileKind kind = found.kind;
  if (kind != FileKind::kFile && kind != FileKind::kDirectory) return kind;

  found.file.is_compressible = compression_ != nullptr && compression_->is_on() &&
                               found.file.size >= kCompressedBytesMin &&
                               is_compressible_type(found.file.media_type);
  entries_.push_back({std::string{path}, now_ + kLifetime, std::move(found)});
  Entry& entry = entries_.back();
  by_path_.emplace(entry.path, &entry);
  bytes_ += entry.bytes();
  descriptors_ += entry.descriptors();
  while (is_too_full()) drop_oldest();
  return kind;
}

const StaticFile& FileCache::file(std::string_view path) const {
  return by_path_.at(path)->found.file;
}

const StaticFile& FileCache::file_for(std::string_view path, const RequestHead& request) {
  Entry& entry = *by_path_.at(path);
  if (entry.found.file.is_compressible && !entry.has_codings && !AcceptedCodings{request}.empty()) {
    bytes_ -= entry.bytes();
    descriptors_ -= entry.descriptors();
    find_codings(entry);
    bytes_ += entry.bytes();
    descriptors_ += entry.descriptors();
    while (is_too_full() && &entries_.front() != &entry) drop_oldest();
  }
  return entry.found.file;
}

void FileCache::find_codings(Entry& entry) {
  StaticFile& file = entry.found.file;
  for (const Coding coding : kCodings) {
    const StaticFile sibling = root_.open_if_allowed(entry.path + std::string{file_suffix(coding)});
    if (sibling.size > 0 && sibling.stamp.is_as_new_as(file.stamp)) {
      file.siblings[coding] = {sibling.content, sibling.size};
    }
  }
  file.variants = compression_->file_variants().of({file.content, file.size}, file.stamp);
  entry.has_codings = true;
}

bool FileCache::is_too_full() const {
  return entries_.size() > kEntriesMax || bytes_ > kBytesMax ||
         descriptors_ > kCachedFileDescriptorsMax;
}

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
