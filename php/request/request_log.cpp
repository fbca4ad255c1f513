#include "php/request/request_log.h"

#include "core/http/request_id.h"
#include "php/request/request.h"

namespace velocity {

void log_with_request_id(log::Level level, std::string_view message) {
  const Request* request = current_request();
  if (request == nullptr) return log::write(level, message);
  log::write(level, fmt::format("{}{}", message, request_tag(request->message.request_id)));
}

}  // namespace velocity
