#include "core/routing/decision.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

#include "core/base/text.h"
#include "core/http/path.h"
#include "core/http/syntax.h"
#include "core/settings/assignments.h"

namespace velocity {
namespace {

class Deciding : public testing::Test, private FileLookup {
 protected:
  // Returns the error, if any.
  std::string try_settings(const std::string& json) {
    std::vector<std::string> warnings;
    scopes = {};
    const auto assignments = settings::from_json(json, "/v.json", warnings).value();
    for (const auto& each : assignments) {
      if (auto done = each.setting->assign(each.value, "/", scopes); !done) {
        return done.error().message;
      }
    }
    return "";
  }
  void set(const std::string& json) { ASSERT_EQ(try_settings(json), ""); }
  void set_rules(const std::string& rules) { set(R"({"W.rules": [)" + rules + "]}"); }

  Decision decide(std::string_view target) {
    EXPECT_TRUE(normalise_path(target, path_)) << target;
    return decider_.decide({path_, target, host, client, secure});
  }
  // "/a.php|/path/info|query", "file /a.css", "301 /location" or "403".
  std::string outcome(std::string_view target) {
    const Decision decision = decide(target);
    if (const auto* script = std::get_if<route::Script>(&decision.route)) {
      return fmt::format("{}|{}|{}", script->name, script->path_info, decision.query.value_or("-"));
    }
    if (const auto* file = std::get_if<route::File>(&decision.route)) {
      return fmt::format("file {}", file->path);
    }
    if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
      return fmt::format("{} {}", redirect->status, redirect->location);
    }
    return std::to_string(std::get<route::Status>(decision.route).code);
  }
  void expect(std::initializer_list<std::pair<std::string, std::string_view>> cases) {
    for (const auto& [target, expected] : cases) EXPECT_EQ(outcome(target), expected) << target;
  }

  settings::Scopes scopes;
  std::set<std::string, std::less<>> files{"/index.php",      "/api.php",    "/a.css",
                                           "/up/index.php",   "/up/x.php",   "/up/x.jpg",
                                           "/doc/index.html", "/up/a\nb.php"};
  std::string host = "Example.COM:8080";
  std::string client = "192.0.2.1";
  bool secure = false;

 private:
  FileKind kind_of(std::string_view path) override {
    if (path == "/busy") return FileKind::kUnavailable;
    if (files.contains(path)) return FileKind::kFile;
    return path == "/up" || path == "/doc" ? FileKind::kDirectory : FileKind::kMissing;
  }

