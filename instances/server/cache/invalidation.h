// Lets a request that may have changed something outdate its pages (RFC 9111, section 4.4).
// It keeps its own copy of the URL, because the script may answer after its client has left.
#pragma once

#include "core/cache/store.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::cache {

class Invalidation {
 public:
  Invalidation(Exchange& client, Store& store)
      : store_{store},
        secure_{client.endpoints().secure},
        host_{client.request().host},
        target_{client.request().target} {}

  void operator()(const ResponseHead& head) const {
    if (head.status >= 400) return;
    store_.invalidate(secure_, host_, target_);
    for (const auto& [name, value] : head.fields) {
      if (equals_ignoring_case(name, "Location") ||
          equals_ignoring_case(name, "Content-Location")) {
        if (const auto target = own_target(value, secure_, host_)) {
          store_.invalidate(secure_, host_, *target);
        }
      }
    }
  }

 private:
  Store& store_;
  bool secure_;
  std::string host_;
  std::string target_;
};

}  // namespace velocity::cache
