#include "instances/server/pusher/event_cache.h"

#include "core/pusher/limits.h"

namespace velocity::pusher {
namespace {

std::size_t bytes_of(const EventCache::Event& event) {
  constexpr std::size_t kBookkeepingBytes = 256;
  return kBookkeepingBytes + event.channel.size() + event.data.size() + event.frame->bytes.size();
}

}  // namespace

void EventCache::store(std::string_view channel, std::string_view data, SharedFrame frame,
                       Time now) {
  erase(channel);
  auto& [name, event] = *events_.try_emplace(std::string{channel}).first;
  event.channel = name;
  event.data = data;
  event.frame = std::move(frame);
  event.expires_at = now + kCacheLifetime;
  by_age_.push_back(event.link);
  bytes_ += bytes_of(event);
  while (bytes_ > kCacheBytesMax || by_age_.front()->expires_at <= now) {
    erase(by_age_.front()->channel);
  }
}

const EventCache::Event* EventCache::find(std::string_view channel, Time now) const {
  const auto found = events_.find(channel);
  return found != events_.end() && now < found->second.expires_at ? &found->second : nullptr;
}

void EventCache::clear() {
  events_.clear();
  bytes_ = 0;
}

void EventCache::erase(std::string_view channel) {
  const auto found = events_.find(channel);
  if (found == events_.end()) return;
  bytes_ -= bytes_of(found->second);
  events_.erase(found);
}

}  // namespace velocity::pusher
