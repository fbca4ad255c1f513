// The exchanges of an instance that have no end of their own: event streams and upgraded
// connections. It keeps them within maxSubscribers, and sends them away when the instance drains.
#pragma once

#include "core/base/intrusive_list.h"
#include "uring/loop.h"

namespace velocity {

class Subscribers {
 public:
  // The part of an exchange by which it is listed.
  class Entry {
   public:
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    // One without a place is listed only for the drain.
    [[nodiscard]] bool is_subscriber() const { return places_ > 0; }

   protected:
    Entry() = default;
    ~Entry() { unlist(); }

    virtual void on_draining() = 0;
    // It has not left in time.
    virtual void cut_off() = 0;
    void unlist();

   private:
    friend class Subscribers;

    Subscribers* list_ = nullptr;
    ListLink<Entry> link_{this};
    unsigned places_ = 0;
  };

  Subscribers(uring::Loop& loop, unsigned places_wanted);

  void set_capacity(unsigned places) { places_max_ = places; }
  [[nodiscard]] unsigned places_in_use() const { return places_; }

  void add(Entry& entry);
  // Adds it in any case. False when there is no room for so many places.
  [[nodiscard]] bool admit(Entry& entry, unsigned places);
  // Before drain(): how long the instance has until it is cut off. Zero is no limit.
  void limit_drain(Duration limit) { drain_limit_ = limit; }
  void drain();

 private:
  void log_refusal() const;
  [[nodiscard]] unsigned notices_due() const;
  void on_timer();

  uring::Loop& loop_;
  unsigned places_wanted_;
  unsigned places_max_ = places_wanted_;
  unsigned places_ = 0;
  Duration drain_limit_{};
  Time all_told_at_ = kNever;  // At the latest. kNever until the drain.
  Time ticked_at_;
  unsigned untold_ = 0;  // At most so many of those that were there when the drain began.
  IntrusiveList<Entry> serving_;
  IntrusiveList<Entry> leaving_;  // They have been told of the drain.
  uring::Timer timer_;
};

}  // namespace velocity
