#include <gtest/gtest.h>

#include "core/system/shared_memory.h"
#include "instances/server/mercure/history.h"
#include "instances/server/mercure/topic_selector.h"

namespace velocity::mercure {
namespace {

// Most are RFC 6570's own examples, read backwards.
TEST(TopicSelector, MatchesWhatItsTemplateCanExpandTo) {
  const std::vector<std::pair<std::string, std::string_view>> matching{
      {"{hello}", "Hello%20World%21"},
      {"{+path}/here", "/foo/bar/here"},
      {"X{#hello}", "X#Hello%20World!"},
      {"map?{x,y}", "map?1024,768"},
      {"X{.x,y}", "X.1024.768"},
      {"{/var,x}/here", "/value/1024/here"},
      {"{;x,y,empty}", ";x=1024;y=768;empty"},
      {"{?x,y}", "?x=1024&y=768"},
      {"?fixed=yes{&x}", "?fixed=yes&x=1024"},
      {"{/list*,path:4}", "/red/green/blue/%2Ffoo"},
      {"{keys*}", "semi=%3B,dot=."},
      {"a{?x}", "a"},
      {"{a}-{b}-end", "1-2-3-end"},
      {"{not valid}", "{not valid}"},
      {"*", "any thing"}};
  for (const auto& [text, topic] : matching)
    EXPECT_TRUE(TopicSelector{text}.matches(topic)) << text;

  const std::vector<std::pair<std::string, std::string_view>> others{
      {"/a/{id}", "/a/1/2"}, {"/a/{id}", "/a/1?x"},   {"/a/{id}", "x/a/1"}, {"/a/{id}", "/a/%zz"},
      {"{/a,b}", "/1/2/3"},  {"/me{?x}", "/me2?x=1"}, {"{?x}", "?x=1&y=2"}, {"{}", ""},
      {"{not valid}", "a"},  {"{=a}", "a"},           {"{a}}", "a}"},       {"/a/*", "/a/1"},
      {"a.c{x}", "abc"},     {"a b{x}", "a bc"},      {"5%{x}", "5%c"},     {"{x:0}", "a"},
      {"{x..y}", "a"}};
  for (const auto& [text, topic] : others) EXPECT_FALSE(TopicSelector{text}.matches(topic)) << text;
}

TEST(TopicSelector, DoesNotBacktrack) {
  std::string text;
  for (int i = 0; i < 100; ++i) text += "{+a}a";
  EXPECT_FALSE(TopicSelector{text + "b"}.matches(std::string(2000, 'a')));
}

// Server 1 has had its own "a" and "c" and server 2's "x". Server 2 has them in another order.
TEST(History, ACursorMeansTheSameOnAnotherServer) {
  const auto memory = SharedMemory::create("logs", 2 * sizeof(push::Log)).value();
  auto* const logs = reinterpret_cast<push::Log*>(memory.data());
  const auto append = [](push::Log& log, std::uint64_t server, std::string_view id,
                         std::uint64_t sequence) {
    const std::string bytes = push::encode_message({.targets = {"t"}, .id = id});
    ASSERT_TRUE(log.append({.origin = {server, 1}, .bytes = bytes, .sequence = sequence}));
  };
  append(logs[0], 1, "a", 0);
  append(logs[0], 2, "x", 1);
  append(logs[0], 1, "c", 0);
  append(logs[1], 2, "x", 0);
  append(logs[1], 2, "y", 0);
  append(logs[1], 1, "a", 1);
  append(logs[1], 1, "c", 3);
  append(logs[1], 1, "d", 4);

  History first{logs[0], 1, 0};
  push::Record record;
  std::string buffer;
  for (push::Position at = 1; logs[0].read(at, record, buffer) == push::Log::Reading::kRecord; ++at)
    first.note(record);

  History second{logs[1], 2, 0};
  const Start start = second.find_start(first.cursor_at(logs[0].end()).text());
  std::string replayed;
  for (push::Position at = start.position;
       logs[1].read(at, record, buffer) == push::Log::Reading::kRecord; ++at) {
    if (!start.had->covers(record)) replayed += second.update_in(record)->id;
  }
  EXPECT_EQ(replayed, "yd");
}

}  // namespace
}  // namespace velocity::mercure
