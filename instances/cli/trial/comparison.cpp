#include "instances/cli/trial/comparison.h"

#include <map>

#include "core/base/text.h"
#include "instances/cli/trial/alignment.h"

namespace velocity::trial {
namespace {

constexpr std::size_t kContextBytes = 24;
constexpr std::size_t kExcerptBytesMax = 120;
// Anything shorter is a count or a duration, which repeats by chance.
constexpr std::size_t kTokenBytesMin = 6;
constexpr std::size_t kWholeNumberTokenBytesMin = 4;

// One text from each answer. Those of a round are at these offsets.
using Texts = std::vector<std::string_view>;
enum Position : std::size_t { kClassicOne, kClassicTwo, kRewindOne, kRewindTwo, kPositions };

using Words = std::set<std::string_view>;

bool are_equal(const Texts& texts) {
  return std::ranges::all_of(texts, [&](std::string_view text) { return text == texts.front(); });
}

Texts from_positions(const Texts& texts, std::initializer_list<Position> positions) {
  Texts chosen;
  for (std::size_t round = 0; round < texts.size(); round += kPositions) {
    for (const Position position : positions) chosen.push_back(texts[round + position]);
  }
  return chosen;
}

Words tokens_of(std::string_view text) {
  Words tokens;
  for (const std::string_view word : words_of(text)) {
    const bool is_fraction = word.begin() != text.begin() && *(word.begin() - 1) == '.';
    const bool is_whole_number = !is_fraction && parse_number<unsigned>(word);
    if (word.size() >= (is_whole_number ? kWholeNumberTokenBytesMin : kTokenBytesMin)) {
      tokens.insert(word);
    }
  }
  return tokens;
}

// Whether some token is in all of `these` and in none of `those`.
bool have_own_token(const Texts& these, const Texts& those) {
  Words own = tokens_of(these.front());
  const auto keep = [&](const Texts& texts, bool if_present) {
    for (const std::string_view text : texts) {
      const Words tokens = tokens_of(text);
      std::erase_if(own,
                    [&](std::string_view word) { return tokens.contains(word) != if_present; });
    }
  };
  keep(these, true);
  keep(those, false);
  return !own.empty();
}

bool tells_visitors_apart(const Texts& classic) {
  for (std::size_t i = 0; i < classic.size(); i += 2) {
    if (tokens_of(classic[i]) == tokens_of(classic[i + 1])) return false;
  }
  return true;
}

// Whether a visitor always gets one text in classic mode, and never gets it in rewind mode.
bool is_replaced(const Texts& classic, const Texts& rewind) {
  return are_equal(classic) && std::ranges::count(rewind, classic.front()) == 0;
}

// Tokens are looked at singly too, since one may stand next to a clock with no anchor between.
std::optional<Finding::Kind> judge(const Texts& texts) {
  if (are_equal(texts)) return std::nullopt;
  const Texts classic = from_positions(texts, {kClassicOne, kClassicTwo});
  const Texts rewind = from_positions(texts, {kRewindOne, kRewindTwo});
  const bool has_stuck_token = have_own_token(rewind, classic);
  if (tells_visitors_apart(classic) && (has_stuck_token || are_equal(rewind))) {
    return rewind.front().empty() ? Finding::Kind::kDifferent : Finding::Kind::kShared;
  }
  if (has_stuck_token || have_own_token(classic, rewind) ||
      is_replaced(from_positions(texts, {kClassicOne}), from_positions(texts, {kRewindOne})) ||
      is_replaced(from_positions(texts, {kClassicTwo}), from_positions(texts, {kRewindTwo}))) {
    return Finding::Kind::kDifferent;
  }
  return std::nullopt;
}

std::string excerpt(std::string_view whole, std::string_view piece) {
  const auto offset = static_cast<std::size_t>(piece.begin() - whole.begin());
  const std::size_t before = std::min(offset, kContextBytes);
  return std::string{
      whole.substr(offset - before, std::min(before + piece.size(), kExcerptBytesMax))};
}

void compare_part(const std::string& part, const Texts& wholes, std::vector<Finding>& findings) {
  if (are_equal(wholes)) return;
  const std::vector<Texts> aligned = align(wholes);
  Texts pieces(wholes.size());
  for (std::size_t index = 0; index < aligned.front().size(); ++index) {
    std::ranges::transform(aligned, pieces.begin(), [&](const Texts& own) { return own[index]; });
    const auto kind = judge(pieces);
    if (!kind) continue;
    const auto at = [&](Position position) { return excerpt(wholes[position], pieces[position]); };
    findings.push_back({*kind, part, {at(kClassicOne), at(kClassicTwo)}, at(kRewindOne)});
  }
}

std::string part_of(const Header& header) {
  std::string name = header.name;
  std::ranges::transform(name, name.begin(), to_lower);
  if (name != "set-cookie") return "header " + name;
  return "cookie " + header.value.substr(0, header.value.find('='));
}

// An answer that lacks a part has an empty text for it.
std::map<std::string, std::vector<std::string>> gather_heads(
    const std::vector<const Answer*>& answers) {
  std::map<std::string, std::vector<std::string>> parts;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    for (const Header& header : answers[i]->headers) {
      std::string& text = parts.try_emplace(part_of(header), answers.size()).first->second[i];
      text += (text.empty() ? "" : "\n") + header.value;
    }
  }
  return parts;
}

// A status may vary, as behind a rate limit, but not to one that classic mode never gives.
std::optional<Finding> compare_statuses(std::span<const Round> rounds) {
  std::set<int> classic;
  for (const Round& round : rounds)
    classic.insert({round.classic[0].status, round.classic[1].status});
  for (const auto& [usual, rewind] : rounds) {
    for (const Answer& answer : rewind) {
      if (classic.contains(answer.status)) continue;
      return Finding{Finding::Kind::kDifferent,
                     "status",
                     {std::to_string(usual[0].status), std::to_string(usual[1].status)},
                     std::to_string(answer.status)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> compare(std::span<const Round> rounds) {
  // With another status it is another page, and the rest would be noise.
  if (const auto finding = compare_statuses(rounds)) return {*finding};

  std::vector<const Answer*> answers;
  for (const auto& [classic, rewind] : rounds) {
    answers.insert(answers.end(),
                   {&classic.front(), &classic.back(), &rewind.front(), &rewind.back()});
  }
  std::vector<Finding> findings;
  for (const auto& [part, texts] : gather_heads(answers)) {
    compare_part(part, Texts(texts.begin(), texts.end()), findings);
  }
  Texts bodies;
  for (const Answer* answer : answers) bodies.emplace_back(answer->body);
  compare_part("body", bodies, findings);
  std::ranges::stable_sort(findings, {}, &Finding::kind);
  return findings;
}

}  // namespace velocity::trial
