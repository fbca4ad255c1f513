#include "instances/server/mercure/topic_index.h"

namespace velocity::mercure {
namespace {

// So that templates which each begin in their own way, such as with a user's id, have no limit.
constexpr std::size_t kAssuredCost = 16;

std::size_t excess_of(std::size_t cost) { return cost - std::min(cost, kAssuredCost); }

}  // namespace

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
  set_cost(*prefix->second, prefix->second->cost + entry.selector.cost());
}

void TopicIndex::set_cost(Prefix& prefix, std::size_t cost) {
  excess_ = excess_ - excess_of(prefix.cost) + excess_of(cost);
  prefix.cost = cost;
}

bool TopicIndex::has_room_for(std::span<const TopicSelector> selectors,
                              std::size_t excess_max) const {
  std::unordered_map<std::string_view, std::size_t> added_costs;
  for (const TopicSelector& each : selectors) {
    if (!each.is_exact() && !entries_.contains(each.text()))
      added_costs[each.prefix()] += each.cost();
  }
  std::size_t added_excess = 0;
  for (const auto& [text, added] : added_costs) {
    const auto prefix = prefixes_.find(text);
    const std::size_t cost = prefix != prefixes_.end() ? prefix->second->cost : 0;
    added_excess += excess_of(cost + added) - excess_of(cost);
  }
  return added_excess == 0 || excess_ + added_excess <= excess_max;
}

void TopicIndex::remove(Subscription& subscription) {
  Entry& entry = *subscription.entry_;
  subscription.link_.unlink();
  if (!entry.subscriptions.empty()) return;

  if (!entry.selector.is_exact()) {
    entry.prefix_link.unlink();
    const std::string_view text = entry.selector.prefix();
    const auto prefix = prefixes_.find(text);
    set_cost(*prefix->second, prefix->second->cost - entry.selector.cost());
    if (prefix->second->entries.empty()) {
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
