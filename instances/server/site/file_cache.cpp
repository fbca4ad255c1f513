#include "instances/server/site/file_cache.h"

#include <utility>

#include "core/compression/policy.h"

namespace velocity {

std::size_t FileCache::Entry::bytes() const {
  const auto of = [](const auto& file) { return file.content ? file.content->bytes.size() : 0; };
  const StaticFile& file = found.file;
  std::size_t sum = path.size() + of(file);
  for (const Coding coding : kCodings) sum += of(file.siblings[coding]);
  return sum;
}

unsigned FileCache::Entry::descriptors() const {
  const auto of = [](const auto& file) { return file.content && file.content->file ? 1U : 0U; };
  const StaticFile& file = found.file;
  unsigned sum = of(file);
  for (const Coding coding : kCodings) sum += of(file.siblings[coding]);
  return sum;
}

FileKind FileCache::kind_of(std::string_view path) {
  budget_.drop_expired(now_);
  if (const auto hit = by_path_.find(path); hit != by_path_.end()) return hit->second->found.kind;

  FoundFile found = root_.open(path);
  const FileKind kind = found.kind;
  if (kind != FileKind::kFile && kind != FileKind::kDirectory) return kind;

  found.file.is_compressible = compression_ != nullptr && compression_->is_on() &&
                               found.file.size >= kCompressedBytesMin &&
                               is_compressible_type(found.file.media_type);
  Entry& entry = entries_.emplace_back(*this, path, now_ + kLifetime, std::move(found));
  budget_.entries_.push_back(entry.link);
  ++budget_.count_;
  by_path_.emplace(entry.path, &entry);
  budget_.bytes_ += entry.bytes();
  budget_.descriptors_ += entry.descriptors();
  while (budget_.is_exceeded()) budget_.entries_.front()->cache.drop_oldest();
  return kind;
}

const StaticFile& FileCache::file(std::string_view path) const {
  return by_path_.at(path)->found.file;
}

const StaticFile& FileCache::file_for(std::string_view path, const RequestHead& request) {
  Entry& entry = *by_path_.at(path);
  if (entry.found.file.is_compressible && !entry.has_codings && !AcceptedCodings{request}.empty()) {
    budget_.bytes_ -= entry.bytes();
    budget_.descriptors_ -= entry.descriptors();
    find_codings(entry);
    budget_.bytes_ += entry.bytes();
    budget_.descriptors_ += entry.descriptors();
    while (budget_.is_exceeded() && budget_.entries_.front() != &entry)
      budget_.entries_.front()->cache.drop_oldest();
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

bool FileCache::Budget::is_exceeded() const {
  return count_ > kEntriesMax || bytes_ > kBytesMax || descriptors_ > kCachedFileDescriptorsMax;
}

void FileCache::Budget::drop_expired(Time now) {
  while (!entries_.empty() && entries_.front()->expires_at <= now)
    entries_.front()->cache.drop_oldest();
}

FileCache::~FileCache() {
  while (!entries_.empty()) drop_oldest();
}

void FileCache::drop_oldest() {
  const Entry& entry = entries_.front();
  budget_.bytes_ -= entry.bytes();
  budget_.descriptors_ -= entry.descriptors();
  --budget_.count_;
  by_path_.erase(entry.path);
  entries_.pop_front();
}

}  // namespace velocity
