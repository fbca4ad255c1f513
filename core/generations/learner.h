// Decides what a warm-up should also load, from the notes of workers. It has no clock and no I/O.
// Notes come from PHP, so nothing in them is trusted, and all that is kept has a bound.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/base/units.h"
#include "core/generations/stored_lessons.h"
#include "core/protocol/notes.h"

namespace velocity {

class Learner {
 public:
  static constexpr unsigned kRoundsMax = 6;
  static constexpr unsigned kRequestsMin = 3;
  static constexpr std::size_t kClassesMax = 8192;
  static constexpr std::size_t kPatternsMax = 1024;  // A quarter of PHP's cache of them.
  static constexpr std::size_t kCandidatesMax = 16384;
  static constexpr std::size_t kClassBytesMax = 512;
  static constexpr std::size_t kPatternBytesMax = 2048;
  static constexpr unsigned kRetriesMax = 16;  // Starts in a row that each drop a class.
  // The noted cost that pays for the first round. The second needs twice that, and so on.
  static constexpr Duration kRoundCost = std::chrono::milliseconds{4};
  // From then on, so that the rest of a route's notes can arrive.
  static constexpr Duration kGatheringTime = std::chrono::milliseconds{400};

  Learner() = default;
  // After a reload or a restart, with every round still to come.
  explicit Learner(const Lessons& earlier);
  // Those that a generation has started with.
  [[nodiscard]] Lessons proven() const;

  void hear(std::string_view list, Time now);
  [[nodiscard]] Time round_due_at() const { return round_due_at_; }
  [[nodiscard]] unsigned rounds() const { return rounds_; }
  [[nodiscard]] bool has_settled() const { return rounds_ >= kRoundsMax; }

  struct Round {
    std::size_t classes = 0;
    std::size_t patterns = 0;
  };
  // Adds what several requests needed to the lessons.
  Round begin_round();

  // What the next start is to load, in the order in which it was first needed.
  [[nodiscard]] std::vector<std::string> lessons(Note::Kind kind) const;
  // False unless it was a lesson. It is never learned again.
  bool drop(std::string_view class_name);

  enum class Retry { kWithoutDropped, kWithFewer, kNone };
  // After a failed start. With kNone the lessons are not to blame, and the good ones are kept.
  Retry on_start_failed(bool reached_lessons);
  void on_started();

 private:
  using Lesson = std::pair<Note::Kind, std::string>;
  enum class Trust { kNone, kProven, kAll };  // Which lessons the next start loads.

  struct Candidate {
    std::uint64_t order;
    std::uint64_t last_list = 0;
    unsigned requests = 0;
    Duration cost{};
  };

  void count(const Note& note);
  void make_room();
  [[nodiscard]] bool has_room_for(Note::Kind kind) const;
  void forget(std::vector<Lesson>& lessons);

  std::vector<Lesson> proven_;  // A generation has started with these.
  std::vector<Lesson> untried_;
  std::set<Lesson> learned_;  // Both of them.
  std::size_t patterns_ = 0;  // Among those.
  std::set<Lesson> dropped_;
  std::set<Lesson> suspects_;  // Of a round that failed as a whole.
  std::map<Lesson, Candidate> candidates_;
  std::uint64_t lists_ = 0;
  std::uint64_t sightings_ = 0;
  Duration cost_{};  // Of the candidates that enough requests needed.
  Time round_due_at_ = kNever;
  unsigned rounds_ = 0;
  unsigned retries_ = 0;
  bool has_dropped_ = false;
  Trust trust_ = Trust::kAll;
};

}  // namespace velocity
