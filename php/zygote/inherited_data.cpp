#include "php/zygote/inherited_data.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/base/units.h"
#include "core/system/fd.h"
#include "php/rewind/mappings.h"
#include "php/rewind/snapshot.h"
#include "php/rewind/tasks.h"

namespace velocity {
namespace {

// Up to this size, a copy of a library's constants is worth the mapping that it saves.
constexpr std::size_t kCopiedConstantsBytesMax = 256 * kKiB;
// More than the zygote's calls reach, and less than the kernel maps for a new stack.
constexpr std::size_t kDroppedStackBytes = 64 * kKiB;
constexpr const char* kWritableFileName = "velocity-data";

bool is_library_data(const Mapping& mapping) {
  return !mapping.is_shared && !mapping.is_executable && mapping.name.starts_with('/') &&
         !mapping.name.starts_with("/memfd:");
}

bool is_read_only_part_before(const Mapping& mapping, const Mapping& next) {
  return is_library_data(mapping) && !mapping.is_writable && mapping.end == next.begin;
}

// Nothing here writes to memory but the stack, since it may be moving its own data.
void move_to_file(MemoryRange range, int protection, const char* name) {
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

// A snapshot has moved it already, and another thread might write between a copy and its use.
bool may_move_writable_data() {
  const Fd threads{::open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return Snapshot::taken() == nullptr && count_threads(threads.borrow()) == 1;
}

// A library ends with its constants, what has been relocated, and its variables.
void move_library_data(const std::vector<Mapping>& mappings, bool with_variables) {
  for (std::size_t i = 2; i < mappings.size(); ++i) {
    const Mapping& constants = mappings[i - 2];
    const Mapping& relocated = mappings[i - 1];
    const Mapping& variables = mappings[i];
    if (!variables.is_writable || !is_read_only_part_before(relocated, variables) ||
        constants.name != relocated.name) {
      continue;
    }
    const bool takes_constants = is_read_only_part_before(constants, relocated) &&
                                 constants.bytes() <= kCopiedConstantsBytesMax;
    move_to_file({takes_constants ? constants.begin : relocated.begin, relocated.end}, PROT_READ,
                 &relocated.name[relocated.name.rfind('/') + 1]);
    if (with_variables && variables.name == relocated.name && is_library_data(variables)) {
      move_to_file(variables, PROT_READ | PROT_WRITE, kWritableFileName);
    }
  }
}

// Not other anonymous memory, whose owner may count on MADV_DONTNEED to zero it.
void move_heap(const std::vector<Mapping>& mappings) {
  // It may have shrunk since it was listed, and its last page may be partly in use.
  char* end = static_cast<char*>(::sbrk(0));
  end -= reinterpret_cast<std::uintptr_t>(end) % ::getpagesize();
  for (const Mapping& part : mappings) {
    if (part.name != "[heap]" || part.begin >= end) continue;
    move_to_file({part.begin, std::min(part.end, end)}, PROT_READ | PROT_WRITE, kWritableFileName);
  }
}

// A new mapping starts a new tree.
void move_again(const std::vector<Mapping>& mappings) {
  const std::string name = fmt::format("/memfd:{} ", kWritableFileName);
  for (const Mapping& mapping : mappings) {
    if (mapping.name.starts_with(name) && mapping.is_writable && !mapping.is_executable) {
      move_to_file(mapping, PROT_READ | PROT_WRITE, kWritableFileName);
    }
  }
}

}  // namespace

void claim_stack(const void* end) {
  const auto page_bytes = static_cast<std::uintptr_t>(::getpagesize());
  char* begin = static_cast<char*>(__builtin_frame_address(0));
  begin -= reinterpret_cast<std::uintptr_t>(begin) % page_bytes + page_bytes;  // Room for calls.
  ::madvise(begin - kDroppedStackBytes, kDroppedStackBytes, MADV_DONTNEED);
  ::madvise(begin, static_cast<const char*>(end) - begin, MADV_POPULATE_WRITE);
}

void move_inherited_data_to_files() {
  const auto mappings = list_mappings();
  if (!mappings) return;
  const bool with_writable = may_move_writable_data();
  move_library_data(*mappings, with_writable);
  if (!with_writable) return;
  move_again(*mappings);
  move_heap(*mappings);
}

}  // namespace velocity
