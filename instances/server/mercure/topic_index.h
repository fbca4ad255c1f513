// Finds who has subscribed to a topic without a look at the others. An exact selector is found by
// its text, and a template by what stands before its first brace. Each is held and tried only once,
// however many have it.
//
// A topic is tried against all templates that begin as it does. So it also counts their excess:
// what those with one beginning cost beyond a small allowance, summed over all beginnings.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "core/base/intrusive_list.h"
#include "instances/server/mercure/topic_selector.h"

namespace velocity::mercure {

class EventStream;

class TopicIndex {
  struct Entry;

 public:
  // It must be removed before it is destroyed.
  class Subscription {
   public:
    [[nodiscard]] const TopicSelector& selector() const;

   private:
    friend class TopicIndex;

    ListLink<Subscription> link_{this};
    Entry* entry_ = nullptr;
    EventStream* stream_ = nullptr;
  };

  void add(Subscription& subscription, TopicSelector selector, EventStream* stream);
  void remove(Subscription& subscription);

  // Whether the excess would be within `excess_max` with these, or no higher than now. They differ.
  [[nodiscard]] bool has_room_for(std::span<const TopicSelector> selectors,
                                  std::size_t excess_max) const;

  // Adds a stream to `found` for each of its selectors that matches.
  void find(std::string_view topic, std::vector<EventStream*>& found) const;

 private:
  struct Entry {
    explicit Entry(TopicSelector chosen) : selector{std::move(chosen)} {}

    TopicSelector selector;
    IntrusiveList<Subscription> subscriptions;
    ListLink<Entry> prefix_link{this};
  };
  struct Prefix {
    std::string text;
    IntrusiveList<Entry> entries;
    std::size_t cost = 0;  // Of them all.
  };

  void set_cost(Prefix& prefix, std::size_t cost);

  // The keys point into the values.
  std::unordered_map<std::string_view, std::unique_ptr<Entry>> entries_;
  std::unordered_map<std::string_view, std::unique_ptr<Prefix>> prefixes_;
  std::map<std::size_t, std::size_t> prefixes_by_length_;  // How many there are.
  std::size_t excess_ = 0;
};

}  // namespace velocity::mercure
