#include "instances/server/compression/variant_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "core/system/files.h"

namespace velocity {
namespace {

// Pruning leaves all other names alone.
constexpr std::string_view kVariantPrefix = "velocity-";

}  // namespace

std::string VariantDirectory::name_for(const PlainBytes& plain, Coding coding) {
  uLong checksum = 0;
  plain.read([&](std::string_view piece) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    return true;
  });
  return fmt::format("{}{:x}-{:08x}{}", kVariantPrefix, plain.size, checksum, file_suffix(coding));
}

std::optional<std::string> VariantDirectory::load(const std::string& name, const PlainBytes& plain,
                                                  Coding coding) const {
  const std::string path = path_ + '/' + name;
  const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)};
  struct stat status {};
  if (!file || ::fstat(file.borrow(), &status) != 0 || !S_ISREG(status.st_mode) ||
      std::cmp_greater_equal(status.st_size, std::min(plain.size, kVariantBytesMax))) {
    return std::nullopt;
  }
  std::string coded(status.st_size, '\0');
  if (::read(file.borrow(), coded.data(), coded.size()) != status.st_size ||
      !plain.are_decoded_from(coding, coded)) {
    return std::nullopt;
  }
  ::futimens(file.borrow(), nullptr);  // So that pruning takes it last.
  return coded;
}

// No fsync: a file that a crash has damaged fails its check, and is made again.
Result<> VariantDirectory::save(const std::string& name, std::string_view coded) {
  const std::string path = path_ + '/' + name;
  std::string draft = path + ".XXXXXX";
  const Fd file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!file) return fail_errno("cannot create a file in {}", path_);
  Result<> saved = write_all(file.borrow(), coded);
  if (saved && ::rename(draft.c_str(), path.c_str()) != 0) saved = fail_errno("cannot rename it");
  if (!saved) ::unlink(draft.c_str());

  if ((bytes_since_pruning_ += std::max(coded.size(), kFileBytesMin)) >= kBytesBetweenPrunings) {
    bytes_since_pruning_ = 0;
    prune();
  }
  if (!saved) return fail("cannot write {}: {}", path, saved.error().message);
  return {};
}

void VariantDirectory::prune() const {
  struct Stored {
    std::time_t used_at;
    std::uint64_t bytes;
    std::string path;
  };
  std::vector<Stored> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{path_, error}, end; entry != end;
       entry.increment(error)) {
    struct stat status {};
    if (entry->path().filename().native().starts_with(kVariantPrefix) &&
        ::lstat(entry->path().c_str(), &status) == 0) {
      files.push_back(
          {status.st_mtime, std::max<std::uint64_t>(status.st_size, kFileBytesMin), entry->path()});
    }
  }
  std::ranges::sort(files, std::greater{}, &Stored::used_at);
  std::uint64_t room = kBytesMax;
  for (const Stored& file : files) {
    if (file.bytes <= room) {
      room -= file.bytes;
    } else {
      ::unlink(file.path.c_str());
    }
  }
}

}  // namespace velocity
