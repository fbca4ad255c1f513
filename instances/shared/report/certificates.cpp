#include "instances/shared/report/certificates.h"

#include <nlohmann/json.hpp>

namespace velocity {

nlohmann::ordered_json describe_certificates(std::vector<CertificateFacts> certificates,
                                             std::size_t most) {
  const std::time_t now = std::time(nullptr);
  std::ranges::stable_partition(certificates, [now](const CertificateFacts& each) {
    return each.failures > 0 || each.state(now) == "expired";
  });
  certificates.resize(std::min(certificates.size(), most));

  auto list = nlohmann::ordered_json::array();
  for (const CertificateFacts& each : certificates) {
    list.push_back({{"name", each.name},
                    {"state", each.state(now)},
                    {"expires", nullptr},
                    {"nextOrder", each.order_at * 1000},
                    {"failures", each.failures},
                    {"lastError", nullptr}});
    if (each.expires_at != 0) list.back()["expires"] = each.expires_at * 1000;
    if (!each.last_error.empty()) list.back()["lastError"] = each.last_error;
  }
  return list;
}

}  // namespace velocity
