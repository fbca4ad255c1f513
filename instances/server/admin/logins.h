// The panel's logins. The server keeps their numbers, so any instance can check or end one, and it
// outlives reloads. Its cookie is signed with the token, so a new token ends it too.
#pragma once

#include <chrono>
#include <ctime>
#include <string>
#include <vector>

#include "core/http/request.h"
#include "instances/shared/scoreboard/access_table.h"

namespace velocity::admin {

class Logins {
 public:
  static constexpr std::chrono::seconds kLifetime = std::chrono::hours{12};

  // Both must outlive it.
  Logins(AccessTable& table, std::string_view token) : table_{table}, token_{token} {}

  // These two return a value for Set-Cookie.
  std::string begin(const RequestHead& request, std::time_t now, bool secure);
  std::string end(const RequestHead& request, std::time_t now, bool secure);

  // It ends a login that the panel has given up while the server was out of reach.
  bool admit(const RequestHead& request, std::time_t now);

 private:
  [[nodiscard]] std::string cookie_value(std::uint64_t number, std::time_t expiry) const;
  [[nodiscard]] std::vector<std::uint64_t> in_force(const RequestHead& request,
                                                    std::time_t now) const;
  [[nodiscard]] std::atomic<std::uint64_t>& place_of(std::uint64_t number) const {
    return table_.logins[number % AccessTable::kLogins];
  }

  AccessTable& table_;
  std::string_view token_;
};

}  // namespace velocity::admin
