#include "instances/server/report/applications.h"

#include "instances/shared/report/application.h"

namespace velocity {

std::string format_applications(const Scoreboard& scoreboard, std::optional<std::uint32_t> only) {
  const std::vector<ApplicationFigures> figures = scoreboard.application_figures();
  const std::size_t first = only.value_or(0);
  const std::size_t end = only ? first + 1 : figures.size();
  std::string out = R"({"applications":[)";
  for (std::size_t index = first; index < end; ++index) {
    if (index > first) out += ',';
    append_application_json(out, scoreboard.applications().facts(index), figures[index]);
  }
  out += "]}";
  return out;
}

}  // namespace velocity
