// Keeps from a visitor the fields that a script means for the cache, such as its tags.
#pragma once

#include <vector>

#include "core/cache/fields.h"
#include "instances/server/exchange/filter.h"

namespace velocity::cache {

class HiddenFields final : public ExchangeFilter {
 public:
  explicit HiddenFields(Exchange& visitor) : ExchangeFilter{visitor} {}

  void send_interim(const ResponseHead& head) override { client().send_interim(without(head)); }
  void start(const ResponseHead& head) override { client().start(without(head)); }

 private:
  static ResponseHead without(ResponseHead head) {
    static std::vector<Field> fields;  // Kept only for its capacity.
    fields.clear();
    std::ranges::remove_copy_if(head.fields, std::back_inserter(fields), is_for_the_cache);
    head.fields = fields;
    return head;
  }
};

}  // namespace velocity::cache
