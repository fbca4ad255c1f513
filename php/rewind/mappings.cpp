#include "php/rewind/mappings.h"

#include <charconv>

#include "core/base/text.h"
#include "core/system/files.h"

namespace velocity {
namespace {

char* parse_address(std::string_view digits) {
  std::uintptr_t address = 0;
  std::from_chars(digits.begin(), digits.end(), address, 16);
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// "7f00-7f10 rw-p OFFSET DEVICE INODE NAME"
Mapping parse_mapping(std::string_view line) {
  Mapping mapping;
  mapping.begin = parse_address(take_until(line, '-'));
  mapping.end = parse_address(take_until(line, ' '));
  const std::string_view permissions = take_until(line, ' ');
  mapping.is_writable = permissions[1] == 'w';
  mapping.is_executable = permissions[2] == 'x';
  mapping.is_shared = permissions[3] == 's';
  for (int skipped = 0; skipped < 3; ++skipped) take_until(line, ' ');
  mapping.name = trim(line);
  return mapping;
}

}  // namespace

Result<std::vector<Mapping>> list_mappings(Detail detail) {
  const auto text = read_file(detail == Detail::kFlags ? "/proc/self/smaps" : "/proc/self/maps");
  if (!text) return fail(text.error());
  std::vector<Mapping> mappings;
  for (std::string_view rest = *text; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    if (line.starts_with("VmFlags:")) {
      mappings.back().is_wiped_on_fork = line.find(" wf") != std::string_view::npos;
    } else if (to_lower(line[0]) == line[0]) {  // The names of figures are capitalised.
      mappings.push_back(parse_mapping(line));
    }
  }
  return mappings;
}

}  // namespace velocity
