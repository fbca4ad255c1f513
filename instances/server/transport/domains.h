// What plain HTTP gets for the names whose certificates come by ACME: the answer to the authority's
// challenge, or else a redirect to HTTPS. No site's rules can come between.
#pragma once

#include <set>

#include "core/routing/host_map.h"
#include "instances/server/exchange/exchange.h"
#include "instances/shared/scoreboard/certificates.h"

namespace velocity {

class Domains {
 public:
  Domains(const std::vector<std::string>& names, const PendingChallenge& challenge);

  void note_listener(std::uint16_t port, bool secure);
  [[nodiscard]] bool redirects(Exchange& exchange) const;
  // False if the request is its site's to answer.
  bool answer(Exchange& exchange) const;

 private:
  bool answer_challenge(Exchange& exchange, const std::string& name) const;
  void redirect(Exchange& exchange, const std::string& name) const;

  HostMap<std::string> names_;
  const PendingChallenge& challenge_;
  std::set<std::uint16_t> plain_ports_;
  std::optional<std::uint16_t> secure_port_;
};

}  // namespace velocity
