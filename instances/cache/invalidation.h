// Lets a request that may have changed something outdate its pages (RFC 9111, section 4.4).
#pragma once

#include "core/cache/store.h"
#include "instances/exchange/filter.h"

namespace velocity::cache {

class Invalidation final : public ExchangeFilter {
 public:
  Invalidation(Exchange& client, Store& store) : ExchangeFilter{client}, store_{store} {}

  void start(const ResponseHead& head) override {
    if (head.status < 400) invalidate(head);
    ExchangeFilter::start(head);
  }

 private:
  void invalidate(const ResponseHead& head) {
    const bool secure = endpoints().secure;
    const std::string_view host = request().host;
    store_.invalidate(secure, host, request().target);
    for (const auto& [name, value] : head.fields) {
      if (equals_ignoring_case(name, "Location") ||
          equals_ignoring_case(name, "Content-Location")) {
        if (const auto target = own_target(value, secure, host)) {
          store_.invalidate(secure, host, *target);
        }
      }
    }
  }

  Store& store_;
};

}  // namespace velocity::cache
