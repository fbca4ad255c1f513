#include <gtest/gtest.h>

#include <list>
#include <map>
#include <random>

#include "core/cache/store.h"

namespace velocity::cache {
namespace {

using namespace std::chrono_literals;

const std::vector<std::string> kSkipped{"Q_sid", "PHPSESSID"};
const std::vector<std::string> kIgnored{"_ga"};
const PurgeTable kNoPurges{};
constexpr std::time_t kUnixNow = 784111777;  // Sun, 06 Nov 1994 08:49:37 GMT.
constexpr Defaults kDefaults{.ttl = 7s, .stale_while_revalidate = 3s};

// The seconds for which it is fresh, and then stale; {0, 0} if it is not stored.
std::pair<long, long> spans(std::vector<Field> fields, const Defaults& defaults = kDefaults) {
  const auto freshness = freshness_of({.fields = fields}, true, defaults, Time{}, kUnixNow);
  if (!freshness) return {};
  return {(freshness->stale_at - Time{}) / 1s, (freshness->useless_at - freshness->stale_at) / 1s};
}

TEST(CacheTerms, FollowCacheControl) {
  const std::map<std::string_view, std::pair<long, long>> cases{
      {"public", {7, 3}},
      {"MAX-AGE=\"20\"", {20, 3}},
      {"max-age=20, s-maxage=30", {30, 0}},
      {"s-maxage=30, stale-while-revalidate=9", {30, 9}},
      {"max-age=20, must-revalidate", {20, 0}},
      {"max-age=20, max-age=10", {10, 3}},
      {"max-age=99999999999999999999", {2147483647, 3}},
      {"note=\"a, max-age=90\", max-age=95", {95, 3}},
      {"note=\"open, private", {}},
      {"max-age=20, private=\"X-Name\"", {}},
      {"max-age=20,no-store", {}},
      {"max-age=20, no-cache", {}},
      {"private; max-age=20", {}},
      {"public;max-age=20", {20, 3}},
      {"note=\"a\"; no-store", {}},
      {"private max-age=20", {}},
      {"max-age=-1", {}},
      {"max-age=soon", {}},
      {"max-age=20, s-maxage=0", {}}};
  for (const auto& [value, expected] : cases) {
    EXPECT_EQ(spans({{"cache-control", value}}), expected) << value;
  }
}

TEST(CacheTerms, FollowExpiresAndAge) {
  const Field soon{"Expires", "Sun, 06 Nov 1994 08:50:37 GMT"};
  EXPECT_EQ(spans({soon}).first, 60);
  EXPECT_EQ(spans({soon, {"Age", "15, 99"}}).first, 45);
  EXPECT_EQ(spans({soon, {"Age", "60"}}).first, 0);
  EXPECT_EQ(spans({{"Expires", "0"}}).first, 0);
  EXPECT_EQ(spans({{"Expires", "0"}, {"Cache-Control", "max-age=5"}}).first, 5);
  EXPECT_EQ(spans({{"Pragma", "no-cache"}}).first, 0);
}

TEST(CacheTerms, IgnoreNoCacheLiftsNothingElse) {
  constexpr Defaults kLenient{.ttl = 7s, .ignore_no_cache = true};
  EXPECT_EQ(spans({{"Cache-Control", "no-cache"}, {"Expires", "0"}}, kLenient).first, 7);
  EXPECT_EQ(spans({{"Cache-Control", "no-cache, max-age=9"}}, kLenient).first, 9);
  EXPECT_EQ(spans({{"Cache-Control", "no-cache, max-age=0"}}, kLenient).first, 0);
  EXPECT_EQ(spans({{"Cache-Control", "no-cache, private"}}, kLenient).first, 0);
}

TEST(CacheTerms, ATtlIsADefaultAndALimit) {
  const Field ttl{"Velocity-Ttl", "9"};
  EXPECT_EQ(spans({ttl}, {}), std::pair(9L, 0L));
  EXPECT_EQ(spans({ttl}), std::pair(7L, 2L));
  EXPECT_EQ(spans({ttl, {"Cache-Control", "max-age=60"}}), std::pair(9L, 0L));
  EXPECT_EQ(spans({{"Velocity-Ttl", "0"}, {"Cache-Control", "max-age=60"}}).first, 0);
  EXPECT_FALSE(freshness_of({.fields = {&ttl, 1}}, false, {}, Time{}, kUnixNow));
}

TEST(CacheTerms, XAccelExpiresComesFirst) {
  const Field own{"Cache-Control", "max-age=20"};
  const std::map<std::string_view, long> cases{{"5", 5},  {"@784111807", 30}, {"0", 0},
                                               {"@5", 0}, {"off", 20},        {"@-1", 20}};
  for (const auto& [value, expected] : cases) {
    const auto freshness =
        freshness_of({.fields = {&own, 1}, .accel_expires = value}, false, {}, Time{}, kUnixNow);
    EXPECT_EQ(freshness ? (freshness->stale_at - Time{}) / 1s : 0, expected) << value;
  }
}

TEST(CacheVisit, OnlyTheOwnOriginIsOutdated) {
  EXPECT_EQ(own_target("/a?b#c", false, "x.test"), "/a?b");
  EXPECT_EQ(own_target("HTTP://X.test/a", false, "x.test"), "/a");
  EXPECT_EQ(own_target("http://x.test", false, "x.test"), "/");
  for (const char* other : {"https://x.test/a", "//x.test.org/a", "http://x.test:81/a"}) {
    EXPECT_FALSE(own_target(other, false, "x.test")) << other;
  }
}

// Visitors, an application whose pages show all that they may depend on, and a clock.
class World {
 public:
  explicit World(unsigned seed) : random_{seed} {}

