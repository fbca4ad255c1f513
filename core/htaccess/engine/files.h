// What the engine needs to know of a site's files. Paths are normalised and below the root, and
// have no trailing slash, so the root's own is empty.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/file_lookup.h"
#include "core/base/result.h"

namespace velocity::htaccess {

struct Config;

struct FileFacts {
  std::uint64_t bytes = 0;
  bool is_executable = false;
  bool is_link = false;
  bool has_owner_of_link = true;
};

class Files : public FileLookup {
 public:
  [[nodiscard]] virtual const std::string& root() const = 0;
  // Null if the directory has no .htaccess.
  virtual std::shared_ptr<const Config> config_in(std::string_view directory) = 0;
  // While it stays the same, so does what config_in() returns.
  virtual std::uint64_t epoch() = 0;

  // The length of the prefix of an alias that the path lies in, or 0.
  virtual std::size_t alias_bytes(std::string_view path) = 0;
  // It costs system calls.
  virtual FileFacts facts_of(std::string_view path) = 0;
  // Empty for an unknown extension.
  virtual std::string_view media_type_of(std::string_view extension) = 0;
  // As AuthGroupFile names it. The text lasts until the next call.
  virtual Result<std::string_view> read_group_file(const std::string& name) = 0;

 protected:
  ~Files() = default;
};

// For one request, which asks again and again for a path that is missing. No cache keeps those.
class RequestLookup final : public FileLookup {
 public:
  explicit RequestLookup(Files& files) : files_{files} {}

  FileKind kind_of(std::string_view path) override {
    const bool is_below_missing = !missing_.empty() && path.starts_with(missing_) &&
                                  (path.size() == missing_.size() || path[missing_.size()] == '/');
    if (is_below_missing && files_.alias_bytes(path) == 0) return FileKind::kMissing;
    const FileKind kind = files_.kind_of(path);
    if (kind == FileKind::kMissing) missing_ = path;
    return kind;
  }

  void forget() { missing_.clear(); }
  [[nodiscard]] Files& files() const { return files_; }

 private:
  Files& files_;
  std::string missing_;
};

}  // namespace velocity::htaccess