  std::string path_;
  Decider decider_{scopes.site, *this};
};

TEST_F(Deciding, ARefusalHoldsForEveryWayToTheFile) {
  set_rules(R"j({"path": "\\.jpg$", "stop": true}, {"path": "^/up/.*\\.php$", "status": 403},
                {"path": "^/old/(.*)", "rewrite": "/up/$1"},
                {"path": "^/run/(.*)", "script": "/up/$1.php"},
                {"path": "^/chosen$", "rewrite": "/up/x.php"})j");
  for (const char* target :
       {"/up/x.php", "/up/x.php/", "/up/x.php/a.jpg", "/up/x.php/%0a", "/up/", "/%75p%2fx%2Ephp",
        "//up/./x.php", "/up/a%0ab.php", "/old/x.php", "/old/", "/run/x"}) {
    EXPECT_EQ(outcome(target), "403") << target;
  }
  expect({{"/up/x.jpg", "file /up/x.jpg"}, {"/chosen", "/up/x.php||"}});
}

TEST_F(Deciding, APasswordOrALimitHoldsOnceForEveryWayToTheFile) {
  set_rules(R"j({"path": "^/old/(.*)", "rewrite": "/up/$1"}, {"path": "^/hook$", "stop": true},
                {"path": "\\.php$", "limit": {"rate": 1}})j");
  const auto limits = [this](std::string_view target) {
    return std::ranges::count_if(decide(target).applied,
                                 [](const Rule* rule) { return rule->limit.has_value(); });
  };
  for (const char* target : {"/up/x.php", "/up/x.php/a", "/up/", "/old/x.php", "/old/", "/",
                             "/missing", "/index.php/a.php"}) {
    EXPECT_EQ(limits(target), 1) << target;
  }
  for (const char* target : {"/a.css", "/old/x.jpg", "/hook"})
    EXPECT_EQ(limits(target), 0) << target;
}

TEST_F(Deciding, ValuesThatDisagreeGainNoExemption) {
  set_rules(R"({"query": {"a": "^1$"}, "stop": true}, {"status": 403})");
  expect({{"/a.css?a=1", "file /a.css"},
          {"/a.css?a=1&a[]=%31", "file /a.css"},
          {"/a.css?a=1&a=2", "403"},
          {"/a.css?a=2&a=1", "403"},
          {"/a.css?a=%1", "403"}});
}

TEST_F(Deciding, AValueThatBacktracksTooMuchGetsNoFurther) {
  set_rules(R"({"query": {"a": "^(a+)+$"}, "status": 403})");
  expect({{"/?a=" + std::string(60, 'a') + 'b', "500"}});
}

TEST_F(Deciding, AnAliasTakesItsPrefixFromThePath) {
  for (const char* path : {"^/a.b/c", R"(^/a\\.b/c/)", "^/a.b/c(/|$)"}) {
    set_rules(fmt::format(R"({{"path": "{}", "alias": "/srv"}})", path));
    EXPECT_EQ(scopes.site.rules.front()->alias.value_or(Alias{}).prefix, "/a.b/c") << path;
  }
}

TEST_F(Deciding, ALineBreakIsAnOrdinaryCharacter) {
  set_rules(R"({"path": "^/ok$", "stop": true}, {"path": "^/.*k.*$", "status": 410})");
  expect({{"/ok", "/index.php||-"}, {"/ok%0a", "410"}, {"/%0a%0dk", "410"}});
}

TEST_F(Deciding, ASearchThatIsGivenUpLetsNothingThrough) {
  const std::string path = '/' + std::string(40, 'a') + '!';
  set_rules(R"({"path": "^/(a+)+$", "status": 403})");
  expect({{path, "500"}, {"/aa", "403"}});
  set(R"({"W.frontControllers": {"^/(a+)+$": "api.php"}})");
  expect({{path, "500"}});
  set_rules(R"({"path": "^/(a|b)*$", "status": 403})");
  expect({{'/' + std::string(8000, 'a'), "403"}});
}

TEST_F(Deciding, AllConditionsMustHold) {
  set_rules(
      R"({"scheme": "https", "from": "10.0.0.0/8", "notFrom": ["10.1.0.0/16"], "status": 418})");
  client = "10.2.0.1";
  expect({{"/a.css", "file /a.css"}});
  secure = true;
  expect({{"/a.css", "418"}});
  for (const char* other : {"10.1.0.1", "::1"}) {
    client = other;
    expect({{"/a.css", "file /a.css"}});
  }
}

TEST_F(Deciding, MissingMeansThatThePathNamesNothing) {
  set_rules(R"({"missing": true, "status": 410})");
  expect({{"/none", "410"},
          {"/none.php/a", "410"},
          {"/a.css/", "410"},
          {"/busy", "503"},
          {"/a.css", "file /a.css"},
          {"/doc", "301 /doc/"},
          {"/", "/index.php||-"},
          {"/api.php/a", "/api.php|/a|-"}});
}

TEST_F(Deciding, RedirectsKeepTheQueryAndTheHost) {
  set_rules(R"j({"path": "^/a(.*)", "redirect": "https://$host$1"},
                {"path": "^/b(.*)", "redirect": "/$1", "status": 308},
                {"path": "^/c/(.*)", "redirect": "/s?q=$1#top"},
                {"path": "^/d(.*)", "redirect": "$1?"})j");
  expect({{"/a/x%20y?k=v", "301 https://example.com/x%20y?k=v"},
          {"/a@other.test", "301 https://example.com/@other.test"},
          {"/a", "301 https://example.com"},
          {"/b/other.test", "308 /other.test"},
          {"/b%5cother.test%0d%0a%3f", "308 /%5Cother.test%0D%0A%3F"},
          {"/b../x", "400"},
          {"/b" + std::string(20000, '|'), "414"},
          {"/c/1&admin=1%23?k", "301 /s?q=1%26admin%3D1%23&k#top"},
          {"/dhttp:x?k", "301 /http:x"},
          {"/d", "301 /"}});
}

TEST_F(Deciding, RewritesRouteAnotherPath) {
  set_rules(R"j({"path": "^/q/(.*)", "rewrite": "api.php?q=$1&h=$host"},
                {"path": "^/p(/.*)", "rewrite": "/api.php$1"},
                {"path": "^/f(.*)", "rewrite": "/doc/$1"},
                {"path": "^/s/(\\w+)(x)?", "script": "$1$2.php?"},
                {"path": "^/dir", "rewrite": "/doc"})j");
  expect({{"/q/a+b?k=v", "/api.php||q=a%2Bb&h=example.com&k=v"},
          {"/p/%252e%252e/%3f?k", "/api.php|/%2e%2e/?|k"},
          {"/f", "file /doc/index.html"},
          {"/f../api.php", "400"},
          {"/f.env", "403"},
          {"/s/api/more?k", "/api.php||"},
          {"/s/none", "404"},
          {"/dir?k", "301 /doc/?k"}});
}

TEST_F(Deciding, NoPathEscapesItsPlaceInATarget) {
  set_rules(R"j({"path": "^/r(.*)", "redirect": "$1?v=$1"},
                {"path": "^/h(.*)", "redirect": "https://own.test$1?v=$1"})j");
  constexpr std::array kParts{"/", "%5c", "@", ":",   "a.", "%0d%0a", "%3f",
                              "&", "%23", "=", "%25", "x",  "%09",    "$1"};
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random{seed};
    std::string tail;
    for (auto parts = 1 + random() % 6; parts > 0; --parts)
      tail += kParts.at(random() % kParts.size());
    const std::string own = outcome("/r" + tail).substr(4);
    const std::string absolute = outcome("/h" + tail).substr(4);
    ASSERT_TRUE(own.starts_with('/') && !own.starts_with("//")) << own;
    ASSERT_TRUE(absolute.starts_with("https://own.test/")) << absolute;
    for (std::string_view url : {std::string_view{own}, std::string_view{absolute}}) {
      ASSERT_TRUE(std::ranges::none_of(url, [](char c) { return is_control(c) || c == '\\'; }));
      ASSERT_EQ(take_until(url, '?').find('#'), std::string_view::npos) << tail;
      ASSERT_EQ(url.find_first_of("?&#=", 2), std::string_view::npos) << tail;
    }
  }
}

