// What the server would do with a URL from the command line.
#pragma once

#include <optional>

#include "instances/cli/trial/answer.h"
#include "instances/shared/config/instance_config.h"

namespace velocity {

struct UrlRoute {
  std::string target;
  std::string description;                  // Such as "file /srv/a.css" or "status 404".
  std::optional<trial::Question> question;  // If a script answers.
  std::vector<std::string> rules;           // A line for each that applies, the deciding one last.
};

// `url` is a path with any query, or a full URL, which also gives the Host and the scheme.
UrlRoute route_url(const InstanceConfig& config, std::string_view url);

}  // namespace velocity
