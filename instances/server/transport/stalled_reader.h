// The log line for a client that has stopped reading, whom no response can tell why it was cut off.
#pragma once

#include "core/base/log.h"
#include "instances/shared/scoreboard/request_record.h"

namespace velocity {

inline void log_stalled_reader(const Endpoint& client, Duration write_timeout, Time now) {
  static log::ApplicationThrottles throttle;
  if (!throttle.allows(now)) return;
  log::info("a response to {} was cut off: it read nothing for {} s (Q.webserver.timeout.write)",
            client.address, in_seconds(write_timeout));
}

}  // namespace velocity