TEST_F(Deciding, ActionsAddUpUntilTheListEnds) {
  set_rules(R"({"path": "^/a", "timeout": 0, "log": false}, {"path": "css", "stop": true},
               {"timeout": 5, "cache": false})");
  const Decision stopped = decide("/a.css");
  EXPECT_TRUE(stopped.cache && !stopped.log);
  EXPECT_EQ(stopped.rule->origin, "rule 2");
  const Decision both = decide("/api.php");
  EXPECT_EQ(both.timeout, Duration::zero());
  EXPECT_TRUE(!both.cache && both.rule == nullptr);
  EXPECT_EQ(both.applied.size(), 2U);
}

TEST_F(Deciding, APageThatTheAddressPicksIsNotCached) {
  set_rules(R"({"notFrom": "10.0.0.0/8", "script": "api.php"})");
  EXPECT_FALSE(decide("/").cache);
  client = "10.0.0.1";
  EXPECT_TRUE(decide("/").cache);
}

TEST_F(Deciding, FrontControllersComeInOrderAndThenTheFallback) {
  set(R"({"W.frontControllers": {"^/api/v0": "gone.php", "^/api/": "api.php", "v1": "up/x.php"},
          "W.fallback": "doc/index.html"})");
  expect({{"/api/v0", "/api.php||-"},
          {"/api/v1", "/api.php||-"},
          {"/v1", "/up/x.php||-"},
          {"/else", "/index.php||-"}});
  files.erase("/index.php");
  expect({{"/else", "file /doc/index.html"}, {"/.env", "403"}, {"/gone.php", "404"}});
}

TEST_F(Deciding, WhatIsNotExposedGoesToTheFrontController) {
  set(R"j({"W.scripts": ["api.php"], "Q.web.static.paths": ["^/doc/"],
          "W.rules": [{"path": "^/own$", "rewrite": "/a.css"},
                      {"path": "^/via/(.*)", "rewrite": "/$1"}]})j");
  for (const char* target : {"/up/x.php", "/up/x.php/a", "/none.php", "/up/", "/up", "/a.css"}) {
    EXPECT_EQ(outcome(target), "/index.php||-") << target;
  }
  expect({{"/api.php/a", "/api.php|/a|-"},
          {"/doc", "301 /doc/"},
          {"/doc/", "file /doc/index.html"},
          {"/own", "file /a.css"},
          {"/via/a.css", "/index.php||"}});
}

