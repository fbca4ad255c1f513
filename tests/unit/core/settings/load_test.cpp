#include "loading.h"

namespace velocity::settings {
namespace {

using namespace std::chrono_literals;

TEST_F(Load, TheRootIsPublicElseWeb) {
  std::filesystem::create_directory(home + "/web");
  EXPECT_EQ(loaded().top_level.root, home + "/public");
  std::filesystem::remove(home + "/public");
  EXPECT_EQ(loaded().top_level.root, home + "/web");
  std::filesystem::remove(home + "/web");
  EXPECT_EQ(error(),
            "no document root: ~ has no public or web directory; name one with --root=DIR");
}

TEST_F(Load, AFlagWinsOverTheFileOverTheEnvironmentOverTheDefault) {
  const auto port_and_place = [&] {
    const Settings settings = loaded();
    return fmt::format("{} {}", settings.server.port,
                       shorten(settings.server.origin_of("Q.webserver.port").place));
  };
  invocation.environment["VELOCITY_PORT"] = "";
  EXPECT_EQ(port_and_place(), "8080 default");
  invocation.environment["VELOCITY_PORT"] = "1";
  EXPECT_EQ(port_and_place(), "1 VELOCITY_PORT");
  config(R"({"Q": {"webserver": {"port": 2}}})");
  EXPECT_EQ(port_and_place(), "2 Q.webserver.port in ~/etc/v.json");
  flag("--port", "3");
  EXPECT_EQ(port_and_place(), "3 --port");
}

TEST_F(Load, AWrongVariableCountsOnlyWhereItWins) {
  invocation.environment["VELOCITY_PORT"] = "tcp://x:80";
  EXPECT_EQ(error(), R"(VELOCITY_PORT: "tcp://x:80" is not a whole number from 0 to 65535)");
  flag("--port", "81");
  EXPECT_EQ(loaded().server.port, 81);
}

TEST_F(Load, MapsMergeNameByName) {
  config(R"({"W": {"php": {"values": {"a": 1.50, "b": false, "c": "file"}}, "env": {"X": true}}})");
  flag("--define", "c=x=y");
  flag("--define", "d");
  const Settings settings = loaded();
  EXPECT_EQ(settings.top_level.php_values,
            (Map{{"a", "1.50"}, {"b", "0"}, {"c", "x=y"}, {"d", "1"}}));
  EXPECT_EQ(settings.top_level.env, (Map{{"X", "true"}}));
}

TEST_F(Load, LinesSeparateItemsInAVariableButNotInAFlag) {
  invocation.environment["VELOCITY_DEFINE"] = "a=1\r\n\r\nb = 2\r\n";
  invocation.environment["VELOCITY_ROOT"] = "etc\r";
  flag("--define", "c=3\nd=4");
  EXPECT_EQ(loaded().top_level.php_values, (Map{{"a", "1"}, {"b", "2"}, {"c", "3\nd=4"}}));
  EXPECT_EQ(loaded().top_level.root, home + "/etc");
}

TEST_F(Load, RelativePathsCountFromWhereTheyWereWritten) {
  config(R"({"W": {"root": "../public/", "followSymlinks": ["./shared", "/srv//x"]}})");
  EXPECT_EQ(loaded().top_level.root, home + "/etc/../public");
  EXPECT_EQ(loaded().top_level.follow_symlinks.directories,
            (Lines{home + "/etc/shared", "/srv/x"}));
  std::filesystem::create_directory_symlink("public", home + "/current");
  flag("--root", "current");
  EXPECT_EQ(loaded().top_level.root, home + "/current");
}

TEST_F(Load, AFileAsPeopleSaveItReadsLikeACleanOne) {
  config(
      "\xEF\xBB\xBF\r\n{ // Tuned.\r\n\r\n \"q\": {\"WebServer\": {\"DEBUG\": \"On\",\r\n"
      "\"workers\": \"7\", \"keepalive.Timeout\": 0.25, \"port\": null, \"host\": \"[::1]\",\r\n"
      "\"env\": [], \"spool\": []}}}\r\n");
  const Settings settings = loaded();
  EXPECT_TRUE(settings.top_level.debug);
  EXPECT_EQ(settings.top_level.workers, 7U);
  EXPECT_EQ(settings.server.keep_alive_timeout, 250ms);
  EXPECT_EQ(settings.server.port, 8080);
  EXPECT_EQ(settings.server.host, "::1");
  EXPECT_EQ(warnings, Lines{});
}

TEST_F(Load, UnknownKeysAreRefusedWithTheNearestNames) {
  config(R"({"Q": {"webserver": {"wokers": 2, "keepAlve": {"max": 3}}}, "port": 1})");
  EXPECT_EQ(error(),
            "Q.webserver.wokers in ~/etc/v.json is unknown, and the nearest key is "
            "Q.webserver.workers; Q.webserver.keepAlve in ~/etc/v.json is unknown, and the nearest "
            "key is Q.webserver.keepAlive; port in ~/etc/v.json is unknown, and the nearest key is "
            "Q.webserver.port; correct or remove what is unknown");
}

TEST_F(Load, AWrongValueNamesFileKeyValueAndWhatIsAllowed) {
  struct Case {
    std::string_view key, value, complaint;
  };
  for (const auto& [key, value, complaint] : std::initializer_list<Case>{
           {"port", "65536", R"("65536" is not a whole number from 0 to 65535)"},
           {"port", "-1", R"("-1" is not a whole number from 0 to 65535)"},
           {"workers", "[1]", R"(["1"] is not a whole number from 1 to 32768)"},
           {"instances", "0", R"("0" is not a whole number from 1 to 256, or auto)"},
           {"debug", R"("maybe")", R"("maybe" is not true or false)"},
           {"host", R"("a.test")", R"("a.test" is not an IPv4 or IPv6 address)"},
           {"user", "false", "false is not a name or a number"},
           {"stopTimeout", R"("nan")", R"("nan" is not a number of seconds from 0 to 1000000000)"},
           {"stopTimeout", "1e99", R"("1e99" is not a number of seconds from 0 to 1000000000)"},
           {"root", R"("v.json")",
            R"("v.json" is not an existing directory: ~/etc/v.json is a file)"},
           {"php.ini", R"("x")",
            R"("x" is not an existing file: ~/etc/x: No such file or directory)"},
           {"env", R"({"A": {}})", "A: {} is not text, a number or a boolean"},
           {"env", R"({"A=": 1})", R"("A=" is not a name: one is needed, without blanks or "=")"},
           {"followSymlinks", "2", R"("2" is not true, false or a list of directories)"},
           {"timeout", "5", R"("5" is not a map of settings, such as Q.webserver.timeout.read)"},
           {"port", R"(1, "Port": 2)", R"(set twice, to "1" and to "2"; keep one)"},
       }) {
    config(fmt::format(R"({{"Q": {{"webserver": {{"{}": {}}}}}}})", key, value));
    EXPECT_EQ(error(), fmt::format("Q.webserver.{} in ~/etc/v.json: {}", key, complaint));
  }
}

TEST_F(Load, ABrokenFileNamesTheCause) {
  for (const auto& [text, cause] : Map{
           {"{\n\"W\": {\"port\": 1,}}", "is not valid JSON: parse error at line 2, column 17"},
           {"{", "unexpected end of input"},
           {"", "is not valid JSON: parse error at line 1, column 1"},
           {"[]", "must hold a map"},
           {std::string(100'000, '['), "nested more than 64 levels deep"},
           {std::string("\xFF\xFE{\0}\0", 6), "save it as UTF-8"},
           {R"({"W": {"user": "a\u0000b"}})", "is not a name or a number"},
       }) {
    config(text);
    EXPECT_NE(error().find(cause), std::string::npos) << error();
    EXPECT_NE(error().find("~/etc/v.json"), std::string::npos) << error();
  }
}

TEST_F(Load, TheUserComesFromTheFirstSourceThatHasOne) {
  config("{}");
  write("etc/envvars", "QBIX_RUN_USER=a\n");
  EXPECT_EQ(loaded().top_level.user, "a");
  write("etc/envvars", "\xEF\xBB\xBFVC_RUN_USER=b\r\nQBIX_RUN_USER=a\r\n");
  EXPECT_EQ(loaded().top_level.user, "b");
  EXPECT_EQ(shorten(loaded().top_level.origin_of("Q.webserver.user").place),
            "VC_RUN_USER in ~/etc/envvars");
  write("envvars", "VC_RUN_USER=c");
  flag("--conf-dir", ".");
  EXPECT_EQ(loaded().top_level.user, "c");
  for (const char* variable : {"QBIX_RUN_USER", "VC_RUN_USER", "VELOCITY_USER"}) {
    invocation.environment[variable] = variable;
    EXPECT_EQ(loaded().top_level.user, variable);
  }
  config(R"({"W": {"user": 33}})");
  EXPECT_EQ(loaded().top_level.user, "33");
}

TEST(Envvars, AreReadAndNeverRun) {
  EXPECT_EQ(
      parse_envvars("# A=0\n\nexport A=1 # one\r\n  B=\"two # 2\"\nC='$(id)'\nunset D\nE=#\n"),
      (Map{{"A", "1"}, {"B", "two # 2"}, {"C", "$(id)"}, {"E", ""}}));
}

TEST(Table, NamesAreUnique) {
  std::map<std::string, int> uses;
  for (const Setting* setting : all_settings()) {
    for (const std::string_view name : {setting->key, setting->flag, setting->short_flag}) {
      EXPECT_TRUE(name.empty() || ++uses[std::string{name}] == 1) << name;
    }
  }
}

TEST_F(Load, JobsAndTasks) {
  write("etc/a.php", "");
  config(R"({"Q": {
    "jobs": {"mail": {"Script": "a.php", "args": [" a b ", 3], "count": 2, "restartOn": [0, 12]}},
    "scheduler": {
      "off": null,
      "tidy": {"script": "a.php", "every": 300, "nice": -5, "grace": 2, "timeout": 0},
      "bill": {"script": "a.php", "times": ["23:59:30", "3:30", "03:30"], "weekdays": "Monday, SUN",
               "monthdays": [1, 31]}}}})");
  const Settings settings = loaded();
  ASSERT_EQ(settings.top_level.jobs.size(), 1);
  const JobSettings& mail = settings.top_level.jobs[0];
  EXPECT_EQ(mail.script.name, "mail");
  EXPECT_EQ(mail.script.path, home + "/etc/a.php");
  EXPECT_EQ(mail.script.arguments, (Lines{" a b ", "3"}));
  EXPECT_EQ(mail.count, 2);
  EXPECT_EQ(mail.restart_on, (std::vector{0, 12}));

  ASSERT_EQ(settings.top_level.tasks.size(), 2);
  const TaskSettings& tidy = settings.top_level.tasks[0];
  EXPECT_EQ(tidy.schedule.every, 300s);
  EXPECT_EQ(tidy.script.niceness, -5);
  EXPECT_EQ(tidy.script.grace, 2s);
  EXPECT_EQ(tidy.timeout, 0s);
  const Schedule& bill = settings.top_level.tasks[1].schedule;
  EXPECT_EQ(bill.times, (std::vector<std::chrono::seconds>{3h + 30min, 24h - 30s}));
  EXPECT_EQ(bill.weekdays, 0b11);
  EXPECT_EQ(bill.monthdays, 1U << 1 | 1U << 31);
}

TEST_F(Load, ABadJobOrTaskIsNamed) {
  write("etc/a.php", "");
  const auto expect = [this](std::string_view key, const std::string& entries,
                             std::string_view reason) {
    config(fmt::format(R"({{"{}": {{{}}}}})", key, entries));
    const std::string wanted = fmt::format("{} in ~/etc/v.json: {}", key, reason);
    EXPECT_EQ(error().substr(0, wanted.size()), wanted);
  };
  const auto entry = [](const std::string& keys) {
    return R"("x": {"script": "a.php", )" + keys + "}";
  };
  for (const auto& [keys, reason] : Map{
           {R"("every": 0)", R"(every: "0" is not a whole number of seconds from 1 to)"},
           {R"("every": "5m")", R"(every: "5m" is not a whole number of seconds)"},
           {R"("every": 5, "EVERY": 6)", "every: set twice"},
           {R"("every": 5, "times": "1:00")", "it has both every and times"},
           {R"("every": 5, "weekdays": "mon")", "weekdays and monthdays need times"},
           {R"("every": null)", "it needs a schedule"},
           {R"("times": ["24:00"])", R"(times: "24:00" is not a time from 00:00 to 23:59)"},
           {R"("times": ["3:5"])", R"(times: "3:5" is not a time)"},
           {R"("times": [])", "times: [] is not a list of at least one"},
           {R"("weekdays": [1])", R"(weekdays: "1" is not mon, tue)"},
           {R"("monthdays": [32])", R"(monthdays: "32" is not a whole number from 1 to 31)"},
           {R"("weekday": "mon")", R"("weekday" is not one of the keys script, command)"},
       }) {
    expect("Q.scheduler", entry(keys), "x: " + reason);
  }
  for (const auto& [keys, reason] : Map{
           {R"("count": 257)", R"(count: "257" is not a whole number from 1 to 256)"},
           {R"("nice": 20)", R"(nice: "20" is not a whole number from -20 to 19)"},
           {R"("restartOn": [256])", R"(restartOn: "256" is not an exit code from 0 to 255)"},
           {R"("args": "a b")", R"(args: "a b" is not a list of arguments)"},
       }) {
    expect("Q.jobs", entry(keys), "x: " + reason);
  }
  expect("Q.jobs", R"("x": {})", "x: script: missing");
  expect("Q.jobs", R"("x": "a.php")", R"(x: "a.php" is not a map with the keys script)");
  expect("Q.jobs", R"("x": {"script": "b.php"})", R"(x: script: "b.php" is not an existing file)");
  expect("Q.jobs", R"("x": {"script": "."})", R"(x: script: "." is not an existing file)");
  expect("Q.jobs", R"("a b": {})", R"("a b" is not a name of 1 to 64)");
  std::string many = entry(R"("count": 1)");
  expect("Q.jobs", many + "," + many, "x is named twice");
  for (int i = 0; i < 256; ++i) many += fmt::format(R"(,"{}": {{"script": "a.php"}})", i);
  config(R"({"Q.jobs": {)" + many + "}}");
  EXPECT_NE(error().find("is not a map of up to 256 names"), std::string::npos);
}

}  // namespace
}  // namespace velocity::settings
