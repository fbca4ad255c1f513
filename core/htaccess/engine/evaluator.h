// Fills templates and tests conditions for one request, within its budget of time. After a failure
// nothing holds any more, so whoever uses it must look at failure() before trusting a result.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/htaccess/engine/files.h"
#include "core/htaccess/engine/state.h"
#include "core/htaccess/parser/config.h"
#include "core/http/visit.h"

namespace velocity::htaccess {

using ProcessorClock = Duration (*)();
using Trace = std::vector<Origin>;

// The groups of a match, with a copy of its subject.
class Captures {
 public:
  void assign(std::string_view subject, const Pattern::Groups& groups);
  void clear() { spans_ = {}; }
  [[nodiscard]] std::size_t start() const { return spans_[0].first; }
  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    return std::string_view{subject_}.substr(spans_[index].first, spans_[index].second);
  }

 private:
  std::string subject_;
  std::array<std::pair<std::size_t, std::size_t>, std::tuple_size_v<Pattern::Groups>> spans_{};
};

class Evaluator {
 public:
  static constexpr Duration kTimeMax = std::chrono::milliseconds{250};  // Of the processor's.
  static constexpr std::size_t kTextBytesMax = 64 * kKiB;

  // Without `lookup` no file exists, and without `trace` none is kept.
  Evaluator(const Visit& visit, State& state, RequestLookup* lookup, ProcessorClock clock,
            Trace* trace)
      : visit_{visit}, state_{state}, lookup_{lookup}, clock_{clock}, trace_{trace} {}

  [[nodiscard]] const Visit& visit() const { return visit_; }
  [[nodiscard]] State& state() const { return state_; }
  [[nodiscard]] Files& files() const { return lookup_->files(); }

  // `origin` is blamed for a failure.
  bool holds(const Condition& condition, const Origin& origin);
  bool search(const Pattern& pattern, std::string_view subject, Captures& captures,
              const Origin& origin);
  std::string expand(const Template& text);
  void append(const Part& part, std::string& text);
  // It leaves no mark on Vary. Only who reads the variable depends on what went into it.
  std::string expand_for_variable(const Template& text);
  void set_variable(std::string_view name, std::string_view value);

  // The last of those that apply, with its line added to the trace.
  template <class Member>
  auto setting(Member member)
      -> decltype(&std::invoke(member, std::declval<const Section&>())->value) {
    for (auto section = state_.sections.rbegin(); section != state_.sections.rend(); ++section) {
      const auto& stated = std::invoke(member, **section);
      if (!stated) continue;
      note(stated->origin);
      return &stated->value;
    }
    return nullptr;
  }

  void note(const Origin& origin);
  void give_up(const Origin& origin, std::string_view reason);
  [[nodiscard]] const std::string& failure() const { return failure_; }

  // Whether anything but the path and the files has had a say.
  [[nodiscard]] bool depends_on_request() const { return depends_on_request_; }
  void depend_on_request() { depends_on_request_ = true; }

  void set_response(int status, const std::vector<Field>& fields);

  Captures rule_groups;
  Captures condition_groups;

 private:
  void give_up(std::string_view reason);  // For the line that was tried last.
  bool take_step();
  bool test(const Condition& condition);
  bool lies_below(std::string_view subject, std::string_view directory);
  bool test_file(Condition::Test test, std::string_view name);
  void append_function(const Part& part, std::string& text);
  void append_request_value(const Part& part, std::string& text);
  bool append_field(std::string_view name, std::string& text) const;
  [[nodiscard]] const std::string* find_variable(std::string_view name) const;

  const Visit& visit_;
  State& state_;
  RequestLookup* lookup_;
  ProcessorClock clock_;
  Trace* trace_;
  int status_ = 200;
  const std::vector<Field>* response_ = nullptr;

  const Origin* origin_ = nullptr;
  std::size_t steps_ = 0;
  std::optional<Duration> began_at_;
  std::string failure_;
  bool depends_on_request_ = false;
};

}  // namespace velocity::htaccess
