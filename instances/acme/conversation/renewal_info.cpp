#include "instances/acme/conversation/renewal_info.h"

#include "instances/acme/conversation/authority.h"

namespace velocity::acme {

Outcome<control::RenewalWindow> ask_renewal_window(const AcmeTask& task, Environment& environment) {
  Authority authority{environment};
  if (auto read = authority.read_directory(task.directory); !read) return give_up(read.error());
  std::string url = authority.url_of("renewalInfo");
  if (url.empty() || task.certificate_id.empty()) return control::RenewalWindow{};
  if (!url.ends_with('/')) url += '/';

  const Outcome<Response> response = authority.get(url + task.certificate_id);
  if (!response) return give_up(response.error());
  const Json document = document_in(*response);
  const Json& window = member_of(document, "suggestedWindow");
  const std::optional<std::time_t> start = time_of(window, "start");
  const std::optional<std::time_t> end = time_of(window, "end");
  if (!start || !end || *start <= 0 || *end <= *start) {
    return give_up("the authority's window for the renewal is malformed");
  }
  return control::RenewalWindow{*start, *end, response->retry_after.count()};
}

}  // namespace velocity::acme
