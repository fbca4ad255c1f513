#include "instances/server/report/certificate_metrics.h"

namespace velocity {

void expose_certificates(Exposition& out, const CertificateBoard& board) {
  const std::vector<CertificateFacts> certificates = board.read();
  if (certificates.empty()) return;
  const auto expose = [&](std::string_view name, std::string_view help, auto figure) {
    out.family("gauge", name, help);
    for (const CertificateFacts& each : certificates) {
      out.sample(label("name", each.name), each.*figure);
    }
  };
  expose("certificate_expiry_timestamp_seconds", "When the certificate expires; 0 without one.",
         &CertificateFacts::expires_at);
  expose("certificate_next_order_timestamp_seconds", "When a new one is next ordered.",
         &CertificateFacts::order_at);
  expose("certificate_failures", "Orders that have failed since the last success.",
         &CertificateFacts::failures);
}

}  // namespace velocity
