#include <sys/stat.h>

#include "loading.h"

namespace velocity::settings {
namespace {

class HostsDir : public Load {
 protected:
  void SetUp() override {
    Load::SetUp();
    std::filesystem::create_directory(home + "/hosts");
    config(R"({"W.hostsDir": "../hosts"})");
  }

  void add(const std::string& name, std::string_view text = R"({"root": "/srv"})") const {
    write("hosts/" + name, text);
  }
  Lines names() {
    Lines found;
    for (const ApplicationSettings& each : loaded().applications) found.push_back(each.name);
    return found;
  }
};

TEST_F(HostsDir, FilesFollowTheMapInTheOrderOfTheirNames) {
  EXPECT_EQ(names(), Lines{"default"});
  config(R"({"W": {"hostsDir": "../hosts", "hosts": {"z.test": {"root": "/z"}}}})");
  for (const char* name : {"b.test.json", "*.c.test.json", "a.test.json"}) add(name);
  EXPECT_EQ(names(), (Lines{"default", "z.test", "*.c.test", "a.test", "b.test"}));
}

TEST_F(HostsDir, AFileAsPeopleSaveItReadsLikeACleanOne) {
  add("Shop.TEST.JSON",
      "\xEF\xBB\xBF{\r\n // Moved.\r\n \"Root\": \"shop\",\r\n \"PHP\": {\"Values\": {\"a\": "
      "1}}}\r\n");
  const ApplicationSettings shop = loaded().applications.at(1);
  EXPECT_EQ(shop.name, "shop.test");
  EXPECT_EQ(shorten(shop.root), "~/etc/../hosts/shop");
  EXPECT_EQ(shop.php_values, (Map{{"a", "1"}}));
  EXPECT_EQ(shorten(shop.origin_of("Q.webserver.root").place),
            "~/etc/../hosts/Shop.TEST.JSON: root");
  EXPECT_EQ(warnings, Lines{});
}

TEST_F(HostsDir, ALinkGivesTheNameAndTheBaseOfPaths) {
  write("etc/available.json", R"({"root": "shop"})");
  std::filesystem::create_symlink("../etc/available.json", home + "/hosts/a.test.json");
  EXPECT_EQ(names(), (Lines{"default", "a.test"}));
  EXPECT_EQ(shorten(loaded().applications.at(1).root), "~/etc/../hosts/shop");

  std::filesystem::remove(home + "/etc/available.json");
  EXPECT_EQ(error(), "cannot read ~/etc/../hosts/a.test.json: No such file or directory");
}

TEST_F(HostsDir, LeftoversAreSkippedInSilence) {
  for (const char* name : {"a.test.json~", "a.test.json.bak", "a.test.JSON.dpkg-old", "README.md",
                           ".a.test.json.swp", "#a.test.json#", "._a.test.json", ".gitkeep"}) {
    add(name, "not JSON");
  }
  std::filesystem::create_symlink("me@here.1", home + "/hosts/.#a.test.json");
  EXPECT_EQ(names(), Lines{"default"});
  EXPECT_EQ(warnings, Lines{});
}

TEST_F(HostsDir, AnyOtherFileGetsAWarning) {
  add("a.test.conf");
  EXPECT_EQ(names(), Lines{"default"});
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_EQ(shorten(warnings[0]),
            "~/etc/../hosts/a.test.conf is ignored: a host's file is named NAME.json");
}

TEST_F(HostsDir, ANameThatIsGivenTwiceIsRefusedWithBothPlaces) {
  add("a.test.json");
  add("b.test.json", R"({"aliases": ["A.test"]})");
  EXPECT_EQ(error(),
            "the host a.test is named twice; keep one: in ~/etc/../hosts/a.test.json, or in "
            "~/etc/../hosts/b.test.json");
  config(R"({"W": {"hostsDir": "../hosts", "hosts": {"A.TEST": {}}}})");
  EXPECT_EQ(error(),
            "the host a.test is named twice; keep one: in Q.webserver.hosts in ~/etc/v.json: "
            "a.test, or in ~/etc/../hosts/a.test.json");
}

TEST_F(HostsDir, ABrokenFileIsNamedWithTheCause) {
  for (const auto& [text, cause] : Map{
           {"", " is not valid JSON: parse error at line 1"},
           {"3", R"(: "3" is not a map of settings, such as root)"},
           {std::string("\xFF\xFE{\0}\0", 6), " holds NUL bytes"},
           {R"({"port": 1})", ": port: it holds for the whole server"},
           {R"({"root": "/a", "debug": 7})", R"(: debug: "7" is not true or false)"},
       }) {
    add("a.test.json", text);
    EXPECT_TRUE(error().starts_with("~/etc/../hosts/a.test.json" + cause)) << error();
  }
  add("a copy.json");
  EXPECT_TRUE(error().starts_with(R"(~/etc/../hosts/a copy.json: "a copy" is not a host name)"));
}

TEST_F(HostsDir, APipeIsNotOpened) {
  ASSERT_EQ(::mkfifo((home + "/hosts/a.test.json").c_str(), 0600), 0);
  EXPECT_EQ(error(), "cannot read ~/etc/../hosts/a.test.json: it is not a file");
}

}  // namespace
}  // namespace velocity::settings
