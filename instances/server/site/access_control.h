// Rate limits and passwords: whether a request may have what its route leads to. There is one for
// each release, on the instance's one thread.
#pragma once

#include <span>
#include <variant>

#include "core/base/log.h"
#include "instances/server/passwords/verifier.h"
#include "instances/server/site/password_files.h"
#include "instances/shared/scoreboard/rate_table.h"

namespace velocity {

struct Admitted {};

struct Denial {
  int status;
  std::string_view cause;       // Static text, for the client.
  std::string_view field_name;  // WWW-Authenticate, Retry-After or "".
  std::string field_value;

  void answer(Exchange& exchange) const;
};

// With a check, nothing is decided yet: await it, and then handle the request from the start.
using Admission = std::variant<Admitted, Denial, PasswordCheck*>;

class AccessControl {
 public:
  // All must outlive it.
  AccessControl(std::string_view application, const FileSource& source, RateTable& rates,
                PasswordVerifier& verifier)
      : application_{application},
        now_{source.now},
        files_{source},
        rates_{rates},
        verifier_{verifier} {}

  // By the `limit` and then the `auth` of each rule. A request is counted only the first time.
  Admission admit(Exchange& exchange, std::span<const Rule* const> rules);

  // Admitted for the right password of a user who is both in the file and allowed.
  Admission check_password(Exchange& exchange, const BasicAuth& auth);

 private:
  std::optional<Denial> count(Exchange& exchange, const Rule& rule);
  Denial refuse_user(Exchange& exchange, const BasicAuth& auth, std::string_view user,
                     std::string_view reason);

  std::string_view application_;
  const Time& now_;
  PasswordFiles files_;
  RateTable& rates_;
  PasswordVerifier& verifier_;
  std::string zone_;  // Kept between requests only for its capacity.
  log::Throttle limit_lines_;
  log::Throttle password_lines_;
  log::Throttle failure_lines_;
};

}  // namespace velocity