  void step() {
    now_ += pick(400) * 1ms;
    const unsigned choice = pick(200);
    if (choice == 0) {
      store_.drop_pages();
      for (auto& [target, version] : versions_) ++version;
    } else if (choice < 5) {
      change(pick_from(kTargets));
    } else if (choice < 90 && !fills_.empty()) {
      const auto fill = std::next(fills_.begin(), pick(fills_.size()));
      if (pick(10) > 0) complete(*fill);
      fills_.erase(fill);
    } else {
      visit();
    }
    ASSERT_LE(store_.bytes(), kBytesMax);
  }

  void expect_nothing_left() {
    fills_.clear();
    store_.clear();
    EXPECT_EQ(store_.bytes() + store_.pages(), 0U);
  }

  unsigned hits = 0;
  [[nodiscard]] std::uint64_t evictions() const { return store_.evictions(); }

 private:
  static constexpr std::size_t kBytesMax = 48 * kKiB;
  static constexpr std::array kHosts{"a.test", "a.test:81"};
  static constexpr std::array kTargets{"/public",  "/public?2", "/silent", "/language",
                                       "/cookies", "/private",  "/sets"};

  struct Visitor {
    std::vector<Field> fields;
    std::string_view login;  // The application shows it on every page.
    std::string_view cart;   // It shows this unless it has said that a page is for all.
    std::string_view language;
    std::string_view link_host;
  };

  struct Text final : Store::Content {
    std::string text;
    Time useless_at;
  };

  struct Pending {
    RequestHead request;
    bool is_anonymous = false;
    std::string text;
    std::optional<Store::Ticket> ticket;
  };

  unsigned pick(std::size_t count) { return static_cast<unsigned>(random_() % count); }
  const char* pick_from(const auto& list) { return list[pick(list.size())]; }

