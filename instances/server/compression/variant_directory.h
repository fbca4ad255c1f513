// Q.webserver.precompress.dir: compressed static files, shared by instances and kept across starts.
// Scripts can write there, so a name is only a hint: a file is used once it has been read into
// memory and found to decode to the very bytes that it stands for. It blocks, so it is for helper
// threads, of which several may call it at once.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "core/base/result.h"
#include "instances/server/compression/plain_bytes.h"

namespace velocity {

class VariantDirectory {
 public:
  static constexpr std::uint64_t kBytesMax = 512 * kMiB;
  // What the smallest file counts for, which bounds their number too.
  static constexpr std::uint64_t kFileBytesMin = 32 * kKiB;

  explicit VariantDirectory(std::string path) : path_{std::move(path)} {}

  // From the content alone, so that a deploy keeps the variants of the files that it did not
  // change.
  static std::string name_for(const PlainBytes& plain, Coding coding);

  [[nodiscard]] std::optional<std::string> load(const std::string& name, const PlainBytes& plain,
                                                Coding coding) const;
  Result<> save(const std::string& name, std::string_view coded);

 private:
  static constexpr std::uint64_t kBytesBetweenPrunings = kBytesMax / 32;

  void prune() const;

  std::string path_;
  std::atomic<std::uint64_t> bytes_since_pruning_ = kBytesBetweenPrunings;
};

}  // namespace velocity
