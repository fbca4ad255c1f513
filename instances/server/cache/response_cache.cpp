#include "instances/server/cache/response_cache.h"

#include "core/cache/directives.h"
#include "instances/server/cache/hidden_fields.h"

namespace velocity::cache {
namespace {

// With the port that took the request, which a script can put into its links.
void write_route(const Script& script, std::uint16_t port, std::string& route) {
  route
      .assign(std::to_string(std::uint64_t{script.release} << 32 |
                             std::uint64_t{script.site} << 16 | port))
      .append(script.name)
      .push_back('\0');
  route.append(script.path_info).push_back('\0');
  for (const std::string_view packed :
       {script.variables, script.ini_values, script.cache_variant}) {
    route.append(std::to_string(packed.size())).append(":").append(packed);
  }
  if (script.query) route.append("?").append(*script.query);
}

// Not for a part, since most such pages are downloads that are too large to keep.
bool may_fill(const RequestHead& request) {
  return request.method == "GET" && !request.find("Range") &&
         !read_directives(request.fields).no_store;
}

}  // namespace

ResponseCache::ResponseCache(CacheServices& services, std::uint32_t application,
                             const CacheSettings& settings, bool shares_memory)
    : loop_{services.loop},
      services_{services},
      figures_{services.scoreboard.application(application)},
      purges_{services.scoreboard.purges().table(application)},
      purger_{services.scoreboard.purges(), application, settings},
      shares_memory_{shares_memory},
      all_purged_at_{purges_.all_purged_at()},
      marker_{settings.cache_dir},
      defaults_{settings.cache_default_ttl, settings.cache_stale_while_revalidate,
                settings.cache_ignore_no_cache},
      ignored_cookies_{settings.cache_ignore_cookies},
      ignored_parameters_{settings.cache_ignore_query},
      store_{settings.cache_memory_mb * kMiB, purges_},
      advance_{loop_, [this] { advance(); }},
      wait_limit_{loop_, [this] { end_long_waits(); }} {
  if (shares_memory) services.sharing.push_back(this);
}

void ResponseCache::run(Exchange& exchange, const Script& script, Names skipped_cookies) {
  const Cacheability cacheability =
      cacheability_of(exchange.request(), skipped_cookies, ignored_cookies_);
  if (cacheability == Cacheability::kUnsafe) return pass(exchange, script);
  if (cacheability == Cacheability::kBypass) {
    scoreboard_.counters().cache_bypasses.add();
    return pass(exchange, script);
  }
  serve(exchange, script, cacheability == Cacheability::kAnonymous, kWaitsMax);
}

void ResponseCache::pass(Exchange& exchange, const Script& script) {
  Exchange& filtered = exchange.attach<HiddenFields>(exchange);
  if (is_safe(exchange.request().method)) return script.runner->run(filtered, script);
  Script watched = script;
  watched.on_head = purger_.invalidation_by(exchange);
  script.runner->run(filtered, watched);
}

void ResponseCache::keep_house() {
  // In this order, since all is purged before the cluster's lease is renewed.
  const bool was_cut_off = std::exchange(is_cut_off_, cluster_.is_cut_off(now()));
  const PurgeTable::Stamp purged_at = purges_.all_purged_at();
  const bool is_touched = marker_.has_changed(now());
  if (std::exchange(all_purged_at_, purged_at) != purged_at || is_touched ||
      was_cut_off != is_cut_off_) {
    store_.drop_pages();
    release_all();
  }
  store_.trim();
  publish();

  while (services_.shared_bytes > services_.shared_bytes_max) {
    ResponseCache& largest =
        **std::ranges::max_element(services_.sharing, {}, &ResponseCache::bytes_counted_);
    const bool has_evicted = largest.store_.evict_one();
    largest.publish();
    if (!has_evicted) return;  // It holds only pages that are still being made.
  }
}

void ResponseCache::clear() {
  store_.clear();
  release_all();
  publish();
}

// The figures are sums over all caches, and unsigned differences wrap to the right result.
void ResponseCache::publish() {
  const std::size_t more_bytes = store_.bytes() - std::exchange(bytes_counted_, store_.bytes());
  if (shares_memory_) services_.shared_bytes += more_bytes;
  scoreboard_.gauges().cache_bytes.add(more_bytes);
  const std::size_t more_pages = store_.pages() - std::exchange(pages_counted_, store_.pages());
  scoreboard_.gauges().cache_pages.add(more_pages);
  figures_.gauges.cache_pages.add(more_pages);
  scoreboard_.counters().cache_evictions.add(store_.evictions() -
                                             std::exchange(evictions_counted_, store_.evictions()));
}

// Room is made later, since the page may be in the middle of an answer.
void ResponseCache::charge(const Page& page, std::size_t bytes) {
  store_.charge(page, bytes);
  advance_.schedule();
}

// Serving

void ResponseCache::serve(Exchange& exchange, const Script& script, bool is_anonymous,
                          unsigned waits_left) {
  keep_house();
  if (is_cut_off_) {
    scoreboard_.counters().cache_bypasses.add();
    return pass(exchange, script);
  }
  const ReducedRequest reduced{exchange.request(), script, ignored_parameters_};
  write_route(reduced.script(), exchange.endpoints().local.port, route_);
  const Visit visit{reduced.request(), exchange.endpoints().secure, is_anonymous, route_,
                    reduced.ignored_query()};
  const Store::Found found = store_.find(visit, now());
  if (found.content == nullptr)
    return serve_miss(exchange, reduced, visit, found.state, waits_left);

  const bool is_fresh = found.state == Store::State::kFresh;
  if (!is_fresh) refresh(exchange, reduced.script(), visit);  // It only queues the script.
  Counters& counters = scoreboard_.counters();
  (is_fresh ? counters.cache_hits : counters.cache_stale_hits).add();
  figures_.cache_hits.add();
  static_cast<Page*>(found.content)
      ->answer(exchange, is_fresh ? CacheStatus::kHit : CacheStatus::kStale, found.age,
               visit.ignored_query);
}

void ResponseCache::serve_miss(Exchange& exchange, const ReducedRequest& reduced,
                               const Visit& visit, Store::State state, unsigned waits_left) {
  const auto fill = [&](Fill::Role role, std::string group = {}) {
    scoreboard_.counters().cache_misses.add();
    figures_.cache_misses.add();
    fills_.emplace(*this, role, exchange.attach<HiddenFields>(exchange), visit, std::move(group))
        .run(role == Fill::Role::kRelay ? reduced.whole_script() : reduced.script());
  };
  if (!may_fill(visit.request)) return fill(Fill::Role::kRelay);
  const bool is_plain = visit.ignored_query.empty() && !is_conditional(visit.request);
  if (state == Store::State::kRefused && !is_plain) return fill(Fill::Role::kRelay);
  if (state != Store::State::kMissing) return fill(Fill::Role::kAlone);
  std::string name = store_.group_of(visit);
  const auto found = groups_.find(name);
  if (found == groups_.end()) return fill(Fill::Role::kLead, std::move(name));
  Group& group = found->second;
  if (waits_left == 0 || !group.link.linked()) return fill(Fill::Role::kAlone);
  Waiter& waiter =
      waiters_.emplace(*this, exchange, reduced.whole_script(), visit.is_anonymous, waits_left - 1);
  group.waiters.push_back(waiter.link);
  ++services_.waiters;
}

void ResponseCache::refresh(Exchange& asker, const Script& script, const Visit& visit) {
  std::string name = store_.group_of(visit);
  if (groups_.contains(name) || read_directives(visit.request.fields).no_store) return;
  fills_.emplace(*this, Fill::Role::kRefresh, asker, visit, std::move(name)).run(script);
}

// Waiting

void ResponseCache::open_group(const std::string& group, Fill& leader) {
  Group& opened = groups_[group];
  opened.leader = &leader;
  opened.deadline = now() + kWaitMax;
  open_groups_.push_back(opened.link);
  wait_limit_.set(open_groups_.front()->deadline);
}

void ResponseCache::close_group(const std::string& group, const Fill& leader) {
  advance_.schedule();
  const auto found = groups_.find(group);
  if (found == groups_.end() || found->second.leader != &leader) return;
  release(found->second);
  groups_.erase(found);
}

bool ResponseCache::has_waiters(const std::string& group, const Fill& leader) const {
  const auto found = groups_.find(group);
  return found != groups_.end() && found->second.leader == &leader &&
         !found->second.waiters.empty();
}

void ResponseCache::discard(Waiter& waiter) {
  waiter.link.unlink();
  waiters_.discard(waiter);
  --services_.waiters;
}

void ResponseCache::release(Group& group) {
  group.link.unlink();
  while (Waiter* waiter = group.waiters.front()) released_.push_back(waiter->link);
  advance_.schedule();
}

void ResponseCache::release_all() {
  for (auto& [name, group] : groups_) release(group);
  groups_.clear();
}

// The group stays, so that nobody else waits for so slow a page while its fill runs.
void ResponseCache::end_long_waits() {
  while (Group* group = open_groups_.front()) {
    if (group->deadline > now()) return wait_limit_.set(group->deadline);
    release(*group);
  }
}

void ResponseCache::abandon_soon(ListLink<Fill>& fill) {
  unwanted_.push_back(fill);
  advance_.schedule();
}

// Outside the pool's calls, which must not be entered again.
void ResponseCache::advance() {
  while (Fill* fill = unwanted_.front()) fill->abandon();
  while (Waiter* waiter = released_.front()) {
    discard(*waiter);
    serve(waiter->exchange, waiter->script, waiter->is_anonymous, waiter->waits_left);
  }
  keep_house();
}

}  // namespace velocity::cache
