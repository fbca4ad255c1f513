#include "instances/server/report/connections.h"

#include <nlohmann/json.hpp>

namespace velocity {

std::string format_connections(const control::Connections& connections) {
  nlohmann::ordered_json out{{"source", connections.source.view()},
                             {"open", connections.open},
                             {"closeWait", nullptr},
                             {"closeWaitHolders", nlohmann::ordered_json::array()}};
  if (connections.close_wait >= 0) out["closeWait"] = connections.close_wait;
  for (const auto& [pid, count, role] : connections.holders) {
    if (count == 0) break;
    out["closeWaitHolders"].push_back({{"pid", pid}, {"role", role.view()}, {"count", count}});
  }
  return out.dump();
}

}  // namespace velocity