TEST_F(Deciding, AWrongRuleIsNamedWithItsKeyAndValue) {
  constexpr auto kCases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {R"({"path": "(", "status": 403})", R"(path: "(" is not)"},
      {R"({"pth": "a", "status": 403})", R"("pth" is not one of the keys)"},
      {R"({"status": 99})", R"(status: "99" is not)"},
      {R"({"status": 302})", "status: 302 needs a redirect"},
      {R"({"status": 403, "redirect": "/"})", "status: 403 is not"},
      {R"({"status": 403, "rewrite": "/"})", "it has several"},
      {R"({"path": "a"})", R"({"path": "a"} has no action)"},
      {R"({"from": [], "stop": true})", "from: [] is not"},
      {R"({"notFrom": "10.0.0.0/33", "status": 403})", R"(notFrom: "10.0.0.0/33" is not)"},
      {R"({"scheme": "ftp", "status": 403})", R"(scheme: "ftp" is not)"},
      {R"({"cache": true})", "cache: true is not"},
      {R"({"method": "GET POST", "status": 403})", R"(method: "GET POST" is not)"},
      {R"({"query": "a=b", "status": 403})", R"(query: "a=b" is not a map)"},
      {R"({"notCookie": {}, "status": 403})", "notCookie: {} is not a map"},
      {R"({"header": {"A B": true}, "status": 403})", R"(header: "A B" is not a name)"},
      {R"({"cookie": {"a": "("}, "status": 403})", R"(cookie: a: "(" is not)"},
      {R"({"auth": {"realm": "a"}})", "auth: file: missing"},
      {R"({"auth": {"file": "a", "realm": "a\nb"}})", "auth: realm: it is not one line"},
      {R"({"auth": {"file": "a", "users": []}})", "auth: users: [] is not"},
      {R"({"limit": {"burst": 5}})", "limit: rate: missing"},
      {R"({"limit": {"rate": 0}})", R"(limit: rate: "0" is not)"},
      {R"({"limit": {"rate": 1, "burst": 0}})", R"(limit: burst: "0" is not)"},
      {R"({"alias": "/a"})", "alias: it needs a path that is a plain prefix"},
      {R"({"path": "^/", "alias": "/a"})", "alias: it needs a path"},
      {R"({"path": "/a/", "alias": "/a"})", "alias: it needs a path"},
      {R"({"path": "^/a/../", "alias": "/a"})", "alias: it needs a path"},
      {R"j({"path": "^/a/(.*)", "alias": "/a/$1"})j", "alias: it needs a path"},
      {R"({"path": "^/a/", "from": "::1", "alias": "/a"})", "alias: it takes no condition"},
      {R"({"timeout": -1})", R"(timeout: "-1" is not)"},
      {R"({"rewrite": "/$1"})", R"(rewrite: "/$1" uses $1)"},
      {R"({"rewrite": "/$uri"})", R"(rewrite: "/$uri" has an unknown variable)"},
      {R"({"rewrite": "/a b"})", R"(rewrite: "/a b" is not a URL)"},
      {R"({"rewrite": ""})", R"(rewrite: "" is not a URL)"},
      {R"({"rewrite": "../a"})", R"(rewrite: "../a" has a ..)"},
      {R"({"rewrite": "http://a.test/"})", R"(rewrite: "http://a.test/" is not a path)"},
      {R"({"script": "a.html"})", R"(script: "a.html" is not a .php file)"},
      {R"({"redirect": "a.test"})", R"(redirect: "a.test" is neither)"},
      {R"j({"path": "(a)", "redirect": "https://$1.test/"})j",
       R"(redirect: "https://$1.test/" is)"},
      {R"({"headers": {"A B": "c"}})", R"(headers: "A B" is not)"},
      {R"({"headers": {"A": "b\r\nC: d"}})", "headers: A: "},
      {R"({"headers": {"content-length": 1}})", "headers: content-length: the server sets"},
  });
  for (const auto& [rule, message] : kCases) {
    const std::string error =
        try_settings(fmt::format(R"({{"W.rules": [{{"log": false}}, {}]}})", rule));
    EXPECT_TRUE(error.starts_with(fmt::format("rule 2: {}", message))) << rule << ": " << error;
  }
}

TEST_F(Deciding, OtherWrongValuesAreRefused) {
  for (const char* json :
       {R"({"W.scripts": []})", R"({"W.scripts": ["a.html"]})", R"({"W.fallback": "../a"})",
        R"({"W.frontControllers": {"(": "a.php"}})", R"({"W.hsts": true})", R"({"W.hsts": "long"})",
        R"({"W.errorPages": {"200": "a.html"}})", R"({"W.errorPages": {"404": "a.php"}})",
        R"({"W.errorPages": {"404": "../a"}})", R"({"W.errorPages": {"404": "a", "403,404": "b"}})",
        R"({"W.hsts": {"preload": true}})", R"({"W.headers": {"A": 1, "a": 2}})"}) {
    EXPECT_NE(try_settings(json), "") << json;
  }
}

TEST_F(Deciding, HstsTakesSecondsAMapOrText) {
  for (const auto& [value, field] : std::to_array<std::pair<std::string, std::string_view>>({
           {"300", "max-age=300"},
           {"0", ""},
           {"false", ""},
           {R"("max-age=0")", "max-age=0"},
           {R"({"maxAge": 9, "enabled": false})", ""},
           {R"({"maxAge": 9, "includeSubDomains": true, "preload": 1})",
            "max-age=9; includeSubDomains; preload"},
       })) {
    set(R"({"W.hsts": )" + value + "}");
    EXPECT_EQ(scopes.site.hsts, field) << value;
  }
}

}  // namespace
}  // namespace velocity
