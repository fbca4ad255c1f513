#include "instances/supervisor/watch/connection_report.h"

#include <fmt/core.h>

namespace velocity {

// Every string in it is one of our own words, so nothing needs escaping.
std::string ConnectionReport::json() const {
  std::string list;
  for (const SocketHolder& holder : holders) {
    list += fmt::format(R"({}{{"pid":{},"role":"{}","count":{}}})", list.empty() ? "" : ",",
                        holder.pid, holder.role, holder.count);
  }
  return fmt::format(R"({{"source":"{}","open":{},"closeWait":{},"closeWaitHolders":[{}]}})",
                     source, open, close_wait ? std::to_string(*close_wait) : "null", list);
}

}  // namespace velocity
