// The requests that need no root, and so no application.
#pragma once

#include <string>

#include "core/routing/site.h"
#include "instances/server/exchange/exchange.h"
#include "instances/server/site/added_fields.h"

namespace velocity {

// With the site's own headers, after any of rules.
void add_site_fields(const SiteSettings& site, Exchange& client, AddedFields& added);
// What to answer on, so that those are added.
Exchange& with_site_fields(const SiteSettings& site, Exchange& client);

// False if the request is the site's, and then `path` is its normalised one. `own_routes` is null
// when admin.listen has taken /Q/ away.
bool answer_for_server(Exchange& exchange, const SiteSettings& site, OwnRoutes* own_routes,
                       std::string& path);
// Whether that would return false. It answers nothing.
bool is_for_site(const RequestHead& request, const OwnRoutes* own_routes, std::string& path);

}  // namespace velocity
