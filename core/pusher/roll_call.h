// Who has yet to answer a call for announcements. A new instance learns whom to expect on other
// servers only from the answers, so a name may come after its bearer has answered.
#pragma once

#include <algorithm>
#include <set>
#include <span>

#include "core/push/record.h"

namespace velocity::pusher {

class RollCall {
 public:
  void expect(std::span<const push::Origin> origins) {
    for (const push::Origin& origin : origins) {
      if (!struck_.contains(origin) &&
          !struck_.contains({origin.server, push::Origin::kWholeServer})) {
        missing_.insert(origin);
      }
    }
  }

  // It has announced, or has gone. It may be a whole server.
  void strike(const push::Origin& origin) {
    struck_.insert(origin);
    std::erase_if(missing_, [&origin](const push::Origin& one) { return origin.covers(one); });
  }

  [[nodiscard]] const std::set<push::Origin>& missing() const { return missing_; }

 private:
  std::set<push::Origin> missing_;
  std::set<push::Origin> struck_;
};

}  // namespace velocity::pusher
