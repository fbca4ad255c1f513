#include "instances/cli/trial/verdict.h"

#include <fmt/format.h>

#include <algorithm>

namespace velocity::trial {
namespace {

constexpr std::size_t kFindingsShownMax = 8;
constexpr std::size_t kFilesShownMax = 100;

using Answers = std::vector<const Answer*>;

Answers answers_of(std::span<const Round> rounds, std::array<Answer, 2> Round::*mode) {
  Answers answers;
  for (const Round& round : rounds) {
    for (const Answer& answer : round.*mode) answers.push_back(&answer);
  }
  return answers;
}

template <class Figure>
auto median_of(Answers answers, Figure figure) {
  std::ranges::sort(answers, {}, figure);
  return figure(answers[answers.size() / 2]);
}

double in_milliseconds(Duration time) { return in_seconds(time) * 1e3; }

std::string describe_costs(const Answers& classic, const Answers& rewind) {
  const auto time = [](const Answer* answer) { return in_milliseconds(answer->time); };
  const auto cost = [](const Answer* answer) { return answer->rewind.value_or(RewindCost{}); };
  return fmt::format(
      "  Classic: status {} in {:.3f} ms\n"
      "  Rewind:  status {} in {:.3f} ms, then {} pages restored in {:.3f} ms\n",
      classic.back()->status, median_of(classic, time), rewind.back()->status,
      median_of(rewind, time), median_of(rewind, [&](auto* each) { return cost(each).pages; }),
      median_of(rewind, [&](auto* each) { return in_milliseconds(cost(each).time); }));
}

std::string describe_finding(const Finding& finding) {
  const auto quote = [](const std::string& text) {
    return text.empty() ? "nothing" : '"' + printable(text) + '"';
  };
  const bool is_shared = finding.kind == Finding::Kind::kShared;
  const std::string_view what =
      is_shared
          ? "has a value that differs between visitors in classic mode, but not in rewind mode"
          : "differs between the modes";
  std::string text = fault(fmt::format("the {} {}", finding.part, what)).text;
  text += fmt::format("    classic: {}\n", quote(finding.classic[0]));
  if (is_shared) text += fmt::format("    classic: {}\n", quote(finding.classic[1]));
  return text + fmt::format("    rewind:  {}\n", quote(finding.rewind));
}

std::string describe_findings(const std::vector<Finding>& findings) {
  if (findings.empty()) return "";
  const std::size_t shown = std::min(findings.size(), kFindingsShownMax);
  std::string text;
  for (const Finding& finding : std::span{findings}.first(shown)) text += describe_finding(finding);
  if (shown < findings.size()) text += fmt::format("  And {} more.\n", findings.size() - shown);
  return text +
         "  Advice: every request begins with what the warm-up computed. Leave tokens, sessions,\n"
         "  the time and all that depends on the request out of it.\n";
}

std::string describe_faults(std::span<const Round> rounds, const Answers& classic,
                            const Answers& rewind) {
  std::string text = describe_findings(compare(rounds));
  if (std::ranges::all_of(classic, [](const Answer* answer) { return answer->status >= 500; })) {
    text += fault("the page fails even in classic mode, so it says nothing of the warm-up").text;
  }
  for (const Answer* answer : rewind) {
    if (!answer->retirement) continue;
    return text + fault("the worker was replaced, not rewound: " + *answer->retirement).text;
  }
  return text;
}

std::string describe_loads(const Loads& loads, bool learns) {
  std::string text = fmt::format(
      "  Still loaded by each request: files {}, classes {}, regular expressions {} ({:.3f} ms)\n",
      loads.files.size(), loads.classes.size(), loads.patterns.size(), in_milliseconds(loads.cost));
  std::size_t shown = 0;
  for (const std::string& file : loads.files) {
    if (++shown > kFilesShownMax) break;
    text += fmt::format("    {}\n", printable(file));
  }
  if (shown > kFilesShownMax) {
    text += fmt::format("    and {} more\n", loads.files.size() - kFilesShownMax);
  }

  if (!loads.classes.empty() || !loads.patterns.empty()) {
    text += learns
                ? "  Advice: the server will learn these classes and expressions from traffic. To\n"
                  "  have them from the first request, use them in the warm-up.\n"
                : "  Advice: use these classes and expressions in the warm-up, or have the server\n"
                  "  learn them with Q.webserver.warmupLearn.\n";
  }
  if (loads.files.size() > loads.classes.size() + 1) {
    text +=
        "  Advice: a file that only declares functions or classes can be loaded in the warm-up, "
        "if\n"
        "  requests use require_once for it. Templates belong to the request.\n";
  }
  return text;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

Verdict fault(std::string_view why) { return {fmt::format("  FAULT: {}\n", printable(why)), true}; }

Verdict verdict_on(std::span<const Round> rounds, bool learns) {
  const Answers classic = answers_of(rounds, &Round::classic);
  const Answers rewind = answers_of(rounds, &Round::rewind);
  const std::string faults = describe_faults(rounds, classic, rewind);
  return {describe_costs(classic, rewind) + (faults.empty() ? "  The answers agree.\n" : faults) +
              describe_loads(rewind.back()->loads, learns),
          !faults.empty()};
}

}  // namespace velocity::trial
