// One application's response cache in an instance. It answers from memory where it can, and
// else runs the script, once for all who ask for the same page. It belongs to the one thread.
#pragma once

#include <string>
#include <unordered_map>

#include "core/cache/store.h"
#include "instances/server/cache/fill.h"
#include "instances/server/cache/marker.h"
#include "instances/server/cache/purger.h"
#include "instances/server/cache/reduced_request.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "uring/loop.h"

namespace velocity::cache {

class ResponseCache;

// What the caches of one instance share.
struct CacheServices {
  uring::Loop& loop;
  Compression& compression;
  Scoreboard::Writer& scoreboard;

  // For those without a limit of their own, together. The largest gives way.
  std::size_t shared_bytes_max = 0;
  std::size_t shared_bytes = 0;
  std::vector<ResponseCache*> sharing;

  unsigned waiters = 0;  // Requests that wait for another's run of their script.
};

class ResponseCache {
 public:
  // How long others wait for a fill.
  static constexpr Duration kWaitMax = std::chrono::seconds{5};

  // Both must outlive it, and it must live until the process exits.
  ResponseCache(CacheServices& services, std::uint32_t application, const CacheSettings& settings,
                bool shares_memory);

  [[nodiscard]] const Purger& purger() const { return purger_; }

  // Both in place of ScriptRunner::run(). The second is for a request that must not use the cache.
  void run(Exchange& exchange, const Script& script, Names skipped_cookies);
  void pass(Exchange& exchange, const Script& script);

  // Drops its pages if all have been purged or a purge may be missed, and publishes its figures.
  // Requests do this too.
  void keep_house();
  void clear();

  // For its fills and pages.
  [[nodiscard]] Compression& compression() const { return services_.compression; }
  [[nodiscard]] Store& store() { return store_; }

  [[nodiscard]] const Defaults& defaults() const { return defaults_; }
  [[nodiscard]] Time now() const { return loop_.now(); }
  void open_group(const std::string& group, Fill& leader);
  // Lets those who wait for this fill try again, if there are any.
  void close_group(const std::string& group, const Fill& leader);
  [[nodiscard]] bool has_waiters(const std::string& group, const Fill& leader) const;
  void charge(const Page& page, std::size_t bytes);
  void abandon_soon(ListLink<Fill>& fill);
  void discard(Fill& fill) { fills_.discard(fill); }

 private:
  // A second wait is for those whom the first answer's Vary has turned away.
  static constexpr unsigned kWaitsMax = 2;

  struct Waiter final : uring::Owned<Waiter>, Responder {
    Waiter(ResponseCache& owner, Exchange& client, const Script& wanted, bool anonymous,
           unsigned waits)
        : cache{owner},
          exchange{client},
          script{text.copy(wanted)},
          runner{wanted.runner->shared_from_this()},
          is_anonymous{anonymous},
          waits_left{waits} {
      exchange.set_responder(*this);
    }
    void on_abort() override { cache.discard(*this); }

    ResponseCache& cache;
    Exchange& exchange;
    TextCopies text;
    Script script;
    std::shared_ptr<ScriptRunner> runner;
    bool is_anonymous;
    unsigned waits_left;
    ListLink<Waiter> link{this};
  };

  // A fill and those who wait for it.
  struct Group {
    Fill* leader = nullptr;
    Time deadline;
    IntrusiveList<Waiter> waiters;
    ListLink<Group> link{this};
  };

  void serve(Exchange& exchange, const Script& script, bool is_anonymous, unsigned waits_left);
  void serve_miss(Exchange& exchange, const ReducedRequest& reduced, const Visit& visit,
                  Store::State state, unsigned waits_left);
  void refresh(Exchange& asker, const Script& script, const Visit& visit);
  void discard(Waiter& waiter);
  void release(Group& group);
  void release_all();
  void publish();
  void end_long_waits();
  void advance();

  uring::Loop& loop_;
  CacheServices& services_;
  Scoreboard::Writer& scoreboard_ = services_.scoreboard;
  ApplicationCell& figures_;
  const PurgeTable& purges_;
  Purger purger_;
  const ClusterRow& cluster_ = scoreboard_.purges().cluster();
  bool is_cut_off_ = false;  // From its cluster, whose purges it may then miss.
  bool shares_memory_;
  PurgeTable::Stamp all_purged_at_;
  Marker marker_;
  Defaults defaults_;
  Names ignored_cookies_;
  Names ignored_parameters_;
  Store store_;
  std::uint64_t evictions_counted_ = 0;
  std::size_t pages_counted_ = 0;
  std::size_t bytes_counted_ = 0;
  std::unordered_map<std::string, Group> groups_;
  IntrusiveList<Group> open_groups_;  // Those that may still be joined, the oldest first.
  IntrusiveList<Waiter> released_;
  IntrusiveList<Fill> unwanted_;
  uring::OwningList<Fill> fills_{loop_};
  uring::OwningList<Waiter> waiters_{loop_};
  uring::Task advance_;
  uring::Timer wait_limit_;
  std::string route_;  // Kept between requests only for its capacity.
};

}  // namespace velocity::cache
