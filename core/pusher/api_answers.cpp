#include "core/pusher/api_answers.h"

#include "core/pusher/json.h"
#include "core/pusher/names.h"

namespace velocity::pusher {
namespace {

std::string describe_cache(const std::optional<CachedData>& cached) {
  if (!cached) return "null";
  return JsonWriter::object()
      .add("data", quote(cached->data))
      .add("ttl", std::to_string(cached->time_to_live.count()))
      .text();
}

JsonWriter describe_counts(std::string_view channel, const Attributes& wanted,
                           const Occupancy& occupancy) {
  auto counts = JsonWriter::object();
  if (wanted.user_count && is_presence_channel(channel)) {
    counts.add("user_count", std::to_string(occupancy.members(channel).size()));
  }
  if (wanted.subscription_count) {
    counts.add("subscription_count", std::to_string(occupancy.subscriptions(channel)));
  }
  return counts;
}

std::string describe_channels(const Query::Subject& filter, const Occupancy& occupancy) {
  auto channels = JsonWriter::object();
  const auto& [prefix, wanted] = filter;
  for (auto next = occupancy.channels().lower_bound(prefix);
       next != occupancy.channels().end() && next->first.starts_with(prefix); ++next) {
    if (kind_of(next->first) == ChannelKind::kUser) continue;
    channels.add(next->first, describe_counts(next->first, wanted, occupancy).text());
  }
  return channels.text();
}

std::string describe_users(const Occupancy::Members& members) {
  auto users = JsonWriter::array();
  for (const auto& [id, member] : members) {
    users.add(JsonWriter::object().add("id", quote(id)).text());
  }
  return users.text();
}

}  // namespace

std::string answer_query(const Query& query, const Occupancy& occupancy,
                         const FindCached& find_cached) {
  auto answer = JsonWriter::object();
  switch (query.form) {
    case Query::Form::kNothing: break;
    case Query::Form::kNamedChannels: {
      auto channels = JsonWriter::object();
      for (const auto& [channel, wanted] : query.subjects) {
        channels.add(channel, describe_counts(channel, wanted, occupancy).text());
      }
      answer.add("channels", channels.text());
      break;
    }
    case Query::Form::kBatch: {
      auto batch = JsonWriter::array();
      for (const auto& [channel, wanted] : query.subjects) {
        batch.add(describe_counts(channel, wanted, occupancy).text());
      }
      answer.add("batch", batch.text());
      break;
    }
    case Query::Form::kAllChannels:
      answer.add("channels", describe_channels(query.subjects.front(), occupancy));
      break;
    case Query::Form::kChannel: {
      const auto& [channel, wanted] = query.subjects.front();
      answer = describe_counts(channel, wanted, occupancy);
      answer.add("occupied", occupancy.channels().contains(channel) ? "true" : "false");
      if (wanted.cache) answer.add("cache", describe_cache(find_cached(channel)));
      break;
    }
    case Query::Form::kUsers:
      answer.add("users", describe_users(occupancy.members(query.subjects.front().channel)));
      break;
  }
  return answer.text();
}

}  // namespace velocity::pusher
