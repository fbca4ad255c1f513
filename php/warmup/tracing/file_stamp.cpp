#include "php/warmup/tracing/file_stamp.h"

#include <glob.h>
#include <sys/stat.h>

#include <filesystem>
#include <span>

namespace velocity {
namespace {

// Sums, because a directory has no order.
std::size_t hash_listing(const std::string& directory) {
  std::size_t sum = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{directory, error}; entry != end(entry);
       entry.increment(error)) {
    sum += std::filesystem::hash_value(entry->path());
  }
  return sum;
}

std::size_t hash_matches(const std::string& pattern) {
  glob_t matches{};
  ::glob(pattern.c_str(), GLOB_BRACE | GLOB_NOSORT, nullptr, &matches);
  std::size_t sum = 0;
  for (const char* match : std::span{matches.gl_pathv, matches.gl_pathc}) {
    sum += std::hash<std::string_view>{}(match);
  }
  ::globfree(&matches);
  return sum;
}

}  // namespace

std::string absolute_path(const char* path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

FileStamp stamp_of(const std::string& path, FileAspect aspect) {
  if (aspect == FileAspect::kListing) return {.names_hash = hash_listing(path)};
  if (aspect == FileAspect::kMatches) return {.names_hash = hash_matches(path)};
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  if (aspect == FileAspect::kTarget) {
    std::error_code ignored;
    return {.mode = status.st_mode & S_IFMT,
            .names_hash = hash_value(std::filesystem::canonical(path, ignored))};
  }
  if (aspect == FileAspect::kPresence || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
    return {.mode = status.st_mode};
  }
  return {status.st_mode & S_IFMT, status.st_dev,         status.st_ino,
          status.st_size,          status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace velocity
