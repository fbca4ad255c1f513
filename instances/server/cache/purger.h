// The purges that requests to one application cause. Each holds in all instances when it returns.
#pragma once

#include "core/cache/visit.h"
#include "core/settings/application.h"
#include "instances/server/exchange/exchange.h"
#include "instances/shared/scoreboard/purge_board.h"

namespace velocity::cache {

class Purger {
 public:
  // The board and the settings must outlive it.
  Purger(const PurgeBoard& board, std::uint32_t application, const CacheSettings& settings)
      : board_{board}, application_{application}, settings_{settings} {}

  // True if the request was a PURGE or the like, which it has then answered. It comes before the
  // site's rules, since such a request may name any path.
  bool answers(Exchange& exchange) const;

  // For a request that may change something, and so outdate its pages (RFC 9111, section 4.4).
  [[nodiscard]] OnHead invalidation_by(Exchange& client) const;

 private:
  [[nodiscard]] bool may_purge(Exchange& exchange) const;
  void apply(Purge purge) const;
  void purge_url(std::string_view host, std::string_view target) const;

  const PurgeBoard& board_;
  std::uint32_t application_;
  const CacheSettings& settings_;
};

}  // namespace velocity::cache
