#include "core/generations/learner.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/text.h"

namespace velocity {
namespace {

// A first load includes compiling, which says little about later ones.
constexpr Duration kNoteCostMax = std::chrono::milliseconds{1};

bool is_in_class_name(char c) {
  return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '\\' || static_cast<unsigned char>(c) >= 0x80;
}

bool is_learnable(const Note& note) {
  if (note.text.empty()) return false;
  if (note.kind == Note::Kind::kPattern) return note.text.size() <= Learner::kPatternBytesMax;
  return note.kind == Note::Kind::kClass && note.text.size() <= Learner::kClassBytesMax &&
         std::ranges::all_of(note.text, is_in_class_name);
}

}  // namespace

// No start shows that a pattern is stale, so the oldest make room for those of today's code.
Learner::Learner(const Lessons& earlier) {
  const auto add = [this](Note::Kind kind, std::span<const std::string> texts) {
    for (const std::string& text : texts) {
      if (!is_learnable({kind, {}, text}) || !has_room_for(kind)) continue;
      if (!learned_.emplace(kind, text).second) continue;
      proven_.emplace_back(kind, text);
      if (kind == Note::Kind::kPattern) ++patterns_;
    }
  };
  add(Note::Kind::kClass, earlier.classes);
  add(Note::Kind::kPattern,
      std::span{earlier.patterns}.last(std::min(earlier.patterns.size(), kPatternsMax * 3 / 4)));
}

Lessons Learner::proven() const {
  Lessons lessons;
  for (const auto& [kind, text] : proven_) {
    (kind == Note::Kind::kClass ? lessons.classes : lessons.patterns).push_back(text);
  }
  return lessons;
}

void Learner::hear(std::string_view list, Time now) {
  if (has_settled()) return;
  ++lists_;
  while (const auto note = take_note(list)) {
    if (is_learnable(*note) && has_room_for(note->kind)) count(*note);
  }
  if (cost_ >= (rounds_ + 1) * kRoundCost) {
    round_due_at_ = std::min(round_due_at_, now + kGatheringTime);
  }
}

void Learner::count(const Note& note) {
  Lesson lesson{note.kind, note.text};
  if (learned_.contains(lesson) || dropped_.contains(lesson) || suspects_.contains(lesson)) return;
  if (candidates_.size() >= kCandidatesMax && !candidates_.contains(lesson)) return make_room();
  Candidate& candidate =
      candidates_.try_emplace(std::move(lesson), Candidate{++sightings_}).first->second;
  if (std::exchange(candidate.last_list, lists_) == lists_) return;

  const Duration cost = std::min<Duration>(note.cost, kNoteCostMax);
  candidate.cost += cost;
  if (++candidate.requests == kRequestsMin) cost_ += candidate.cost;
  if (candidate.requests > kRequestsMin) cost_ += cost;
}

// Names that come once each must not keep the others out. If they were few, all start again, so
// that this stays rare.
void Learner::make_room() {
  std::erase_if(candidates_,
                [](const auto& entry) { return entry.second.requests < kRequestsMin; });
  if (candidates_.size() <= kCandidatesMax * 3 / 4) return;
  candidates_.clear();
  cost_ = {};
  round_due_at_ = kNever;
}

bool Learner::has_room_for(Note::Kind kind) const {
  return kind == Note::Kind::kPattern ? patterns_ < kPatternsMax
                                      : learned_.size() - patterns_ < kClassesMax;
}

Learner::Round Learner::begin_round() {
  std::map<std::uint64_t, Lesson> needed;
  for (const auto& [lesson, candidate] : std::exchange(candidates_, {})) {
    if (candidate.requests >= kRequestsMin) needed.emplace(candidate.order, lesson);
  }
  Round round;
  for (const auto& [order, lesson] : needed) {
    if (!has_room_for(lesson.first)) continue;
    const bool is_pattern = lesson.first == Note::Kind::kPattern;
    ++(is_pattern ? round.patterns : round.classes);
    if (is_pattern) ++patterns_;
    learned_.insert(lesson);
    untried_.push_back(lesson);
  }
  ++rounds_;
  cost_ = {};
  round_due_at_ = kNever;
  return round;
}

std::vector<std::string> Learner::lessons(Note::Kind kind) const {
  std::vector<std::string> texts;
  const auto add = [&](const std::vector<Lesson>& lessons) {
    for (const Lesson& lesson : lessons) {
      if (lesson.first == kind) texts.push_back(lesson.second);
    }
  };
  if (trust_ >= Trust::kProven) add(proven_);
  if (trust_ == Trust::kAll) add(untried_);
  return texts;
}

bool Learner::drop(std::string_view class_name) {
  const Lesson lesson{Note::Kind::kClass, class_name};
  if (learned_.erase(lesson) == 0) return false;
  std::erase(proven_, lesson);
  std::erase(untried_, lesson);
  if (dropped_.size() < kClassesMax) dropped_.insert(lesson);
  has_dropped_ = true;
  return true;
}

Learner::Retry Learner::on_start_failed(bool reached_lessons) {
  if (std::exchange(has_dropped_, false) && ++retries_ <= kRetriesMax) {
    return Retry::kWithoutDropped;
  }
  if (reached_lessons && trust_ == Trust::kAll && !untried_.empty()) {
    trust_ = Trust::kProven;
    return Retry::kWithFewer;
  }
  // The code may have changed since they were proven.
  if (reached_lessons && trust_ != Trust::kNone && !proven_.empty()) {
    trust_ = Trust::kNone;
    return Retry::kWithFewer;
  }
  forget(untried_);
  trust_ = Trust::kAll;
  retries_ = 0;
  return Retry::kNone;
}

void Learner::on_started() {
  if (trust_ == Trust::kProven) suspects_.insert(untried_.begin(), untried_.end());
  if (trust_ != Trust::kAll) forget(untried_);
  if (trust_ == Trust::kNone) forget(proven_);
  proven_.insert(proven_.end(), untried_.begin(), untried_.end());
  untried_.clear();
  trust_ = Trust::kAll;
  retries_ = 0;
  has_dropped_ = false;
}

void Learner::forget(std::vector<Lesson>& lessons) {
  for (const Lesson& lesson : std::exchange(lessons, {})) {
    learned_.erase(lesson);
    if (lesson.first == Note::Kind::kPattern) --patterns_;
  }
}

}  // namespace velocity
