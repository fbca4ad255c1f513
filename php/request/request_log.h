// The error log for what may concern a request: while one runs, its id ends the line.
#pragma once

#include "core/base/log.h"

namespace velocity {

void log_with_request_id(log::Level level, std::string_view message);

template <class... Args>
void log_request_warning(fmt::format_string<Args...> format, Args&&... args) {
  log_with_request_id(log::Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_request_error(fmt::format_string<Args...> format, Args&&... args) {
  log_with_request_id(log::Level::kError, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace velocity
