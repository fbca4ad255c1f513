#include "instances/cli/doctor/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace velocity::doctor {
namespace {

constexpr std::size_t kNamesInLineMax = 3;
constexpr std::size_t kFullyToldApplicationsMax = 10;

Findings merge_equal(const Findings& findings) {
  Findings merged;
  std::map<std::string, std::size_t> places;
  for (const Finding& finding : findings) {
    const std::string key = fmt::format("{}\n{}\n{}", finding.topic, finding.text, finding.fix);
    const auto [place, is_new] = places.try_emplace(key, merged.size());
    if (is_new) {
      merged.push_back(finding);
    } else {
      std::ranges::copy(finding.applications,
                        std::back_inserter(merged[place->second].applications));
    }
  }
  return merged;
}

std::string name_applications(std::span<const std::string> names) {
  if (names.empty()) return "";
  if (names.size() <= kNamesInLineMax + 1) return fmt::format("{}: ", fmt::join(names, ", "));
  return fmt::format("{} and {} more: ", fmt::join(names.first(kNamesInLineMax), ", "),
                     names.size() - kNamesInLineMax);
}

std::string format_finding(const Finding& finding) {
  std::string_view mark = "ok";
  if (finding.verdict == Verdict::kWarning) mark = "warn";
  if (finding.verdict == Verdict::kFailure) mark = "FAIL";
  std::string lines = fmt::format("{:6}{:10}{}{}\n", mark, finding.topic,
                                  name_applications(finding.applications), finding.text);
  if (!finding.fix.empty()) lines += fmt::format("{:16}Fix: {}\n", "", finding.fix);
  return lines;
}

}  // namespace

std::string format_report(const Findings& findings) {
  std::set<std::string_view> all;
  std::set<std::string_view> faulty;
  for (const Finding& finding : findings) {
    all.insert(finding.applications.begin(), finding.applications.end());
    if (finding.verdict != Verdict::kOk)
      faulty.insert(finding.applications.begin(), finding.applications.end());
  }

  const bool is_brief = all.size() > kFullyToldApplicationsMax;
  std::string report;
  for (const Finding& finding : merge_equal(findings)) {
    if (is_brief && finding.verdict == Verdict::kOk && finding.applications.size() == 1) continue;
    report += format_finding(finding);
  }
  if (!is_brief) return report;
  return report + fmt::format("\n{} of {} applications need no fix; --app=NAME tells all of one.\n",
                              all.size() - faulty.size(), all.size());
}

}  // namespace velocity::doctor
