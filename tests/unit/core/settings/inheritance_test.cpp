#include "core/settings/inheritance.h"

#include <set>

#include "core/settings/hosts.h"
#include "loading.h"

namespace velocity::settings {
namespace {

using namespace std::chrono_literals;

class Inheritance : public Load {
 protected:
  void SetUp() override {
    Load::SetUp();
    write("etc/a.php", "");
  }

  // Both are the insides of maps.
  void configure(const std::string& top, const std::string& hosts) {
    config(fmt::format(R"({{{}{}"W.hosts": {{{}}}}})", top, top.empty() ? "" : ",", hosts));
  }
  std::vector<ApplicationSettings> applications(const std::string& top, const std::string& hosts) {
    configure(top, hosts);
    return loaded().applications;
  }
  std::string refusal(const std::string& top, const std::string& hosts) {
    configure(top, hosts);
    return error();
  }
  void remove_top_root() const { std::filesystem::remove(home + "/public"); }

  static Lines rule_origins(const SiteSettings& site) {
    Lines origins;
    for (const auto& rule : site.rules) origins.push_back(rule->origin);
    return origins;
  }
};

TEST_F(Inheritance, OnlyAHostWithARootIsAnApplication) {
  const auto all = applications("", R"("Shop.Test.": {"root": "/shop", "aliases": ["*.shop.test"]},
                                       "plain.test": {})");
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].name, "default");
  EXPECT_FALSE(all[0].is_host());
  EXPECT_EQ(all[0].hosts.at(0).names, Lines{"plain.test"});
  EXPECT_EQ(all[0].sites.size(), 1);
  EXPECT_EQ(all[1].name, "shop.test");
  EXPECT_TRUE(all[1].is_host());
  EXPECT_EQ(all[1].root, "/shop");
  EXPECT_EQ(all[1].hosts.at(0).names, (Lines{"shop.test", "*.shop.test"}));
}

TEST_F(Inheritance, TheTopLevelGivesWayToAHostOfItsName) {
  const auto all = applications("", R"("default": {"root": "/a"}, "default_": {})");
  EXPECT_EQ(all.at(0).name, "default__");
  EXPECT_EQ(all.at(1).name, "default");
}

TEST_F(Inheritance, AValueIsReplacedAndAMapOfValuesIsMerged) {
  const auto all = applications(
      R"("W": {"workers": 3, "requestTimeout": 9, "env": {"A": 1, "B": 1}, "headers": {"X": 1}})",
      R"("a.test": {"root": "/a", "workers": 5, "env": {"B": 2}, "headers": {"Y": 2}},
         "b.test": {"root": "/b"})");
  const ApplicationSettings& own = all.at(1);
  EXPECT_EQ(own.workers, 5U);
  EXPECT_EQ(own.request_timeout, 9s);
  EXPECT_EQ(own.env, (Map{{"A", "1"}, {"B", "2"}}));
  ASSERT_EQ(own.sites[0].headers.size(), 1);
  EXPECT_EQ(own.sites[0].headers[0].name, "Y");
  for (const std::size_t other : {0, 2}) {
    EXPECT_EQ(all.at(other).workers, 3U);
    EXPECT_EQ(all.at(other).env, (Map{{"A", "1"}, {"B", "1"}}));
    EXPECT_EQ(all.at(other).sites[0].headers.at(0).name, "X");
  }
}

TEST_F(Inheritance, AHostWinsOverAFlagAndEachValueKnowsItsPlace) {
  flag("--workers", "3");
  const auto all =
      applications("", R"("a.test": {"root": "/a", "WORKERS": 5}, "b.test": {"root": "/b"})");
  EXPECT_EQ(all.at(1).workers, 5U);
  EXPECT_EQ(shorten(all.at(1).origin_of("Q.webserver.workers").place),
            "Q.webserver.hosts in ~/etc/v.json: a.test: workers");
  EXPECT_EQ(all.at(2).origin_of("Q.webserver.workers").place, "--workers");
}

TEST_F(Inheritance, WhatNamesOneApplicationsFilesOrRunsOnceIsNotInherited) {
  const auto all = applications(
      R"("W": {"preset": "symfony", "frontControllers": {"^/a": "a.php"}, "fallback": "a.html",
               "scripts": ["a.php"], "writable": ["/w"]},
         "Q": {"web": {"static.paths": ["^/a"], "appCache.dir": "/c"},
               "jobs": {"j": {"script": "a.php"}},
               "scheduler": {"t": {"script": "a.php", "every": 5}}})",
      R"("a.test": {"root": "/a"})");
  const auto count_set = [](const ApplicationSettings& application) {
    const Scopes scopes{.application = application, .site = application.sites.at(0)};
    return std::ranges::count_if(all_settings(), [&](const Setting* setting) {
      return setting->key != "W.root" &&
             (application.is_set(setting->name()) || setting->show(scopes) != setting->show({}));
    });
  };
  EXPECT_GE(count_set(all.at(0)), 9);
  EXPECT_EQ(count_set(all.at(1)), 0);
}

