#include "core/pusher/occupancy.h"

#include <gtest/gtest.h>

#include "core/pusher/reporter.h"
#include "core/pusher/roll_call.h"

namespace velocity::pusher {
namespace {

using Changes = std::vector<std::string>;
constexpr std::string_view kRoom = "presence-room";

struct OneInstance {
  explicit OneInstance(push::Origin at) : origin{at} {}

  void join(const std::string& user) { reporter.join(kRoom, {user, "{}"}); }
  Changes take_changes() { return std::exchange(changes, {}); }

  // True if the report completes an announcement.
  bool tell_once(OneInstance& other) {
    const std::string bytes =
        reporter.has_changes() ? reporter.take_changes() : reporter.take_announcement_part(true);
    EXPECT_LT(bytes.size(), 2 * Reporter::kReportBytes);
    return other.occupancy.apply(origin, std::get<Report>(decode_state(bytes).value()));
  }
  // Returns the number of reports.
  int tell(OneInstance& other) {
    int reports = 0;
    for (; reporter.has_changes() || reporter.is_announcing(); ++reports) tell_once(other);
    return reports;
  }

  push::Origin origin;
  Changes changes;
  Occupancy occupancy{[this](const MemberChange& change) {
    changes.push_back(std::string{change.info ? "+" : "-"}.append(change.user_id));
  }};
  Reporter reporter{occupancy, origin};
};

TEST(PusherOccupancy, AUserJoinsOnceAndLeavesWithTheLastConnection) {
  OneInstance here{{1, 1}};
  OneInstance there{{2, 1}};
  here.join("ann");
  there.join("ann");
  there.join("ann");
  there.tell(here);
  EXPECT_EQ(here.take_changes(), Changes{"+ann"});
  EXPECT_EQ(here.occupancy.subscriptions(kRoom), 3U);

  here.reporter.leave(kRoom, "ann");
  there.reporter.leave(kRoom, "ann");
  there.tell(here);
  EXPECT_EQ(here.take_changes(), Changes{});

  there.reporter.leave(kRoom, "ann");
  there.tell(here);
  EXPECT_EQ(here.take_changes(), Changes{"-ann"});
  EXPECT_TRUE(here.occupancy.channels().empty());
}

TEST(PusherOccupancy, ACrowdTakesOneReport) {
  OneInstance here{{1, 1}};
  OneInstance there{{1, 2}};
  for (int count = 0; count < 50'000; ++count) there.reporter.join("news", {});
  EXPECT_EQ(there.tell(here), 1);
  EXPECT_EQ(here.occupancy.subscriptions("news"), 50'000U);
}

TEST(PusherOccupancy, AnAnnouncementMendsWhatWasMissedAndDisturbsNobodyElse) {
  OneInstance here{{1, 1}};
  OneInstance there{{1, 2}};
  there.join("ann");
  there.join("bob");
  there.tell(here);
  here.take_changes();
  there.reporter.leave(kRoom, "bob");
  there.join("cy");
  there.reporter.take_changes();

  there.reporter.begin_announcement();
  EXPECT_TRUE(there.tell_once(here));
  EXPECT_EQ(here.take_changes(), (Changes{"+cy", "-bob"}));
}

TEST(PusherOccupancy, HalfAnAnnouncementRemovesNothing) {
  OneInstance here{{1, 1}};
  OneInstance there{{1, 2}};
  for (int number = 0; number < 5000; ++number) there.join(std::to_string(number));
  EXPECT_GT(there.tell(here), 2);
  here.take_changes();

  there.reporter.begin_announcement();
  there.tell_once(here);
  there.reporter.take_announcement_part(true);
  here.occupancy.abandon_announcements();
  while (there.reporter.is_announcing()) EXPECT_FALSE(there.tell_once(here));
  EXPECT_EQ(here.take_changes(), Changes{});
}

TEST(PusherOccupancy, ChangesDoNotWaitForAnAnnouncementToEnd) {
  OneInstance here{{1, 1}};
  OneInstance there{{1, 2}};
  for (int number = 1000; number < 6000; ++number) there.join(std::to_string(number));
  there.tell(here);
  here.take_changes();

  there.reporter.begin_announcement();
  there.tell_once(here);
  there.join("0");
  there.join("zoe");
  there.reporter.leave(kRoom, "1000");
  there.reporter.leave(kRoom, "5999");
  EXPECT_FALSE(there.tell_once(here));
  EXPECT_EQ(here.take_changes(), (Changes{"+0", "-1000", "-5999", "+zoe"}));
  EXPECT_TRUE(here.occupancy.is_announcing(there.origin));

  EXPECT_GT(there.tell(here), 1);
  EXPECT_FALSE(here.occupancy.is_announcing(there.origin));
  EXPECT_EQ(here.take_changes(), Changes{});
  EXPECT_EQ(here.occupancy.members(kRoom).size(), 5000U);
}

TEST(PusherOccupancy, AServerLeavesAsAWholeAndMayComeBack) {
  OneInstance here{{1, 1}};
  OneInstance first{{2, 1}};
  OneInstance second{{2, 2}};
  here.join("ann");
  first.join("ann");
  second.join("bob");
  first.tell(here);
  second.tell(here);
  here.take_changes();

  here.occupancy.remove({2, push::Origin::kWholeServer});
  EXPECT_EQ(here.take_changes(), Changes{"-bob"});
  EXPECT_EQ(here.occupancy.origins(), std::vector{here.origin});

  second.reporter.begin_announcement();
  second.tell(here);
  EXPECT_EQ(here.take_changes(), Changes{"+bob"});
}

TEST(PusherRollCall, AnAnswerMayComeBeforeTheRosterThatNamesIt) {
  RollCall call;
  call.strike({1, 1});
  call.strike({2, push::Origin::kWholeServer});
  call.expect(std::vector<push::Origin>{{1, 1}, {1, 2}, {2, 1}, {3, 1}});
  call.strike({3, push::Origin::kWholeServer});
  EXPECT_EQ(call.missing(), (std::set<push::Origin>{{1, 2}}));
}

}  // namespace
}  // namespace velocity::pusher
