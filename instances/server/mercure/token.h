// Verifies the JSON Web Tokens (RFC 7519) of publishers and subscribers.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "instances/server/mercure/topic_selector.h"

struct evp_pkey_st;

namespace velocity::mercure {

using UnixTime = std::chrono::system_clock::time_point;

struct Claims {
  std::vector<TopicSelector> publish;
  std::vector<TopicSelector> subscribe;
  std::optional<UnixTime> expires_at;
};

// The key decides the family of algorithms, and a token chooses only within that. So no token gets
// by unsigned, or signed with a public key as if that were a secret.
class TokenKey {
 public:
  // Text with a PEM header is a public key, and anything else a secret.
  static Result<TokenKey> parse(std::string text);

  // An error is fit for the client. Of a token with a wrong signature, only the header is parsed.
  [[nodiscard]] Result<Claims> verify(std::string_view token, UnixTime now) const;

 private:
  [[nodiscard]] bool has_signed(std::string_view algorithm, std::string_view text,
                                std::string_view signature) const;

  std::string secret_;
  std::shared_ptr<evp_pkey_st> public_key_;
};

}  // namespace velocity::mercure
