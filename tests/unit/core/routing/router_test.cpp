#include "core/routing/router.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <string>

#include "core/http/path.h"
#include "core/routing/decision.h"
#include "core/routing/names.h"

namespace velocity {
namespace {

std::string normalised(std::string_view target) {
  std::string path;
  return normalise_path(target, path) ? path : "refused";
}

TEST(Path, IsDecodedOnceAndLosesItsDots) {
  EXPECT_EQ(normalised("//a/./b//../c%20d+e?x=/../%zz"), "/a/c d+e");
  EXPECT_EQ(normalised("/a%2Fb/%2e%2E"), "/a/");
  EXPECT_EQ(normalised("/a/."), "/a/");
  EXPECT_EQ(normalised("/%252e%252e/%3F/.../..a"), "/%2e%2e/?/.../..a");
  for (const char* target :
       {"", "a", "/..", "/a/../..", "/%2e%2e%2fa", "/a%00.php", "/%", "/%4", "/%4g", "/%-1"}) {
    EXPECT_EQ(normalised(target), "refused") << target;
  }
}

TEST(Path, NeverLeavesTheRootAndSurvivesEncoding) {
  constexpr std::array kParts{"/",   "/",  ".", "..", "%2e", "%2f",
                              "%25", "2e", "a", "\\", "%0a", "%"};
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    std::string target = "/";
    for (auto parts = random() % 10; parts > 0; --parts)
      target += kParts.at(random() % kParts.size());
    std::string path;
    if (!normalise_path(target, path)) continue;
    ASSERT_TRUE(path.starts_with('/')) << target;
    ASSERT_EQ(path.find("//"), std::string::npos) << target;
    ASSERT_EQ((path + "/").find("/./"), std::string::npos) << target;
    ASSERT_EQ((path + "/").find("/../"), std::string::npos) << target;
    ASSERT_EQ(normalised(encode_path(path)), path) << target;
  }
}

TEST(Names, TellPhpSourceFromOtherFiles) {
  for (const char* path :
       {"/a.php",        "/a.PHP",      "/a.phtml",   "/a.inc",      "/a.php5",
        "/a.phar",       "/a.php~",     "/a.php.bak", "/a.php_old",  "/a.phpbak",
        "/a.php.",       "/a.php ",     "/#a.php#",   "/a.inc.orig", "/a.php.txt",
        "/a.php.tar.gz", "/db.inc.txt", "/db.Inc",    "/db.Inc.bak", "/Acme.Inc.php.txt"}) {
    EXPECT_TRUE(is_php_source_name(path)) << path;
  }
  for (const char* path : {"/php", "/php.html", "/a.php/b.txt", "/mode.php.js", "/acme.inc.PNG",
                           "/a.income.csv", "/www.phpbb.zip", "/Acme.Inc.docx",
                           "/Acme.Inc.2026.zip", "/learn.php.mp4", "/tool.phar.asc"}) {
    EXPECT_FALSE(is_php_source_name(path)) << path;
  }
}

class Routing : public testing::Test, private FileLookup {
 protected:
  void add(const std::string& path, FileKind kind = FileKind::kFile) {
    files_[path] = kind;
    if (const std::size_t slash = path.rfind('/'); slash > 0) {
      files_[path.substr(0, slash)] = FileKind::kDirectory;
    }
  }

  void expect(std::string_view path, const Route& expected) {
    const SiteSettings site;
    Decider decider{site, *this};
    EXPECT_EQ(decider.decide({path, path}).route, expected) << path;
  }

 private:
  FileKind kind_of(std::string_view path) override {
    const auto found = files_.find(std::string{path});
    return found == files_.end() ? FileKind::kMissing : found->second;
  }

  std::map<std::string, FileKind> files_;
};

TEST_F(Routing, SendsFilesAndRunsScripts) {
  add("/a.css");
  add("/a.php");
  add("/lib.php/b.css");
  add("/lib.php/c.php");
  expect("/a.css", route::File{"/a.css"});
  expect("/a.php", route::Script{"/a.php", ""});
  expect("/a.php/", route::Script{"/a.php", "/"});
  expect("/a.php/b.php/.c", route::Script{"/a.php", "/b.php/.c"});
  expect("/lib.php", route::Redirect{301, "/lib.php/"});
  expect("/lib.php/b.css", route::File{"/lib.php/b.css"});
  expect("/lib.php/c.php/d", route::Script{"/lib.php/c.php", "/d"});
}

TEST_F(Routing, NeverGuessesAMissingScript) {
  add("/index.php");
  add("/photo.jpg");
  for (const char* path : {"/no.php", "/no.php/b", "/photo.jpg/x.php"}) {
    expect(path, route::Status{404});
  }
}

TEST_F(Routing, GivesADirectoryItsSlashAndItsIndex) {
  add("/both/index.php");
  add("/both/index.html");
  add("/page/index.html");
  expect("/both", route::Redirect{301, "/both/"});
  expect("/both/", route::Script{"/both/index.php", ""});
  expect("/page/", route::File{"/page/index.html"});
}

TEST_F(Routing, LeavesTheRestToTheFrontController) {
  add("/assets/a.css");
  constexpr std::array kRest{"/", "/blog/hello", "/assets/", "/assets/a.css/", "/wiki/Acme.Inc"};
  for (const char* path : kRest) expect(path, route::Status{404});
  add("/index.php");
  for (const char* path : kRest) expect(path, route::Script{"/index.php", ""});
}

TEST_F(Routing, RefusesDotFilesAndSource) {
  add("/index.php");
  for (const char* path : {"/.env", "/.git/hook.php", "/a/.well-known", "/.well-known/.key",
                           "/.well-known-not", "/a.PHP", "/a.php.bak"}) {
    add(path);
    expect(path, route::Status{403});
  }
  expect("/.missing", route::Status{403});
  add("/.well-known/token");
  expect("/.well-known/token", route::File{"/.well-known/token"});
  expect("/.well-known/caldav", route::Script{"/index.php", ""});
}

TEST_F(Routing, DoesNotTakeAFailureForAMissingFile) {
  add("/index.php");
  add("/out", FileKind::kForbidden);
  add("/busy.php", FileKind::kUnavailable);
  expect("/out", route::Status{403});
  expect("/out/", route::Status{403});
  expect("/busy.php/a", route::Status{503});
}

}  // namespace
}  // namespace velocity
