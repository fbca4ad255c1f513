#include <gtest/gtest.h>
#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "instances/server/report/metrics.h"
#include "instances/server/report/overview.h"
#include "instances/server/report/workers.h"

namespace velocity {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

json overview_of(const Scoreboard& board) { return json::parse(format_overview(board, false)); }

json workers_of(const Scoreboard& board) { return json::parse(format_workers(board)); }

void count(const Scoreboard::Writer& writer, RequestKind kind, int status, Duration took) {
  const Time began_at{1h};
  writer.counters().count_request({.began_at = began_at, .status = status, .kind = kind},
                                  began_at + took);
}

WorkerSlot& hire(Scoreboard::Writer& writer, pid_t pid) {
  WorkerSlot& slot = writer.claim_slot();
  slot.pid.set(pid);
  slot.in_service.set(1);
  return slot;
}

std::size_t resident_pages(const void* start, std::size_t bytes) {
  std::vector<unsigned char> pages(bytes / static_cast<std::size_t>(::getpagesize()));
  EXPECT_EQ(::mincore(const_cast<void*>(start), bytes, pages.data()), 0);
  return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
}

TEST(Reports, RequestsAddUpOverInstancesAndReloads) {
  Scoreboard old = Scoreboard::create(2, nullptr).value();
  count(old.open_section(0), RequestKind::kPhp, 200, 1ms);
  count(old.open_section(1), RequestKind::kPhp, 502, 1ms + 1ns);
  Scoreboard board = Scoreboard::create(1, &old).value();
  count(board.open_section(0), RequestKind::kPhp, 200, 3h);
  count(board.open_section(0), RequestKind::kAdmin, 200, 0s);

  const std::string metrics = format_metrics(board, EdgeConfig{});
  for (const std::string line : {
           R"(requests_total{kind="php",status="200"} 2)",
           R"(requests_total{kind="php",status="502"} 1)",
           R"(requests_total{kind="admin",status="200"} 1)",
           R"(request_duration_seconds_bucket{kind="php",le="0.001"} 1)",
           R"(request_duration_seconds_bucket{kind="php",le="0.0025"} 2)",
           R"(request_duration_seconds_bucket{kind="php",le="+Inf"} 3)",
       }) {
    EXPECT_NE(metrics.find("\nvelocity_" + line + "\n"), std::string::npos) << line;
  }
  const json overview = overview_of(board);
  EXPECT_EQ(overview["requests"], 3);
  EXPECT_EQ(overview["responses"]["5xx"], 1);
  EXPECT_EQ(overview["latency"]["counts"].size(), overview["latency"]["boundsMs"].size() + 1);
  EXPECT_EQ(overview["latency"]["counts"].back(), 1);
}

TEST(Reports, AnApplicationKeepsItsCountsUnderItsName) {
  const auto serve = [](Scoreboard& board, unsigned instance, std::uint16_t application) {
    board.open_section(instance).count_request(
        {.began_at = Time{1h}, .application = application, .status = 404}, Time{1h} + 1ms);
  };
  std::optional<Scoreboard> old = Scoreboard::create(2, nullptr, {"a", "b"}).value();
  serve(*old, 0, 1);
  serve(*old, 0, 1);
  serve(*old, 1, 1);
  serve(*old, 1, kNoApplication);
  Scoreboard board = Scoreboard::create(1, &*old, {"b", "c", "a"}).value();
  serve(board, 0, 0);

  for (int round = 0; round < 2; ++round) {
    const std::vector<ApplicationFigures> figures = board.application_figures();
    EXPECT_EQ(figures[0].responses[3], 4);
    EXPECT_EQ(Duration{figures[0].latency_sum_ns}, 4ms);
    EXPECT_EQ(figures[1].requests() + figures[2].requests(), 0);
    old.reset();
  }
}

TEST(Reports, NoBucketIsWiderThanATenth) {
  EXPECT_GE(Histogram::kBounds.back(), 1h);
  for (std::size_t i = 1; i < Histogram::kBounds.size(); ++i) {
    EXPECT_GT(Histogram::kBounds[i], Histogram::kBounds[i - 1]);
    EXPECT_LE(10 * Histogram::kBounds[i], 11 * Histogram::kBounds[i - 1]);
  }
}

TEST(Reports, SeveralReleasesDrainInViewAndShareNoCounters) {
  std::optional<Scoreboard> first = Scoreboard::create(1, nullptr).value();
  Scoreboard second = Scoreboard::create(1, &*first).value();
  Scoreboard third = Scoreboard::create(1, &second).value();
  Scoreboard::Writer oldest = first->open_section(0);
  Scoreboard::Writer older = second.open_section(0);
  hire(oldest, 7);
  hire(older, 8);
  const Counters* const row = &oldest.counters();
  EXPECT_NE(&third.open_section(0).counters(), row);
  EXPECT_EQ(workers_of(third)["draining"].size(), 2);
  first.reset();
  EXPECT_EQ(workers_of(third)["draining"][0]["pid"], 8);
  EXPECT_EQ(&Scoreboard::create(1, &third).value().open_section(0).counters(), row);
}

TEST(Reports, EveryStatusHasItsOwnCount) {
  Scoreboard board = Scoreboard::create(1, nullptr).value();
  const Scoreboard::Writer writer = board.open_section(0);
  for (int round = 0; round < 2; ++round) {
    for (int status = 100; status <= 999; ++status) count(writer, RequestKind::kServer, status, 0s);
  }
  ASSERT_EQ(writer.counters().statuses().size(), 900);
  for (const StatusCounts& counts : writer.counters().statuses()) {
    EXPECT_EQ(counts.by_kind[0].get(), 2) << counts.status.get();
  }
}

TEST(Reports, AnIndexLeadsBackToItsWorker) {
  Scoreboard board = Scoreboard::create(3, nullptr).value();
  for (unsigned instance = 0; instance < 3; ++instance) {
    Scoreboard::Writer writer = board.open_section(instance);
    for (unsigned i = 1; i <= 3334; ++i) hire(writer, static_cast<pid_t>(instance * 10000 + i));
    writer.free_slot(hire(writer, 99999));
  }
  const json workers = workers_of(board)["workers"];
  ASSERT_EQ(workers.size(), 10002);
  for (const json& worker : workers) {
    const WorkerAddress found = board.find_worker(worker["index"]).value();
    ASSERT_EQ(worker["pid"], found.pid);
    ASSERT_EQ(worker["instance"], found.instance);
  }
  EXPECT_FALSE(board.find_worker(10002));
  EXPECT_FALSE(board.find_worker(UINT64_MAX));
}

TEST(Reports, MemoryCountsOnlyForTheWorkerThatWasMeasured) {
  Scoreboard board = Scoreboard::create(1, nullptr).value();
  Scoreboard::Writer writer = board.open_section(0);
  WorkerSlot& slot = hire(writer, 7);
  WorkerMemory& memory = board.memory(0)[0];
  memory.pid.set(7);
  memory.pss_kb.set(1234);
  memory.measured_at_ns.set((Clock::now() - 2s).time_since_epoch().count());
  EXPECT_EQ(workers_of(board)["workers"][0]["pssKb"], 1234);
  EXPECT_GE(workers_of(board)["workers"][0]["pssAgeMs"], 2000);
  slot.pid.set(8);
  EXPECT_TRUE(workers_of(board)["workers"][0]["pssKb"].is_null());
}

TEST(Reports, AnyBytesMakeValidJson) {
  Scoreboard board = Scoreboard::create(1, nullptr).value();
  Scoreboard::Writer writer = board.open_section(0);
  WorkerSlot& slot = hire(writer, 7);
  slot.busy_since_ns.set(1);
  const std::string text = "/\"\\\n\xff" + std::string(1000, '\xc3');
  slot.uri.set(text);
  writer.note_replacement(ReplacementReason::kRetired, 7, 1, text);
  const std::string shown = "/\"\\\n\uFFFD";
  EXPECT_TRUE(workers_of(board)["workers"][0]["uri"].get<std::string>().starts_with(shown));
  EXPECT_TRUE(
      overview_of(board)["replacements"][0]["detail"].get<std::string>().starts_with(shown));
}

TEST(Reports, RoutineReplacementsDoNotHideADeath) {
  Scoreboard board = Scoreboard::create(1, nullptr).value();
  Scoreboard::Writer writer = board.open_section(0);
  writer.note_replacement(ReplacementReason::kDied, 1, 1, "");
  for (pid_t pid = 2; pid < 500; ++pid) {
    writer.note_replacement(ReplacementReason::kMaxRequests, pid, 1, "");
  }
  const json shown = overview_of(board)["replacements"];
  EXPECT_EQ(shown.size(), Counters::kReplacementsKept + 1);
  EXPECT_TRUE(std::ranges::any_of(shown, [](const json& one) { return one["reason"] == "died"; }));
}

TEST(Reports, ReadingGivesNoMemoryToUnwrittenCounters) {
  Scoreboard board = Scoreboard::create(1, nullptr).value();
  const Scoreboard::Writer writer = board.open_section(0);
  count(writer, RequestKind::kPhp, 200, 1ms);
  const std::size_t bytes = 2 * std::size_t{kInstancesMax} * sizeof(Counters);
  format_metrics(board, EdgeConfig{});
  overview_of(board);
  EXPECT_LE(resident_pages(&writer.counters(), bytes), 5);  // One row's histograms.
}

}  // namespace
}  // namespace velocity
