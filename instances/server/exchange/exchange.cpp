#include "instances/server/exchange/exchange.h"

namespace velocity {

std::string_view Exchange::id() {
  MadeRequestId& made = record().made_id;
  if (made.front() == '\0') {
    const auto sent = request().find(kRequestIdField);
    if (sent && is_well_formed_request_id(*sent)) return *sent;
    made = make_request_id();
  }
  return {made.data(), made.size()};
}

}  // namespace velocity