TEST_F(Inheritance, RulesGoFromTheTopLevelToTheHostToThePreset) {
  const auto all = applications(R"("W.rules": [{"log": false}])", R"(
      "a.test": {"root": "/a", "preset": "laravel", "rules": [{"status": 403}]},
      "b.test": {"root": "/b"}, "c.test": {"rules": [{"status": 410}]})");
  Lines origins = rule_origins(all.at(1).sites[0]);
  origins.resize(3);
  EXPECT_EQ(origins,
            (Lines{"rule 1", "rule 1 of the host a.test", "rule 1 of the preset laravel"}));
  EXPECT_EQ(rule_origins(all.at(2).sites[0]), Lines{"rule 1"});
  EXPECT_EQ(rule_origins(all[0].sites[0]), Lines{"rule 1"});
  EXPECT_EQ(rule_origins(all[0].sites.at(1)), (Lines{"rule 1", "rule 1 of the host c.test"}));
}

TEST_F(Inheritance, APresetStaysWithItsApplication) {
  const auto all = applications(R"("W.preset": "nextcloud")", R"(
      "a.test": {"root": "/a", "preset": "laravel"}, "b.test": {"root": "/b"},
      "c.test": {"root": "/c", "preset": "laravel"})");
  EXPECT_FALSE(all.at(0).env.empty());
  EXPECT_EQ(all[0].follow_symlinks.directories, Lines{});
  EXPECT_EQ(all.at(1).env, Map{});
  EXPECT_EQ(all[1].follow_symlinks.directories, Lines{"/a/../storage/app/public"});
  EXPECT_EQ(all.at(3).follow_symlinks.directories, Lines{"/c/../storage/app/public"});
  EXPECT_EQ(all[1].sites[0].rules, all[3].sites[0].rules) << "they share the very same ones";

  const ApplicationSettings& plain = all[2];
  EXPECT_EQ(plain.follow_symlinks.directories, Lines{});
  EXPECT_EQ(plain.sites[0].scripts, Lines{});
  EXPECT_EQ(rule_origins(plain.sites[0]), Lines{});
  EXPECT_EQ(plain.sites[0].cache_skip_cookies, SiteSettings{}.cache_skip_cookies);
}

TEST_F(Inheritance, AnInheritedValueWinsOverThePresetButCookiesAddUp) {
  const auto all = applications(R"("W.followSymlinks": false, "Q.web.cache.skip.cookies": ["my"])",
                                R"("a.test": {"root": "/a", "preset": "laravel"})");
  EXPECT_EQ(all.at(1).follow_symlinks.directories, Lines{});
  EXPECT_EQ(all[1].sites[0].cache_skip_cookies.at(0), "my");
  EXPECT_EQ(all[1].sites[0].cache_skip_cookies.at(1), "laravel_session");
}

TEST_F(Inheritance, AHostsLogDirectoryWinsOverTheTopLevelsPath) {
  const auto all = applications(R"("W.log.access": "/all.log")", R"(
      "a.test": {"root": "/a", "log": {"dir": "/logs"}}, "b.test": {"root": "/b"},
      "c.test": {"root": "/c", "log": {"access": "/c.log", "dir": "/logs"}})");
  EXPECT_EQ(all.at(1).access_log, std::nullopt);
  EXPECT_EQ(all.at(2).access_log, "/all.log");
  EXPECT_EQ(all.at(3).access_log, "/c.log");
}

TEST_F(Inheritance, AHealthPathAndACacheAreKnownToBeInherited) {
  const auto all = applications(R"("W.health.path": "/up", "Q.web.cache.dir": "/c")", R"(
      "a.test": {"root": "/a"},
      "b.test": {"root": "/b", "health.path": "none", "cache": {"memory": 8, "dir": "/d"}})");
  const auto inherits = [](const ApplicationSettings& each) {
    return std::tuple{each.inherits_health_path, each.inherits_cache_memory,
                      each.inherits_cache_dir};
  };
  EXPECT_EQ(inherits(all.at(0)), std::tuple(false, true, false));
  EXPECT_EQ(inherits(all.at(1)), std::tuple(true, true, true));
  EXPECT_EQ(inherits(all.at(2)), std::tuple(false, false, false));
  EXPECT_EQ(all[1].health_path, "/up");
  EXPECT_EQ(all[2].health_path, "");
}

TEST_F(Inheritance, AHostWithoutARootIsASiteOfTheTopLevel) {
  const auto all = applications(R"("W": {"fallback": "a.html", "env": {"A": 1}})", R"(
      "a.test": {"env": {"B": 2}}, "b.test": {"preset": "laravel"},
      "c.test": {"preset": "laravel"})");
  ASSERT_EQ(all.size(), 1);
  const ApplicationSettings& top = all[0];
  const SiteSettings& site = top.sites.at(top.hosts.at(0).site);
  EXPECT_EQ(site.fallback, "/a.html");
  EXPECT_EQ(site.variables, (Map{{"B", "2"}}));
  EXPECT_EQ(top.env, (Map{{"A", "1"}}));
  EXPECT_EQ(top.sites.at(top.hosts.at(1).site).scripts, Lines{"/index.php"});
  EXPECT_EQ(top.sites[0].scripts, Lines{});
  EXPECT_EQ(top.follow_symlinks.directories, Lines{home + "/public/../storage/app/public"});
}

