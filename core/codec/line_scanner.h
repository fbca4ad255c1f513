// Finds the ends of HTTP/1 lines in bytes that come in pieces. It allows CR and LF only as a pair,
// which llhttp 8.1 does not insist on.
#pragma once

#include <cstddef>
#include <string_view>

namespace velocity {

class LineScanner {
 public:
  enum class Line { kUnfinished, kText, kEmpty, kBareBreak, kFolded };
  struct Piece {
    std::size_t bytes;
    Line line;
  };

  // Takes bytes up to the end of the current line. `bytes` must not be empty.
  Piece scan(std::string_view bytes);

  // Whether the current line has anything but its CR so far.
  [[nodiscard]] bool has_text() const { return has_text_; }

 private:
  bool has_text_ = false;
  bool after_cr_ = false;
};

}  // namespace velocity
