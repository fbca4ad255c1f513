#include "core/pool/time_limit.h"

#include <algorithm>

namespace velocity {

Expiry expiry_of(const TimeLimit& limit, const ScriptActivity& activity, Time now) {
  const auto latest = [now](Time known, Time claimed) {
    return claimed <= now ? std::max(known, claimed) : known;
  };
  const Time active_at = latest(activity.active_at, activity.wrote_at.value_or(kNever));

  Expiry expiry{deadline_after(active_at, limit.span), limit};
  const auto allow = [&](Time start, Duration span, std::string_view source) {
    const Time end = deadline_after(start, span);
    if (end > expiry.at) expiry = {end, {span, false, source}};
  };
  if (const auto& own = activity.own_limit) {
    allow(latest(active_at, own->set_at), own->span, "max_execution_time");
  }
  if (activity.has_answered) {
    allow(active_at, kWorkAfterResponseMax, "after its response, without set_time_limit()");
  }
  return expiry;
}

}  // namespace velocity
