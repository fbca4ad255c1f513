#include "instances/server/logs/access_log.h"

#include <unistd.h>

#include <cstring>

#include "core/base/log.h"
#include "core/system/poll.h"

namespace velocity {
namespace {

constexpr Duration kTendingInterval = std::chrono::milliseconds{200};
constexpr Duration kLastLinesPatience = std::chrono::seconds{1};
constexpr Duration kLossWarningInterval = std::chrono::seconds{10};

// It may be the very pipe that is blocked.
bool has_room_in_error_log() { return wait_until_writable(STDERR_FILENO, Clock::now()); }

}  // namespace

AccessLog::AccessLog(uring::Loop& loop, const EdgeConfig& config, LogBuffer& buffer,
                     uring::LoopChannel& supervisor, Counters& counters)
    : loop_{loop},
      config_{config},
      counters_{counters},
      table_{config},
      formatters_{AccessLineFormatter{LogFormat::kCommon},
                  AccessLineFormatter{LogFormat::kCombined}, AccessLineFormatter{LogFormat::kJson}},
      writer_{buffer, table_.files().size()},
      open_logs_{loop, table_, writer_, supervisor},
      tending_{loop, [this] { tend(); }} {}

void AccessLog::take_file(const control::AccessLogFile& message, Fd descriptor) {
  open_logs_.take(message, std::move(descriptor));
  tend_soon();
}

void AccessLog::add(Exchange& exchange) {
  const RequestRecord& record = exchange.record();
  const std::uint16_t index =
      record.kind == RequestKind::kAdmin ? kNoApplication : record.application;
  const std::optional<AccessLogTable::Destination>& destination = table_.destination_of(index);
  if (!destination) return;
  const auto [file, format] = *destination;

  AccessLineFormatter::Request request{exchange, loop_.now()};
  if (config_.applications.size() > 1) {
    request.application =
        index == kNoApplication ? "" : std::string_view{config_.applications[index].name};
  }
  line_.clear();
  formatters_[static_cast<std::size_t>(format)].append(line_, request,
                                                       open_logs_.line_bytes_max(file));
  writer_.write(file, line_);
  open_logs_.note_use(file);
  tend_soon();
}

void AccessLog::finish() {
  writer_.finish(kLastLinesPatience);
  for (auto& [file, losses] : losses_) losses.next_warning = Time::min();
  tend();
}

void AccessLog::tend_soon() {
  if (tending_.deadline() == kNever) tending_.set_in(kTendingInterval);
}

void AccessLog::tend() {
  const LogWriter::Progress progress = writer_.take_progress();
  for (const auto& [file, lost] : progress.lost) {
    counters_.access_lines_lost.add(lost.count);
    losses_[file].untold += lost;
  }
  bool is_done = progress.is_idle;
  for (auto& [file, losses] : losses_) is_done &= warn_of(file, losses);
  if (!is_done) tend_soon();
}

bool AccessLog::warn_of(std::uint32_t file, Losses& losses) {
  if (losses.untold.count == 0) return true;
  if (loop_.now() < losses.next_warning || !has_room_in_error_log()) return false;
  losses.next_warning = loop_.now() + kLossWarningInterval;
  const auto [count, error] = std::exchange(losses.untold, {});
  const log::ApplicationScope scope{table_.files()[file].application};
  log::warning("{} has lost {} line{}: {}", table_.describe(file), count, count == 1 ? "" : "s",
               error == 0 ? "its disk or its reader does not keep up" : std::strerror(error));
  return true;
}

}  // namespace velocity
