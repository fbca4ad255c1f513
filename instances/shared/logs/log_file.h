// A file, pipe or terminal that several processes append to. It only ever gains whole lines.
#pragma once

#include <string_view>

#include "core/system/fd.h"

namespace velocity {

struct LostLines {
  std::size_t count = 0;
  int error = 0;  // The last errno, or 0 if they only found no room to wait.
};

// As many whole lines as fit in `bytes_max`, but at least one.
std::string_view first_lines(std::string_view lines, std::size_t bytes_max);

class LogFile {
 public:
  explicit LogFile(Fd file);

  // A longer line could be split by another process's.
  [[nodiscard]] std::size_t line_bytes_max() const;
  // At most that many bytes. Blocks for as long as the disk or the reader takes.
  LostLines append(std::string_view lines);

 private:
  LostLines write_at_once(std::string_view lines);
  [[nodiscard]] bool take_back(std::size_t bytes) const;
  void lock(short type) const;

  Fd file_;
  bool is_regular_ = false;
  bool ends_in_half_line_ = false;
};

}  // namespace velocity
