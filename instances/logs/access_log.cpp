#include "instances/logs/access_log.h"

#include <poll.h>

#include <cstring>

#include "core/base/log.h"

namespace velocity {
namespace {

constexpr std::size_t kBatchBytes = 64 * kKiB;
constexpr Duration kBatchDelayMax = std::chrono::milliseconds{200};
constexpr Duration kLastLinesPatience = std::chrono::seconds{1};
constexpr Duration kLossWarningInterval = std::chrono::seconds{10};

// It may be the very pipe that is blocked.
bool has_room_in_error_log() {
  pollfd room{STDERR_FILENO, POLLOUT};
  return ::poll(&room, 1, 0) > 0;
}

}  // namespace

AccessLog::AccessLog(uring::Loop& loop, LogFormat format, Counters& counters)
    : loop_{loop}, counters_{counters}, formatter_{format}, tending_{loop, [this] { tend(); }} {}

Result<> AccessLog::write_to(Fd file) {
  if (!file) return fail("no descriptor is left for the access log");
  hand_over();
  return (is_on() ? Result<>{} : writer_.start()).map([&] {
    file_ = std::make_shared<LogFile>(std::move(file));
  });
}

void AccessLog::add(Exchange& exchange) {
  formatter_.append(batch_, exchange, loop_.now(), file_->line_bytes_max());
  if (batch_.size() >= kBatchBytes) hand_over();
  if (tending_.deadline() == kNever) tending_.set_in(kBatchDelayMax);
}

void AccessLog::finish() {
  hand_over();
  writer_.finish(kLastLinesPatience);
  next_warning_ = Time::min();
  tend();
}

void AccessLog::hand_over() {
  if (!batch_.empty()) writer_.write(file_, batch_);
  batch_.clear();
}

void AccessLog::tend() {
  hand_over();
  const auto [lost, is_idle] = writer_.take_progress();
  if (lost.count > 0) {
    counters_.access_lines_lost.add(lost.count);
    untold_ = {untold_.count + lost.count, lost.error};
  }
  if (untold_.count > 0) warn_of_losses();
  if (!is_idle || untold_.count > 0) tending_.set_in(kBatchDelayMax);
}

void AccessLog::warn_of_losses() {
  if (loop_.now() < next_warning_ || !has_room_in_error_log()) return;
  next_warning_ = loop_.now() + kLossWarningInterval;
  const auto [count, error] = std::exchange(untold_, {});
  log::warning("the access log has lost {} line{}: {}", count, count == 1 ? "" : "s",
               error == 0 ? "its disk or its reader does not keep up" : std::strerror(error));
}

}  // namespace velocity
