#include "php/zygote/library_data.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "core/base/units.h"
#include "core/system/fd.h"
#include "php/rewind/mappings.h"
#include "php/rewind/tasks.h"

namespace velocity {
namespace {

// Up to this size, a copy of a library's constants is worth the mapping that it saves.
constexpr std::size_t kCopiedConstantsBytesMax = 256 * kKiB;

bool is_library_data(const Mapping& mapping) {
  return !mapping.is_shared && !mapping.is_executable && mapping.name.starts_with('/') &&
         !mapping.name.starts_with("/memfd:");
}

bool is_read_only_part_before(const Mapping& mapping, const Mapping& next) {
  return is_library_data(mapping) && !mapping.is_writable && mapping.end == next.begin;
}

// Nothing here writes to memory but the stack, since it may be moving this library's own data.
void move_to_file(MemoryRange range, int protection, const std::string& path) {
  const char* name = &path[path.rfind('/') + 1];
  const Fd file{::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (std::cmp_not_equal(::write(file.borrow(), range.begin, range.bytes()), range.bytes()) ||
      ::fcntl(file.borrow(), F_ADD_SEALS,
              F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    return;
  }
  // A failure may have left a hole, and the supervisor replaces a zygote that dies.
  if (::mmap(range.begin, range.bytes(), protection, MAP_PRIVATE | MAP_FIXED, file.borrow(), 0) ==
      MAP_FAILED) {
    std::abort();
  }
}

}  // namespace

// A library ends with its constants, what has been relocated, and its variables.
void move_library_data_to_files() {
  const auto mappings = list_mappings();
  if (!mappings) return;
  // Another thread might write to a variable between its copy and the copy's use.
  const Fd threads{::open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  const bool is_alone = count_threads(threads.borrow()) == 1;
  for (std::size_t i = 2; i < mappings->size(); ++i) {
    const Mapping& constants = (*mappings)[i - 2];
    const Mapping& relocated = (*mappings)[i - 1];
    const Mapping& variables = (*mappings)[i];
    if (!variables.is_writable || !is_read_only_part_before(relocated, variables) ||
        constants.name != relocated.name) {
      continue;
    }
    const bool takes_constants = is_read_only_part_before(constants, relocated) &&
                                 constants.bytes() <= kCopiedConstantsBytesMax;
    move_to_file({takes_constants ? constants.begin : relocated.begin, relocated.end}, PROT_READ,
                 relocated.name);
    // After a snapshot, the variables are in its file already.
    if (is_alone && variables.name == relocated.name && is_library_data(variables)) {
      move_to_file(variables, PROT_READ | PROT_WRITE, variables.name);
    }
  }
}

}  // namespace velocity
