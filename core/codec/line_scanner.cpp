#include "core/codec/line_scanner.h"

#include <utility>

namespace velocity {

LineScanner::Piece LineScanner::scan(std::string_view bytes) {
  std::size_t used = 0;
  if (!after_cr_) {
    if (!has_text_ && (bytes.front() == ' ' || bytes.front() == '\t')) return {0, Line::kFolded};
    const std::string_view text = bytes.substr(0, bytes.find('\r'));
    if (text.find('\n') != std::string_view::npos) return {0, Line::kBareBreak};
    has_text_ = has_text_ || !text.empty();
    after_cr_ = text.size() < bytes.size();
    used = text.size() + 1;
    if (used >= bytes.size()) return {bytes.size(), Line::kUnfinished};
  }
  if (bytes[used] != '\n') return {0, Line::kBareBreak};
  after_cr_ = false;
  return {used + 1, std::exchange(has_text_, false) ? Line::kText : Line::kEmpty};
}

}  // namespace velocity
