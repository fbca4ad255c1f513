#include "instances/server/site/htaccess_survey.h"

#include "core/htaccess/parser/config.h"

namespace velocity {
namespace {

constexpr std::size_t kNamedNotesMax = 100;

}  // namespace

std::vector<std::string> describe_htaccess_faults(HtaccessFiles& files,
                                                  std::span<const std::string> directories) {
  std::vector<std::string> lines;
  std::size_t notes = 0;
  for (const std::string& directory : directories) {
    const auto config = files.config_in(directory);
    if (!config) continue;
    if (!config->fault.empty()) {
      lines.push_back(fmt::format("all of {}/ will get 403: {}", files.full_path(directory),
                                  files.with_full_path(config->fault)));
    }
    for (const std::string& note : config->notes) {
      if (++notes <= kNamedNotesMax) lines.push_back(files.with_full_path(note));
    }
  }
  if (notes > kNamedNotesMax) {
    lines.push_back(
        fmt::format("{} more lines of .htaccess files are skipped", notes - kNamedNotesMax));
  }
  return lines;
}

}  // namespace velocity
