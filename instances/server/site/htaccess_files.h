// The .htaccess files of one site, and the files that they name. Time passes in epochs. In each, a
// file is read once at most, and it is compiled again only if its text has changed.
#pragma once

#include <map>

#include "core/htaccess/engine/files.h"
#include "instances/server/site/site_files.h"

namespace velocity {

class HtaccessFiles final : public htaccess::Files {
 public:
  static constexpr Duration kEpoch = std::chrono::milliseconds{400};
  static constexpr std::size_t kDirectoriesMax = 4096;
  static constexpr std::size_t kBytesMax = 128 * kMiB;

  // All of them must outlive it.
  HtaccessFiles(SiteFiles& files, const SiteFiles::Shared& shared)
      : files_{files}, paths_{shared.paths}, source_{shared.source} {}

  FileKind kind_of(std::string_view path) override { return files_.kind_of(path); }
  [[nodiscard]] const std::string& root() const override { return paths_.root; }
  std::shared_ptr<const htaccess::Config> config_in(std::string_view directory) override;
  std::uint64_t epoch() override { return source_.now.time_since_epoch() / kEpoch; }
  std::size_t alias_bytes(std::string_view path) override;
  htaccess::FileFacts facts_of(std::string_view path) override;
  std::string_view media_type_of(std::string_view extension) override;
  Result<std::string_view> read_group_file(const std::string& name) override;

  // The real path of what AuthUserFile or AuthGroupFile names, unless that is not this site's.
  Result<std::string> locate_named_file(const std::string& name);
  std::string full_path(std::string_view path);
  // For a message that begins with a file's path below the root. Any other stays as it is.
  std::string with_full_path(std::string_view message);

 private:
  struct Entry {
    std::uint64_t epoch = 0;  // In which it was last read.
    std::string text;
    std::shared_ptr<const htaccess::Config> config;
  };

  // What was last found out about a file that a directive names.
  struct Remembered {
    std::string name;
    std::uint64_t epoch = 0;
    Result<std::string> value;
  };

  // Nothing if there is no such file.
  Result<std::optional<std::string>> read_text(std::string_view directory);
  void refresh(std::string_view directory, Entry& entry);
  void make_room();
  Result<std::string> find_named_file(const std::string& name);

  SiteFiles& files_;
  const ReleasePaths& paths_;
  const FileSource& source_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::size_t bytes_ = 0;
  Remembered named_file_;
  Remembered group_file_;
};

// Of the calling thread.
Duration processor_time();

}  // namespace velocity