  const Visitor& pick_visitor() {
    static const std::vector<Visitor> kVisitors{
        {},
        {{{"Cookie", "_ga=1; _ga_X=2;"}}},
        {{{"Cookie", "cart=1"}}, "", "1"},
        {{{"Cookie", "_ga=1"}, {"cookie", "cart=2"}}, "", "2"},
        {{{"Cookie", "PHPSESSID=ann"}}, "ann"},
        {{{"Cookie", "_ga=1"}, {"COOKIE", "a=b;\tQ.sid=bob"}}, "bob"},
        {{{"Cookie", "Q[sid=cy"}}, "cy"},
        {{{"authorization", "Basic di"}}, "di"},
        {{{"Accept-Language", "de"}}, "", "", "de"},
        {{{"Accept-Language", "de"}, {"Accept-Language", "fr"}}, "", "", "de, fr"},
        {{{"Accept-Language", ""}}, "", "", "(empty)"},
        {{{"x-forwarded-host", "b.test"}}, "", "", "", "b.test"},
        {{{"Forwarded", "for=1.2.3.4;host=c.test"}}, "", "", "", "c.test"}};
    return kVisitors[pick(kVisitors.size())];
  }

  std::string render(const Visitor& visitor, const RequestHead& request, bool secure) {
    const std::string_view target = request.target;
    std::string text = std::to_string(versions_[target]) + (secure ? "s" : "");
    const auto show = [&](std::string_view part) { text.append("|").append(part); };
    for (const auto part : {request.host, target, visitor.login, visitor.link_host}) show(part);
    if (target == "/language") return text.append(visitor.language);
    if (!target.starts_with("/public")) show(visitor.cart);
    if (target == "/private" || target == "/sets") show(std::to_string(random_()));
    return text;
  }

  static std::vector<Field> fields_of(std::string_view target) {
    if (target == "/silent") return {};
    std::vector<Field> fields{{"Cache-Control", "max-age=20"}};
    if (target == "/language")
      fields.assign({fields[0], {"Vary", "A"}, {"Vary", "b, accept-LANGUAGE"}});
    if (target == "/cookies") fields.push_back({"Vary", "Cookie"});
    if (target == "/private") fields.push_back({"Cache-Control", "private"});
    if (target == "/sets") fields.push_back({"set-cookie", "a=b"});
    return fields;
  }

  void change(std::string_view target) {
    ++versions_[target];
    for (const char* host : kHosts) {
      purges_.apply({Purge::Kind::kUrl, std::string{"http://"}.append(host).append(target)});
    }
  }

  void visit() {
    const Visitor& visitor = pick_visitor();
    const RequestHead request{.method = "GET",
                              .target = pick_from(kTargets),
                              .host = pick_from(kHosts),
                              .fields = visitor.fields};
    const Cacheability cacheability = cacheability_of(request, kSkipped, kIgnored);
    ASSERT_EQ(cacheability == Cacheability::kBypass, !visitor.login.empty());
    if (cacheability == Cacheability::kBypass) return;

    const Visit asked{request, pick(2) == 0, cacheability == Cacheability::kAnonymous};
    const std::string own_page = render(visitor, request, asked.secure);
    if (const auto* found = static_cast<Text*>(store_.find(asked, now_).content)) {
      ++hits;
      ASSERT_EQ(found->text, own_page);
      ASSERT_LT(now_, found->useless_at);
      return;
    }
    Pending& fill = fills_.emplace_back();
    fill.request = request;
    fill.is_anonymous = asked.is_anonymous;
    fill.text = own_page;
    fill.ticket.emplace(store_, Visit{fill.request, asked.secure, asked.is_anonymous});
    if (!fill.ticket->reserve(pick(2000))) fills_.pop_back();
  }

  void complete(Pending& fill) {
    const std::vector<Field> fields = fields_of(fill.request.target);
    const auto freshness =
        freshness_of({.fields = fields}, fill.is_anonymous, kDefaults, now_, kUnixNow);
    if (!freshness) return fill.ticket->refuse(now_);
    auto content = std::make_unique<Text>();
    content->text = fill.text;
    content->useless_at = now_ + (fields.empty() ? 10s : 23s);
    fill.ticket->keep(*freshness, std::move(content), pick(2000));
  }

