// A worker's descriptors as they were at its start. It lives on the stack, and allocates only in
// record().
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "php/rewind/bounded_list.h"

namespace velocity {

// In ascending order.
Result<std::vector<int>> list_descriptors();
// Or such a name as "pipe:[123]".
std::string descriptor_path(int number);

// A file that the warm-up left open. PHP's shutdown closes it, and every request finds it again.
struct WarmFile {
  static constexpr std::size_t kCountMax = 64;

  int number;
  int flags;  // For open().
  off_t offset;
  bool is_shared;  // It is duplicated instead, like the server's own output, which may be a pipe.
};

// Opens the file behind `source` anew: a dup() would share its offset and locks among all workers.
// Returns -1 with errno set on failure.
int reopen(int source, int flags);

class Descriptors {
 public:
  Result<> record(std::span<const WarmFile> warm_files);
  // Closes what is new, and reopens the warm-up's files. False, with errno set, when that fails.
  [[nodiscard]] bool restore() const;

 private:
  struct Range {
    unsigned first;
    unsigned last;
  };
  struct Kept : WarmFile {
    int spare;  // Which no script knows of, and so none closes.
  };

  BoundedList<Range, 128> unused_;
  BoundedList<Kept, WarmFile::kCountMax> files_;
};

}  // namespace velocity
