#include "core/cache/purge_request.h"

#include <gtest/gtest.h>

#include <map>

namespace velocity::cache {
namespace {

// The text of the purge, which is empty for one of all.
std::string banned_by(Field field) {
  return read_purge_request({.method = "BAN", .target = "/", .fields = {field}}).value().at(0).text;
}

TEST(PurgeRequest, OnlyAChoiceOfTagsIsTakenForOne) {
  const std::map<std::string_view, std::string_view> cases{
      {"config:system.site|node:1", "config:system.site node:1"},
      {R"((^|,)(a\-1|b\|c)(,|$))", "a-1 b|c"},
      {R"(((^|\,)/a($|\,))|((^|\,)/b($|\,)))", "/a /b"},
      {"post-(1|2)", ""},
      {"(a|b)-list", ""},
      {"(a|b)(c|d)", ""},
      {"node:.*", ""},
      {R"(node:\d)", ""},
      {"a\\", ""}};
  for (const auto& [value, expected] : cases)
    EXPECT_EQ(banned_by({"Cache-Tags", value}), expected) << value;
}

TEST(PurgeRequest, AnExpressionForPathsGivesAPrefixOfAllThatItMatches) {
  const std::map<std::string_view, std::string_view> cases{
      {R"(^\/a\.b/.*$)", "/a.b/"}, {"^/posts?", "/post"}, {"^/a|^/b", "/"}, {"/anywhere", "/"},
      {"^/a%C3%A9*", "/a%C3"},     {"^/a+", "/a"},        {"^/*", "/"},     {"^", "/"}};
  for (const auto& [value, expected] : cases)
    EXPECT_EQ(banned_by({"X-Url", value}), expected) << value;
}

}  // namespace
}  // namespace velocity::cache
