// What the server would do with a URL from the command line.
#pragma once

#include <optional>

#include "instances/cli/arguments/arguments.h"
#include "instances/cli/trial/answer.h"
#include "instances/supervisor/lifecycle/plan.h"

namespace velocity {

struct UrlRoute {
  std::string target;
  // Such as "file /srv/a.css" or "status 404", after "[NAME] " if there are several applications.
  std::string description;
  std::optional<trial::Question> question;  // If a script answers.
  std::vector<std::string> rules;           // A line for each that applies, the deciding one last.
  const ApplicationPlan* application = nullptr;  // That of the question.
};

// What the request has besides its URL.
struct RouteRequest {
  std::string method = "GET";
  std::string client = "127.0.0.1";
  std::vector<trial::Header> headers;
};

// From --method, --client and --header.
Result<RouteRequest> read_route_request(const CommandOptions& options);

// `url` is a path with any query, or a full URL, which also gives the Host and the scheme.
// A path is for `usual_host`, unless that is empty.
UrlRoute route_url(const Plan& plan, std::string_view url, std::string_view usual_host,
                   const RouteRequest& request = {});

}  // namespace velocity
