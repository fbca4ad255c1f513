#include "core/htaccess/engine/evaluator.h"

#include <cstdlib>

#include "core/htaccess/parser/syntax.h"
#include "core/http/path.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

// Reading the clock is a system call, which a usual request takes too few steps for.
constexpr std::size_t kStepsBetweenClocks = 32;

std::weak_ordering order_of(Comparison::Order order, const std::string& a, const std::string& b) {
  using enum Comparison::Order;
  if (order == kNumbers) {
    return std::strtoll(a.c_str(), nullptr, 10) <=> std::strtoll(b.c_str(), nullptr, 10);
  }
  if (order == kBytesIgnoringCase) return in_lower_case(a) <=> in_lower_case(b);
  if (order == kLengthFirst && a.size() != b.size()) return a.size() <=> b.size();
  return a <=> b;
}

}  // namespace

void Captures::assign(std::string_view subject, const Pattern::Groups& groups) {
  for (std::size_t i = 0; i < groups.size(); ++i) {
    spans_[i] = {groups[i].data() == nullptr ? 0 : groups[i].data() - subject.data(),
                 groups[i].size()};
  }
  subject_ = subject;
}

bool Evaluator::holds(const Condition& condition, const Origin& origin) {
  origin_ = &origin;
  return test(condition) && failure_.empty();
}

bool Evaluator::search(const Pattern& pattern, std::string_view subject, Captures& captures,
                       const Origin& origin) {
  origin_ = &origin;
  if (!take_step()) return false;
  if (subject.data() == nullptr) subject = "";  // PCRE2 before 10.40 takes that for a mistake.
  Pattern::Groups groups;
  const Pattern::Outcome outcome = pattern.search(subject, groups);
  if (outcome == Pattern::Outcome::kGaveUp) give_up("its expression backtracks too much");
  if (outcome != Pattern::Outcome::kFound) return false;
  captures.assign(subject, groups);
  return true;
}

void Evaluator::set_variable(std::string_view name, std::string_view value) {
  if (state_.variables.set(name, value)) return;
  give_up(fmt::format("there are over {} variables, or {} KB of them", Variables::kCountMax,
                      Variables::kBytesMax / kKiB));
}

void Evaluator::note(const Origin& origin) {
  if (trace_ != nullptr && !origin.empty() && std::ranges::count(*trace_, origin) == 0) {
    trace_->push_back(origin);
  }
}

void Evaluator::give_up(const Origin& origin, std::string_view reason) {
  origin_ = &origin;
  give_up(reason);
}

void Evaluator::give_up(std::string_view reason) {
  if (!failure_.empty()) return;
  failure_ = origin_ == nullptr ? std::string{reason} : fmt::format("{}: {}", *origin_, reason);
}

void Evaluator::set_response(int status, const std::vector<Field>& fields) {
  status_ = status;
  response_ = &fields;
}

bool Evaluator::take_step() {
  if (++steps_ % kStepsBetweenClocks == 0) {
    const Duration now = clock_();
    if (!began_at_) began_at_ = now;
    if (now - *began_at_ > kTimeMax) {
      give_up(fmt::format("the directives take over {} s", in_seconds(kTimeMax)));
    }
  }
  return failure_.empty();
}

bool Evaluator::test(const Condition& condition) {
  using enum Condition::Test;
  const auto test_child = [this](const Condition& child) { return test(child); };
  const bool is_list = condition.test == kAll || condition.test == kAny;
  if (!is_list && !take_step()) return false;
  const std::string subject = expand(condition.subject);

  const auto is_met = [&] {
    switch (condition.test) {
      case kAll: return std::ranges::all_of(condition.children, test_child);
      case kAny: return std::ranges::any_of(condition.children, test_child);
      case kMatches: return search(*condition.pattern, subject, condition_groups, *origin_);
      case kLiesBelow: return lies_below(subject, leading_text(condition.operand));
      case kCompares:
        return condition.comparison.accepts(
            order_of(condition.comparison.order, subject, expand(condition.operand)));
      case kIsOneOf:
        return std::ranges::any_of(condition.children, [&](const Condition& member) {
          return subject == expand(member.operand);
        });
      case kIsInNetworks: return any_contains(condition.networks, subject);
      case kIsSet: depend_on_request(); return find_variable(subject) != nullptr;
      case kIsTrue:
        return !contains_ignoring_case(std::array{"", "0", "off", "false", "no"}, subject);
      default: return test_file(condition.test, subject);
    }
  };
  return is_met() != condition.is_negated;
}

bool Evaluator::lies_below(std::string_view subject, std::string_view directory) {
  if (directory.empty() || !subject.starts_with(directory)) return false;
  const std::string_view rest = subject.substr(directory.size());
  if (!directory.ends_with('/') && !rest.empty() && !rest.starts_with('/')) return false;
  condition_groups.assign(subject, {subject, rest});
  return true;
}

// Nothing exists outside the root.
bool Evaluator::test_file(Condition::Test test, std::string_view name) {
  using enum Condition::Test;
  if (lookup_ == nullptr || !name.starts_with(state_.root)) return false;
  name.remove_prefix(state_.root.size());
  std::string path;
  if (!normalise_path(name.empty() ? "/" : encode_path(name), path)) return false;
  const bool wants_directory = path.ends_with('/');
  if (wants_directory) path.pop_back();

  const FileKind kind = path.empty() ? FileKind::kDirectory : lookup_->kind_of(path);
  // Else a rule that guards a file could be got round by using up the descriptors.
  if (kind == FileKind::kUnavailable) give_up("the system cannot tell whether a file exists");
  if (kind == FileKind::kMissing || (wants_directory && kind != FileKind::kDirectory)) return false;
  // What may not be served counts as a file, so that it gets its 403.
  switch (test) {
    case kIsFile: return kind != FileKind::kDirectory;
    case kIsDirectory: return kind == FileKind::kDirectory;
    case kHasContent:
      return kind == FileKind::kForbidden ||
             (kind == FileKind::kFile && files().facts_of(path).bytes > 0);
    case kIsLink: return files().facts_of(path).is_link;
    case kIsExecutable: return files().facts_of(path).is_executable;
    default: return true;
  }
}

}  // namespace velocity::htaccess
