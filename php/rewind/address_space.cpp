#include "php/rewind/address_space.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "core/base/text.h"
#include "core/base/units.h"

namespace velocity {
namespace {

constexpr std::size_t kStackRoomBytes = 1024 * kMiB;

std::string_view read_text(int file, std::span<char> buffer) {
  const ssize_t got = ::pread(file, buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
}

// The first number after `label`, or 0.
std::size_t find_figure(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  text = trim(text.substr(at + label.size()));
  return parse_number<std::size_t>(take_until(text, ' ')).value_or(0);
}

// From one reading, since the stack can grow between two.
std::size_t read_kb_beside_stack() {
  const Fd status{::open("/proc/self/status", O_RDONLY | O_CLOEXEC)};
  std::array<char, 16 * kKiB> buffer;
  const std::string_view text = read_text(status.borrow(), buffer);
  return find_figure(text, "\nVmSize:") - find_figure(text, "\nVmStk:");
}

}  // namespace

Result<> AddressSpace::record() {
  restore_break();
  const auto mappings = list_mappings();
  if (!mappings) return fail(mappings.error());
  char* previous_end = nullptr;
  for (const Mapping& mapping : *mappings) {
    char* end = mapping.is_stack() ? mapping.begin - kStackRoomBytes : mapping.begin;
    if (end > previous_end && !gaps_.push_back({previous_end, end})) {
      return fail("the process has too many mappings to rewind");
    }
    if (mapping.is_stack()) break;
    previous_end = mapping.end;
  }

  statm_ = Fd{::open("/proc/self/statm", O_RDONLY | O_CLOEXEC)};
  pages_ = read_pages();
  kb_beside_stack_ = read_kb_beside_stack();
  if (pages_ == 0 || kb_beside_stack_ == 0) return fail("cannot read its own size in /proc/self");
  return {};
}

bool AddressSpace::restore() {
  restore_break();
  for (const MemoryRange& gap : gaps_) ::syscall(SYS_munmap, gap.begin, gap.bytes());
  const std::size_t pages = read_pages();
  // The stack may have grown, and it alone.
  return std::exchange(pages_, pages) == pages || read_kb_beside_stack() == kb_beside_stack_;
}

// The kernel's idea of it is not rewound, and calloc() trusts memory from brk() to be zero.
void AddressSpace::restore_break() const { ::syscall(SYS_brk, snapshot_.heap_end()); }

std::size_t AddressSpace::read_pages() const {
  std::array<char, 32> buffer;
  return find_figure(read_text(statm_.borrow(), buffer), "");
}

}  // namespace velocity
