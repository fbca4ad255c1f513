#include "php/warmup/trial/seen_files.h"

#include <fmt/format.h>

namespace velocity {
namespace {

std::size_t hash_subject(const std::string& path, FileAspect aspect) {
  return std::hash<std::string>{}(fmt::format("{} {}", static_cast<int>(aspect), path)) | 1U;
}

std::size_t hash_stamp(const FileStamp& stamp) {
  return std::hash<std::string>{}(fmt::format("{} {} {} {} {} {}", stamp.mode, stamp.inode,
                                              stamp.bytes, stamp.seconds, stamp.nanoseconds,
                                              stamp.names_hash));
}

}  // namespace

void SeenFiles::add(const std::string& path, FileAspect aspect) {
  const std::size_t subject = hash_subject(path, aspect);
  Entry& entry = entries_[slot_of(subject)];
  if (entry.subject != 0 || count_ == kFilesMax) return;
  entry = {subject, hash_stamp(stamp_of(path, aspect))};
  ++count_;
}

bool SeenFiles::agrees(const std::string& path, FileAspect aspect) const {
  const Entry& entry = entries_[slot_of(hash_subject(path, aspect))];
  return entry.subject == 0 || entry.stamp == hash_stamp(stamp_of(path, aspect));
}

std::size_t SeenFiles::slot_of(std::size_t subject) const {
  std::size_t slot = subject % entries_.size();
  while (entries_[slot].subject != 0 && entries_[slot].subject != subject) {
    slot = (slot + 1) % entries_.size();
  }
  return slot;
}

}  // namespace velocity
