#include "instances/server/passwords/htpasswd.h"

#include "core/base/text.h"
#include "instances/server/passwords/password_hash.h"

namespace velocity {

Htpasswd::Htpasswd(std::string text) : text_{std::move(text)} {
  std::string_view rest = without_byte_order_mark(text_);
  while (!rest.empty()) {
    std::string_view line = trim(take_line(rest));
    if (line.starts_with('#') || line.find(':') == std::string_view::npos) continue;
    const std::string_view user = take_until(line, ':');
    const std::string_view hash = trim(take_until(line, ':'));
    if (user.empty() || !hashes_.emplace(user, hash).second) continue;
    if (decoy_.empty() && is_usable_hash(hash)) decoy_ = hash;
  }
}

std::optional<std::string_view> Htpasswd::hash_of(std::string_view user) const {
  const auto found = hashes_.find(user);
  return found == hashes_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace velocity
