#include "instances/server/logs/access_log.h"

#include <poll.h>

#include <cstring>

#include "core/base/log.h"

namespace velocity {
namespace {

constexpr Duration kTendingInterval = std::chrono::milliseconds{200};
constexpr Duration kLastLinesPatience = std::chrono::seconds{1};
constexpr Duration kLossWarningInterval = std::chrono::seconds{10};

// It may be the very pipe that is blocked.
bool has_room_in_error_log() {
  pollfd room{STDERR_FILENO, POLLOUT};
  return ::poll(&room, 1, 0) > 0;
}

}  // namespace

AccessLog::AccessLog(uring::Loop& loop, LogFormat format, LogBuffer& buffer, Counters& counters)
    : loop_{loop}, counters_{counters}, formatter_{format}, writer_{buffer}, tending_{loop, [this] {
                                                                                        tend();
                                                                                      }} {}

Result<> AccessLog::write_to(Fd file) {
  if (!file) return fail("no descriptor is left for the access log");
  return (is_on() ? Result<>{} : writer_.start()).map([&] {
    file_ = std::make_shared<LogFile>(std::move(file));
  });
}

void AccessLog::add(Exchange& exchange) {
  line_.clear();
  formatter_.append(line_, exchange, loop_.now(), file_->line_bytes_max());
  writer_.write(file_, line_);
  if (tending_.deadline() == kNever) tending_.set_in(kTendingInterval);
}

void AccessLog::finish() {
  writer_.finish(kLastLinesPatience);
  next_warning_ = Time::min();
  tend();
}

void AccessLog::tend() {
  const auto [lost, is_idle] = writer_.take_progress();
  if (lost.count > 0) {
    counters_.access_lines_lost.add(lost.count);
    untold_ = {untold_.count + lost.count, lost.error};
  }
  if (untold_.count > 0) warn_of_losses();
  if (!is_idle || untold_.count > 0) tending_.set_in(kTendingInterval);
}

void AccessLog::warn_of_losses() {
  if (loop_.now() < next_warning_ || !has_room_in_error_log()) return;
  next_warning_ = loop_.now() + kLossWarningInterval;
  const auto [count, error] = std::exchange(untold_, {});
  log::warning("the access log has lost {} line{}: {}", count, count == 1 ? "" : "s",
               error == 0 ? "its disk or its reader does not keep up" : std::strerror(error));
}

}  // namespace velocity
