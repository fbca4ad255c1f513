#include "php/rewind/descriptors.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "core/base/text.h"
#include "core/system/fd.h"

namespace velocity {

Result<std::vector<int>> list_descriptors() {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory{::opendir("/proc/self/fd"), &::closedir};
  if (!directory) return fail_errno("cannot list /proc/self/fd");
  std::vector<int> numbers;
  while (const dirent* entry = ::readdir(directory.get())) {
    const auto number = parse_number<int>(entry->d_name);
    if (number && *number != ::dirfd(directory.get())) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string descriptor_path(int number) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", number), ignored);
}

int reopen(int source, int flags) {
  std::array<char, 32> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/fd/{}", source);
  return ::open(path.data(), flags & ~O_NOFOLLOW);
}

Result<> Descriptors::record(std::span<const WarmFile> warm_files) {
  for (const WarmFile& file : warm_files) {
    const int spare = ::fcntl(file.number, F_DUPFD_CLOEXEC, 0);
    if (spare < 0 || !files_.push_back({file, spare})) {
      return fail_errno("cannot keep the warm-up's files");
    }
  }
  const auto open = list_descriptors();
  if (!open) return fail(open.error());
  unsigned next = 0;
  for (const unsigned number : *open) {
    // If they do not fit, the last one will not either.
    if (number > next) std::ignore = unused_.push_back({next, number - 1});
    next = number + 1;
  }
  if (!unused_.push_back({next, ~0U})) return fail("it has too many descriptors to rewind");
  return {};
}

bool Descriptors::restore() const {
  const auto close = [](Range range) { return ::close_range(range.first, range.last, 0) == 0; };
  const auto put_back = [](const Kept& file) {
    if (file.is_shared) return ::dup3(file.spare, file.number, file.flags & O_CLOEXEC) >= 0;
    Fd fresh{reopen(file.spare, file.flags)};
    if (!fresh) return false;
    ::lseek(fresh.borrow(), file.offset, SEEK_SET);
    if (fresh.borrow() == file.number) return fresh.release() >= 0;
    return ::dup3(fresh.borrow(), file.number, file.flags & O_CLOEXEC) >= 0;
  };
  return std::ranges::all_of(unused_, close) && std::ranges::all_of(files_, put_back);
}

}  // namespace velocity
