#include "instances/server/mercure/topic_index.h"

namespace velocity::mercure {

const TopicSelector& TopicIndex::Subscription::selector() const { return entry_->selector; }

void TopicIndex::add(Subscription& subscription, TopicSelector selector, EventStream* stream) {
  auto found = entries_.find(selector.text());
  if (found == entries_.end()) {
    auto made = std::make_unique<Entry>(std::move(selector));
    found = entries_.emplace(made->selector.text(), std::move(made)).first;
  }
  Entry& entry = *found->second;
  subscription.entry_ = &entry;
  subscription.stream_ = stream;
  entry.subscriptions.push_back(subscription.link_);
  if (entry.selector.is_exact() || entry.prefix_link.linked()) return;

  auto prefix = prefixes_.find(entry.selector.prefix());
  if (prefix == prefixes_.end()) {
    auto made = std::make_unique<Prefix>();
    made->text = entry.selector.prefix();
    ++prefixes_by_length_[made->text.size()];
    prefix = prefixes_.emplace(made->text, std::move(made)).first;
  }
  prefix->second->entries.push_back(entry.prefix_link);
}

void TopicIndex::remove(Subscription& subscription) {
  Entry& entry = *subscription.entry_;
  subscription.link_.unlink();
  if (!entry.subscriptions.empty()) return;

  if (!entry.selector.is_exact()) {
    entry.prefix_link.unlink();
    const std::string_view text = entry.selector.prefix();
    if (const auto prefix = prefixes_.find(text); prefix->second->entries.empty()) {
      prefixes_.erase(prefix);
      if (--prefixes_by_length_[text.size()] == 0) prefixes_by_length_.erase(text.size());
    }
  }
  entries_.erase(entries_.find(entry.selector.text()));
}

void TopicIndex::find(std::string_view topic, std::vector<EventStream*>& found) const {
  const auto take = [&](const Entry& entry) {
    for (const Subscription* each = entry.subscriptions.front(); each != nullptr;
         each = each->link_.next()) {
      found.push_back(each->stream_);
    }
  };
  const auto same = entries_.find(topic);
  if (same != entries_.end() && same->second->selector.is_exact()) take(*same->second);

  for (const auto& [length, count] : prefixes_by_length_) {
    if (length > topic.size()) break;
    const auto prefix = prefixes_.find(topic.substr(0, length));
    if (prefix == prefixes_.end()) continue;
    for (const Entry* entry = prefix->second->entries.front(); entry != nullptr;
         entry = entry->prefix_link.next()) {
      if (entry->selector.matches(topic)) take(*entry);
    }
  }
}

}  // namespace velocity::mercure
