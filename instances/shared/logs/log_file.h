// A file, pipe or terminal that several processes append to. It only ever gains whole lines.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/units.h"
#include "core/system/fd.h"

namespace velocity {

struct LostLines {
  std::size_t count = 0;
  int error = 0;  // The last errno, or 0 if they only found no room to wait.

  void operator+=(const LostLines& later) { *this = {count + later.count, later.error}; }
};

// As many whole lines as fit in `bytes_max`, but at least one.
std::string_view first_lines(std::string_view lines, std::size_t bytes_max);

class LogFile {
 public:
  explicit LogFile(Fd file);

  // A longer line could be split by another process's.
  [[nodiscard]] std::size_t line_bytes_max() const;
  // At most that many bytes. Nothing, and none is written, if a reader or a lock takes longer than
  // `patience`. It can still block on a disk, or on a descriptor that is not O_NONBLOCK.
  std::optional<LostLines> append(std::string_view lines, Duration patience);

 private:
  std::optional<LostLines> write_at_once(std::string_view lines, Time deadline);
  [[nodiscard]] bool take_back(std::size_t bytes) const;
  [[nodiscard]] bool lock_by(Time deadline) const;
  [[nodiscard]] bool set_lock(short type) const;

  Fd file_;
  bool is_regular_ = false;
  bool ends_in_half_line_ = false;
};

}  // namespace velocity