  std::mt19937 random_;
  Time now_;
  PurgeTable purges_{};
  Store store_{kBytesMax, purges_};
  std::list<Pending> fills_;
  std::map<std::string_view, unsigned> versions_;
};

TEST(CacheStore, EveryVisitorGetsThePageThatTheApplicationWouldMakeForThem) {
  std::uint64_t hits = 0;
  std::uint64_t evictions = 0;
  for (unsigned seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    World world{seed};
    for (int step = 0; step < 3000; ++step) ASSERT_NO_FATAL_FAILURE(world.step());
    hits += world.hits;
    evictions += world.evictions();
    world.expect_nothing_left();
  }
  EXPECT_GT(hits, 1000U);
  EXPECT_GT(evictions, 100U);
}

TEST(CacheStore, GivesUpTheLeastRecentPageFirstAndRefusalsLast) {
  Store store{kMiB, kNoPurges};
  const RequestHead first{.method = "GET", .target = "/1"};
  const RequestHead second{.method = "GET", .target = "/2"};
  const RequestHead refused{.method = "GET", .target = "/3"};
  const auto state_of = [&](const RequestHead& request) { return store.find({request}, {}).state; };
  Store::Ticket{store, {refused}}.refuse({});
  for (const RequestHead* request : {&first, &second}) {
    Store::Ticket ticket{store, {*request}};
    ASSERT_TRUE(ticket.keep({{}, kNever, kNever}, std::make_unique<Store::Content>(), 100));
  }

  EXPECT_EQ(state_of(first), Store::State::kFresh);
  EXPECT_TRUE(store.evict_one());
  EXPECT_EQ(state_of(second), Store::State::kMissing);
  EXPECT_EQ(state_of(first), Store::State::kFresh);
  EXPECT_TRUE(store.evict_one());
  EXPECT_EQ(state_of(refused), Store::State::kRefused);
  EXPECT_TRUE(store.evict_one());
  EXPECT_EQ(store.bytes(), 0);
  EXPECT_EQ(store.evictions(), 2);
  EXPECT_FALSE(store.evict_one());
}

TEST(CacheStore, NobodyWaitsForAPageThatWasRefusedHoweverLongAgo) {
  Store store{kMiB, kNoPurges};
  const RequestHead request{.method = "GET", .target = "/"};
  Store::Ticket{store, {request}}.refuse({});
  store.drop_pages();
  EXPECT_EQ(store.find({request}, {}).state, Store::State::kRefused);
  EXPECT_EQ(store.find({request}, Time{} + 24h).state, Store::State::kDoubtful);
}

TEST(CacheStore, AFillInProgressIsNotGivenUp) {
  Store store{kMiB, kNoPurges};
  const RequestHead request{.method = "GET", .target = "/"};
  Store::Ticket ticket{store, {request}};
  ASSERT_TRUE(ticket.reserve(kKiB));
  EXPECT_FALSE(store.evict_one());
  EXPECT_EQ(store.bytes(), kKiB);
}

TEST(CacheStore, FillsInProgressCountAgainstTheBound) {
  Store store{4 * kKiB, kNoPurges};
  const RequestHead request{.method = "GET", .target = "/"};
  std::list<Store::Ticket> tickets;
  const auto reserve = [&](std::size_t bytes) {
    return tickets.emplace_back(store, Visit{request}).reserve(bytes);
  };
  EXPECT_FALSE(reserve(kKiB + 1));
  for (int fill = 0; fill < 4; ++fill) EXPECT_TRUE(reserve(kKiB));
  EXPECT_FALSE(reserve(1));
  tickets.clear();
  EXPECT_TRUE(reserve(kKiB));
}

}  // namespace
}  // namespace velocity::cache
