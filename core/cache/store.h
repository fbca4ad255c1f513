// Pages by URL and variant, within a bound on memory. It has no clock and does no I/O.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "core/base/intrusive_list.h"
#include "core/cache/freshness.h"
#include "core/cache/visit.h"

namespace velocity::cache {

class Store {
  struct Entry;
  struct Resource;

 public:
  // Whatever the store's user keeps of a response.
  class Content {
   public:
    virtual ~Content() = default;

   private:
    friend class Store;
    Entry* entry_ = nullptr;
  };

  static constexpr std::size_t kPageBytesMax = 8 * kMiB;
  // After this time, a page that could not be stored is only doubtful.
  static constexpr Duration kRefusalLifetime = std::chrono::minutes{10};

  enum class State {
    kFresh,
    kStale,
    kMissing,
    kRefused,   // Its last answer could not be stored.
    kDoubtful,  // Its next answer probably cannot be, so nobody should wait for it.
  };

  struct Found {
    State state = State::kMissing;
    Content* content = nullptr;  // Valid until the store is next changed.
    Duration age{};
  };

  // One response on its way in. The visit's views must outlive it.
  class Ticket {
   public:
    Ticket(Store& store, const Visit& visit);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    // False once all pages have been dropped. It then changes no page.
    [[nodiscard]] bool is_current() const;
    // Makes room for that much in all. False if there is none.
    [[nodiscard]] bool reserve(std::size_t bytes);
    // `bytes` takes the place of what was reserved.
    bool keep(const Freshness& freshness, std::unique_ptr<Content> content, std::size_t bytes);
    // Notes that this page cannot be stored, and drops its earlier version.
    void refuse(Time now);

   private:
    Store& store_;
    Visit visit_;
    Resource& resource_;
    std::uint64_t issued_;
    PurgeTable::Stamp begun_at_;
    std::size_t reserved_bytes_ = 0;
  };

  // `purges` must outlive it.
  Store(std::size_t bytes_max, const PurgeTable& purges) : bytes_max_{bytes_max}, purges_{purges} {}

  // It drops a page that has been purged since its script began.
  Found find(const Visit& visit, Time now);
  // Equal for visits that one response is likely to satisfy.
  [[nodiscard]] std::string group_of(const Visit& visit);

  // For a stored page that has grown. Nothing is evicted until trim().
  void charge(const Content& content, std::size_t bytes);
  void trim() { make_room(0); }
  // For another store, with which it shares its memory. False if it has nothing to give up.
  bool evict_one();

  // Refusals stay, or each purge would put the readers of a private page in line again.
  void drop_pages();
  void clear();

  [[nodiscard]] std::size_t page_bytes_max() const {
    return std::min(kPageBytesMax, bytes_max_ / 4);
  }
  [[nodiscard]] std::size_t bytes() const { return pages_.bytes + refusals_.bytes + reserved_; }
  [[nodiscard]] std::size_t pages() const { return pages_.count; }
  [[nodiscard]] std::uint64_t evictions() const { return evictions_; }

 private:
  // A page or, without content, a refusal.
  struct Entry {
    Resource* resource = nullptr;
    const std::string* key = nullptr;
    std::unique_ptr<Content> content;
    std::size_t bytes = 0;
    Time born_at;
    Time stale_at;
    Time useless_at;
    bool is_for_anonymous = false;
    std::vector<TagHash> tags;
    PurgeTable::Stamp begun_at = 0;
    PurgeTable::Stamp checked_at = 0;
    ListLink<Entry> link{this};
  };

  // A URL. It exists while it has entries or tickets.
  struct Resource {
    const std::string* key = nullptr;
    std::vector<std::string> vary;  // Of all its pages.
    std::unordered_map<std::string, Entry> entries;
    unsigned tickets = 0;
  };

  struct Shelf {
    IntrusiveList<Entry> by_use;  // The least recent first.
    std::size_t bytes = 0;
    std::size_t count = 0;
  };

  Resource* find_resource(bool secure, std::string_view host, std::string_view target);
  Resource& pin(const Visit& visit);
  void drop_if_unused(Resource& resource);

  [[nodiscard]] bool is_purged(Entry& page, const RequestHead& request) const;

  // These leave the entry's key in `key_`.
  Entry* find_page(Resource& resource, const Visit& visit);
  Entry* find_refusal(Resource& resource, const Visit& visit);

  // Under `key_`. Null if there is no room.
  Entry* add(Resource& resource, std::unique_ptr<Content> content, std::size_t bytes);
  void remove(Entry& entry);
  void empty(Resource& resource);
  bool make_room(std::size_t bytes);
  Shelf& shelf_of(const Entry& entry) { return entry.content ? pages_ : refusals_; }

  std::size_t bytes_max_;
  const PurgeTable& purges_;
  Shelf pages_;
  Shelf refusals_;
  std::size_t reserved_ = 0;
  std::unordered_map<std::string, Resource> resources_;
  std::uint64_t sequence_ = 0;  // Orders tickets and what outdates them.
  std::uint64_t cleared_at_ = 0;
  std::uint64_t evictions_ = 0;
  std::string key_;  // Kept between calls only for its capacity.
};

}  // namespace velocity::cache
