#include "php/slow_log/entry.h"

#include <unistd.h>

namespace velocity {
namespace {

constexpr std::size_t kShownMethodBytesMax = 32;
constexpr std::size_t kShownTargetBytesMax = 500;

}  // namespace

SlowEntry::SlowEntry(std::string_view event, const ScriptRequest& request) {
  line_.add_prefix();
  line_.add("{}: ", event);
  line_.add_text(request.method.substr(0, kShownMethodBytesMax));
  line_.add(" ");
  line_.add_text(request.target.substr(0, kShownTargetBytesMax));
  line_.add(" in worker {} [request ", ::getpid());
  line_.add_text(request.request_id);
  line_.add("]");
  backtrace_at_ = line_.text().size();
  if (!request.by_cgi) innermost_ = add_backtrace(line_);
}

bool SlowEntry::still_holds() const {
  LogLine again = line_;
  again.shorten_to(backtrace_at_);
  add_backtrace(again);
  return again.text() == line_.text();
}

}  // namespace velocity