TEST_F(Inheritance, ASitesPresetDoesNotUndoAVariableOfTheTopLevel) {
  const auto all = applications(R"("W.env": {"front_controller_active": "false"})",
                                R"("a.test": {"preset": "nextcloud"})");
  EXPECT_EQ(all.at(0).sites.at(1).variables, (Map{{"modHeadersAvailable", "true"}}));
}

TEST_F(Inheritance, WithoutATopLevelRootTheFirstHostTakesOverWhatRunsOnce) {
  remove_top_root();
  const std::string top = R"("W.writable": ["/w"], "Q.web.appCache.dir": "/c",
      "Q.jobs": {"j": {"script": "a.php"}}, "Q.scheduler": {"t": {"script": "a.php", "every": 5}})";
  const auto all = applications(top, R"(
      "b.test": {"root": "/b", "jobs": {"own": {"script": "a.php"}}}, "a.test": {"root": "/a"})");
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].name, "b.test");
  EXPECT_EQ(all[0].writable, (Lines{"/w", "/c"}));
  EXPECT_EQ(all[0].jobs.size(), 2);
  EXPECT_EQ(all[0].tasks.size(), 1);
  EXPECT_FALSE(all[0].inherits_health_path || all[0].inherits_cache_dir);
  EXPECT_TRUE(all[1].writable.empty() && all[1].jobs.empty() && all[1].tasks.empty());

  EXPECT_EQ(refusal(top, R"("b.test": {"root": "/b", "jobs": {"j": {"script": "a.php"}}})"),
            "Q.jobs: j belongs to the first host, which has one of that name");
  EXPECT_EQ(refusal("", R"("b.test": {"root": "/b"}, "a.test": {})"),
            "the host a.test has no root, and the server has none to lend it; name one, or "
            "--root=DIR");
}

TEST_F(Inheritance, AFileThatAHostLacksIsLeftToItsApplication) {
  const auto all = applications("", R"("a.test": {"root": "gone", "php": {"ini": "gone.ini"},
      "warmup": "gone.php", "jobs": {"j": {"script": "gone.php"}}})");
  EXPECT_EQ(all.at(1).php_ini, home + "/etc/gone.ini");
}

TEST_F(Inheritance, AWrongHostIsNamedWithTheCause) {
  for (const auto& [keys, cause] : Map{
           {R"("workers": 2)", "workers: only a host with a root of its own can set this"},
           {R"("root": "/a", "workers": 0)",
            R"(workers: "0" is not a whole number from 1 to 32768)"},
           {R"("wokers": 2)", "wokers: unknown, and the nearest is workers"},
           {R"("php.ini": "a", "PHP": {"ini": "b"})", "PHP.ini: set twice; keep one"},
           {R"("health": "/up")", R"(health: "/up" is not a map of settings, such as health.path)"},
           {R"("key": "a.key")", "it has a key but no cert"},
       }) {
    EXPECT_EQ(refusal("", R"("a.test": {)" + keys + "}"),
              "Q.webserver.hosts in ~/etc/v.json: a.test: " + cause);
  }
}

TEST_F(Inheritance, NoHostSetsWhatHoldsForTheServer) {
  for (const Setting* setting : all_settings()) {
    if (setting->scope != Scope::kServer || setting->key.empty()) continue;
    const std::string key{setting->host_key()};
    std::string nested = fmt::format(R"("{}": 1)", key);
    if (const std::size_t dot = key.find('.'); dot != std::string::npos) {
      nested = fmt::format(R"("{}": {{"{}": 1}})", key.substr(0, dot), key.substr(dot + 1));
    }
    EXPECT_EQ(refusal("", R"("a.test": {"root": "/a", )" + nested + "}"),
              fmt::format("Q.webserver.hosts in ~/etc/v.json: a.test: {}: it holds for the whole "
                          "server, so set it as {}",
                          key, setting->name()));
  }
}

TEST(HostKeys, EachMeansOneSetting) {
  std::set<std::string_view> keys{"aliases", "cert", "key"};
  for (const Setting* setting : all_settings()) {
    EXPECT_TRUE(setting->key.empty() || keys.insert(setting->host_key()).second) << setting->key;
  }
}

TEST(MakeApplications, NeedsARootAndALimitedNumberOfHosts) {
  EXPECT_EQ(make_applications({}).error().message, "no document root; name one with --root=DIR");
  EXPECT_EQ(make_applications({.hosts = std::vector<HostEntry>(kHostsMax + 1)}).error().message,
            "there are 10001 hosts, and at most 10000 are allowed");
}

}  // namespace
}  // namespace velocity::settings
